import { ConfigurationError } from "../../core/errors.ts";
import { andThen, type MaybePromise } from "../../core/pipeline/verdict.ts";
import { StoreError } from "../errors.ts";
import { blockWhileBusy, connectSqlite, isBusy, type Sqlite, type Statement, setUpSqlite } from "../sqlite.ts";
import { type Backend, type NewRow, PAGE_SIZE, REQUEST_TIMEOUT_MS, type Row } from "./backend.ts";

const MAX_POLL_MS = 10;

const MIGRATIONS = [
  `CREATE TABLE belay_records (
     space TEXT NOT NULL, key TEXT NOT NULL, stamp TEXT NOT NULL, value TEXT NOT NULL, due_at REAL,
     PRIMARY KEY (space, key));
   CREATE INDEX belay_records_due ON belay_records (space, due_at) WHERE due_at IS NOT NULL`,
];

const GET = "SELECT stamp, value FROM belay_records WHERE space = ? AND key = ?";
const INSERT = "INSERT INTO belay_records VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING";
const INSERT_ALL = `INSERT OR IGNORE INTO belay_records
  SELECT ?, value ->> 0, value ->> 1, value ->> 2, value ->> 3 FROM json_each(?)`;
const UPDATE = `UPDATE belay_records SET stamp = ?3, value = ?4, due_at = ?5
  WHERE space = ?1 AND key = ?2 AND stamp = ?6`;
const REMOVE = "DELETE FROM belay_records WHERE space = ? AND key = ? AND stamp = ?";
const PAGE = `SELECT key, stamp, value FROM belay_records WHERE space = ? AND key > ? ORDER BY key LIMIT ${PAGE_SIZE}`;
const DUE = "SELECT key FROM belay_records WHERE space = ? AND due_at <= ? ORDER BY due_at LIMIT ?";

/** A statement that waits for another process's lock. */
interface Waiter {
  readonly deadline: number;
  run(): void;
  reject(error: unknown): void;
}

/** A file that the processes of one machine share. Synchronous, unless another process holds the lock. */
export class SqliteBackend implements Backend {
  private readonly file: string;
  private readonly statements = new Map<string, Statement>();
  private readonly waiters = new Set<Waiter>();
  private database: Sqlite | undefined;
  private isSetUp = false;
  private defersSync = false;

  constructor(file: string) {
    this.file = file;
  }

  get(space: string, key: string): MaybePromise<Row | undefined> {
    return this.whenFree(() => this.statement(GET).get([space, key]) as Row | undefined);
  }

  swap(space: string, key: string, expected: string | undefined, next: NewRow): MaybePromise<boolean> {
    const row = [space, key, next.stamp, next.value, next.dueAt ?? null];
    const [sql, values] = expected === undefined ? [INSERT, row] : [UPDATE, [...row, expected]];
    return this.changes(sql, values, next.deferSync);
  }

  insertAll(space: string, rows: readonly (readonly [string, NewRow])[]): MaybePromise<unknown> {
    const values = rows.map(([key, { stamp, value, dueAt }]) => [key, stamp, value, dueAt]);
    return this.changes(INSERT_ALL, [space, JSON.stringify(values)]);
  }

  remove(space: string, key: string, expected: string): MaybePromise<boolean> {
    return this.changes(REMOVE, [space, key, expected]);
  }

  async *scan(space: string): AsyncIterable<Row & { key: string }> {
    for (let after: string | undefined = ""; after !== undefined; ) {
      const page: (Row & { key: string })[] = await this.all(PAGE, [space, after]);
      yield* page;
      after = page.at(-1)?.key;
    }
  }

  async due(space: string, now: number, limit: number): Promise<string[]> {
    return (await this.all<{ key: string }>(DUE, [space, now, limit])).map(({ key }) => key);
  }

  hasForeignData(table: string): MaybePromise<boolean> {
    const hasRow = (sql: string, values: unknown[]) => andThen(this.all(sql, values), (rows) => rows.length > 0);
    const exists = hasRow("SELECT 1 FROM sqlite_master WHERE name = ?", [table]);
    return andThen(exists, (found) => found && hasRow(`SELECT 1 FROM "${table}" LIMIT 1`, []));
  }

  async purge(): Promise<void> {
    await this.whenFree(() => {
      this.statement(GET);
      this.database?.exec("VACUUM");
    });
    await this.whenFree(() => {
      const [{ busy }] = this.statement("PRAGMA wal_checkpoint(TRUNCATE)").all([]) as [{ busy: number }];
      if (busy) throw Object.assign(new Error("its log is still being read"), { code: "SQLITE_BUSY" });
    });
  }

  flushSync(): void {
    blockWhileBusy(() => this.runWaiters());
  }

  close(): void {
    this.statements.clear();
    this.database?.close();
    this.database = undefined;
    this.isSetUp = false;
    this.defersSync = false;
  }

  private all<Result>(sql: string, values: unknown[]): MaybePromise<Result[]> {
    return this.whenFree(() => this.statement(sql).all(values) as Result[]);
  }

  /**
   * The lock is taken apart from the statement. The driver leaves a prepared statement that finds it taken under way,
   * and until that one runs again the connection reads an old snapshot and commits nothing.
   */
  private changes(sql: string, values: unknown[], deferSync = false): MaybePromise<boolean> {
    return this.whenFree(() => {
      const statement = this.statement(sql);
      const database = this.database as Sqlite;
      if (deferSync !== this.defersSync) database.exec(`PRAGMA synchronous = ${deferSync ? "NORMAL" : "FULL"}`);
      this.defersSync = deferSync;
      database.exec("BEGIN IMMEDIATE");
      try {
        const { changes } = statement.run(values);
        database.exec("COMMIT");
        return changes === 1;
      } finally {
        if (database.inTransaction) database.exec("ROLLBACK");
      }
    });
  }

  private statement(sql: string): Statement {
    this.database ??= connectSqlite(this.file);
    if (!this.isSetUp) setUpSqlite(this.database, this.file, MIGRATIONS);
    this.isSetUp = true;
    const statement = this.statements.get(sql) ?? (this.database.prepare(sql) as Statement);
    this.statements.set(sql, statement);
    return statement;
  }

  /** SQLite's own wait for a lock would block the event loop, so a timer does the waiting. */
  private whenFree<Result>(work: () => Result): MaybePromise<Result> {
    try {
      return work();
    } catch (error) {
      if (!isBusy(error)) throw this.failure(error);
    }
    if (this.waiters.size === 0) this.pollSoon();
    return new Promise((resolve, reject) => {
      this.waiters.add({ deadline: performance.now() + REQUEST_TIMEOUT_MS, run: () => resolve(work()), reject });
    });
  }

  private pollSoon(): void {
    setTimeout(() => {
      try {
        this.runWaiters();
      } catch {
        this.pollSoon();
      }
    }, Math.random() * MAX_POLL_MS);
  }

  /** In order. Throws the busy error at the first that must wait on. */
  private runWaiters(): void {
    for (const waiter of this.waiters) {
      try {
        waiter.run();
      } catch (error) {
        if (isBusy(error) && performance.now() < waiter.deadline) throw error;
        waiter.reject(this.failure(error));
      }
      this.waiters.delete(waiter);
    }
  }

  private failure(error: unknown): Error {
    const code = String((error as { code?: string }).code);
    // The file may be mended or replaced before the next call.
    if (!this.isSetUp || /^SQLITE_(READONLY|CORRUPT|NOTADB)/.test(code)) this.close();
    if (error instanceof ConfigurationError) return error;
    return new StoreError(this.file, error, code === "SQLITE_IOERR_FSYNC");
  }
}
