import { accessSync, closeSync, constants, existsSync, openSync } from "node:fs";
import { dirname } from "node:path";
import type Database from "libsql";
import { ConfigurationError } from "../core/errors.ts";
import { ensurePrivateDir } from "../core/state-dir.ts";

export type Sqlite = Database.Database;
export type Statement = Database.Statement<unknown[]>;

export const BUSY_TIMEOUT_MS = 10_000;

/** The driver loads only in a process that opens a database. */
function connect(file: string): Sqlite {
  return new (require("libsql") as typeof Database)(file);
}

/**
 * Its TEMP tables are in a file that has no name, and so no other reader, and goes with the process. Any other table is
 * in memory, since the driver is built to keep temporary data there and opens the main database before any pragma.
 */
export function openScratchSqlite(): Sqlite {
  const database = connect("");
  database.exec("PRAGMA temp_store = FILE; PRAGMA temp.journal_mode = MEMORY");
  return database;
}

/** Opens a file that only its owner can read. The connection waits for no lock, and `setUpSqlite` must come next. */
export function connectSqlite(file: string): Sqlite {
  ensurePrivateDir(dirname(file));
  // SQLite gives its journal the mode of this file. Closing one that is in use would drop this process's locks on it.
  if (!existsSync(file)) closeSync(openSync(file, "a", 0o600));
  // SQLite would open it for reading only, and stay so.
  accessSync(file, constants.W_OK);
  const database = connect(file);
  database.exec("PRAGMA busy_timeout = 0");
  return database;
}

/**
 * Runs the migrations that the database lacks, and makes each commit be on disk when it returns. A migration's place in
 * the list is its number, so the list only ever grows. Safe to repeat after a busy error.
 */
export function setUpSqlite(database: Sqlite, file: string, migrations: readonly string[]): void {
  database.exec("PRAGMA synchronous = FULL; PRAGMA journal_mode = WAL");
  const missing = (): readonly string[] => {
    const [{ user_version: version }] = database.prepare("PRAGMA user_version").all() as [{ user_version: number }];
    if (version <= migrations.length) return migrations.slice(version);
    throw new ConfigurationError(`${file} was written by a newer Belay (format ${version}). Upgrade belay-otel.`);
  };
  if (missing().length === 0) return;
  database.exec("BEGIN IMMEDIATE");
  try {
    for (const migration of missing()) database.exec(migration);
    database.exec(`PRAGMA user_version = ${migrations.length}; COMMIT`);
  } finally {
    if (database.inTransaction) database.exec("ROLLBACK");
  }
}

export function isBusy(error: unknown): boolean {
  return String((error as { code?: string }).code).startsWith("SQLITE_BUSY");
}

/** Repeats `work` while another process holds the lock that it needs, and blocks the thread meanwhile. */
export function blockWhileBusy<Result>(work: () => Result): Result {
  for (const deadline = performance.now() + BUSY_TIMEOUT_MS; ; ) {
    try {
      return work();
    } catch (error) {
      if (!isBusy(error) || performance.now() > deadline) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Math.random() * 10);
    }
  }
}

/** A connection that is set up, and whose statements block the thread while they wait for a lock. */
export function openSqlite(file: string, migrations: readonly string[]): Sqlite {
  const database = connectSqlite(file);
  try {
    blockWhileBusy(() => setUpSqlite(database, file, migrations));
    database.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}
