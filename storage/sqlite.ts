import { closeSync, existsSync, openSync } from "node:fs";
import { dirname } from "node:path";
import type Database from "libsql";
import { ConfigurationError } from "../core/errors.ts";
import { ensurePrivateDir } from "../core/state-dir.ts";

export type Sqlite = Database.Database;
export type Statement = Database.Statement<unknown[]>;

const BUSY_TIMEOUT_MS = 10_000;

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

/**
 * Opens a database that only its owner can read, and runs the migrations that it lacks. A commit is on disk when it
 * returns. A migration's place in the list is its number, so the list only ever grows.
 */
export function openSqlite(file: string, migrations: readonly string[]): Sqlite {
  ensurePrivateDir(dirname(file));
  // SQLite gives its journal the mode of this file. Closing one that is in use would drop this process's locks on it.
  if (!existsSync(file)) closeSync(openSync(file, "a", 0o600));
  const database = connect(file);
  try {
    database.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}; PRAGMA synchronous = FULL`);
    useWriteAheadLog(database);
    migrate(database, file, migrations);
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

/** SQLite does not wait for this lock, which processes that start together on a new file all want. */
function useWriteAheadLog(database: Sqlite): void {
  for (const deadline = Date.now() + BUSY_TIMEOUT_MS; ; ) {
    try {
      database.exec("PRAGMA journal_mode = WAL");
      return;
    } catch (error) {
      if ((error as { code?: string }).code !== "SQLITE_BUSY" || Date.now() > deadline) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Math.random() * 10);
    }
  }
}

function migrate(database: Sqlite, file: string, migrations: readonly string[]): void {
  database
    .transaction(() => {
      const { user_version: version } = database.prepare("PRAGMA user_version").get() as { user_version: number };
      if (version > migrations.length) {
        throw new ConfigurationError(`${file} was written by a newer Belay (format ${version}). Upgrade belay-otel.`);
      }
      if (version === migrations.length) return;
      for (const migration of migrations.slice(version)) database.exec(migration);
      database.exec(`PRAGMA user_version = ${migrations.length}`);
    })
    .immediate();
}
