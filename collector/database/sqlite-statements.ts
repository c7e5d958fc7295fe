import { LRUCache } from "lru-cache";
import type { Sqlite, Statement } from "../../storage/sqlite.ts";

const MAX_STATEMENTS = 300;

export interface Query {
  readonly sql: string;
  readonly parameters: readonly unknown[];
}

export interface Answer {
  readonly rows: unknown[];
  readonly numAffectedRows?: bigint;
}

/** Runs queries on one connection, preparing each text once. */
export function executorFor(database: Sqlite): (query: Query) => Answer {
  const statements = new LRUCache<string, Statement>({
    max: MAX_STATEMENTS,
    memoMethod: (sql) => database.prepare(sql),
  });
  return ({ sql, parameters }) => {
    const statement = statements.memo(sql);
    if ((statement as { reader?: boolean }).reader) return { rows: statement.all(parameters) };
    return { rows: [], numAffectedRows: BigInt(statement.run(parameters).changes) };
  };
}
