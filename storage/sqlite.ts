import { closeSync, openSync } from "node:fs";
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

/** A database in a temporary file that has no name, and so no other reader. It goes with the process. */
export function openScratchSqlite(): Sqlite {
  const database = connect("");
  database.exec("PRAGMA temp_store = FILE; PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF");
  return database;
}

/**
 * Opens a database that only its owner can read, and runs the migrations that it lacks. A commit is on disk when it
 * returns. A migration's place in the list is its number, so the list only ever grows.
 */
export function openSqlite(file: string, migrations: readonly string[]): Sqlite {
  ensurePrivateDir(dirname(file));
  // SQLite gives its journal the mode of this file.
  closeSync(openSync(file, "a", 0o600));
  const database = connect(file);
  database.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL`);
  database
    .transaction(() => {
      const { user_version: version } = database.prepare("PRAGMA user_version").get() as { user_version: number };
      if (version > migrations.length) {
        throw new ConfigurationError(`${file} was written by a newer Belay (format ${version}). Upgrade belay-otel.`);
      }
      for (const migration of migrations.slice(version)) database.exec(migration);
      database.exec(`PRAGMA user_version = ${migrations.length}`);
    })
    .immediate();
  return database;
}
