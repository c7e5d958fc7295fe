import {
  CompiledQuery,
  type DatabaseConnection,
  type Driver,
  type QueryResult,
  SqliteDialect,
  type SqliteDialectConfig,
} from "kysely";
import { LRUCache } from "lru-cache";
import type { Sqlite } from "../../storage/sqlite.ts";

const MAX_STATEMENTS = 300;

class Connection implements DatabaseConnection {
  private readonly statements: LRUCache<string, ReturnType<Sqlite["prepare"]>>;

  constructor(database: Sqlite) {
    this.statements = new LRUCache({ max: MAX_STATEMENTS, memoMethod: (sql) => database.prepare(sql) });
  }

  async executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
    const statement = this.statements.memo(sql);
    if ((statement as { reader?: boolean }).reader) return { rows: statement.all(parameters) as Row[] };
    return { rows: [], numAffectedRows: BigInt(statement.run(parameters).changes) };
  }

  streamQuery(): never {
    throw new Error("the store reads in pages, not streams");
  }
}

/** Kysely's own driver prepares each statement anew, and begins transactions that cannot wait for another process. */
export function sqliteDialect(database: Sqlite): SqliteDialect {
  const connection = new Connection(database);
  const run = async (sql: string): Promise<void> => void (await connection.executeQuery(CompiledQuery.raw(sql)));
  const driver: Driver = {
    init: async () => {},
    acquireConnection: async () => connection,
    beginTransaction: () => run("BEGIN IMMEDIATE"),
    commitTransaction: () => run("COMMIT"),
    rollbackTransaction: async () => (database.inTransaction ? run("ROLLBACK") : undefined),
    releaseConnection: async () => {},
    destroy: async () => void database.close(),
  };
  return Object.assign(new SqliteDialect({} as SqliteDialectConfig), { createDriver: () => driver });
}
