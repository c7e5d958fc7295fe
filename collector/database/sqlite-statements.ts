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
  return ({ sql, parameters: given }) => {
    const statement = statements.memo(sql);
    // The driver binds only a `Buffer`, which comes from another thread as a plain array of bytes.
    const parameters = given.map((value) =>
      value instanceof Uint8Array ? Buffer.from(value.buffer, value.byteOffset, value.length) : value,
    );
    if ((statement as { reader?: boolean }).reader) return { rows: statement.all(parameters) };
    return { rows: [], numAffectedRows: BigInt(statement.run(parameters).changes) };
  };
}
