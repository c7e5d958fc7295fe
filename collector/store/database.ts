import { resolve } from "node:path";
import { CompiledQuery, type DatabaseConnection, Kysely, PostgresAdapter, PostgresDialect } from "kysely";
import type { PoolConfig } from "pg";
import { ConfigurationError } from "../../core/errors.ts";
import { errorMessage } from "../../core/log.ts";
import { openPostgres } from "../../storage/postgres.ts";
import { type Dialect, MIGRATIONS } from "./migrations.ts";
import { sqliteDialect } from "./sqlite-dialect.ts";
import type { Tables } from "./tables.ts";

/** The store, or a transaction on it. Every query is written once for both databases. */
export type Database = Kysely<Tables>;

const POSTGRES_URL = /^postgres(ql)?:\/\//i;
const STALL_MS = 30_000;

function ignore(): void {}

/** PostgreSQL overrates a search's cost, and then takes longer to compile it than to run it. */
async function onCreateConnection(connection: DatabaseConnection): Promise<void> {
  // Kysely never gives back a connection whose set-up threw. The next query reports a broken one.
  await connection.executeQuery(CompiledQuery.raw("SET jit = off")).catch(ignore);
}

async function poolOptions(): Promise<PoolConfig> {
  const { TypeOverrides, types } = await import("pg");
  const numbers = new TypeOverrides();
  for (const type of [types.builtins.INT8, types.builtins.NUMERIC]) numbers.setTypeParser(type, Number);
  // A collector that stalls in a transaction must not hold up the others.
  return { types: numbers, query_timeout: STALL_MS, idle_in_transaction_session_timeout: STALL_MS };
}

/** Opens a SQLite file or a PostgreSQL URL, and runs the migrations that it lacks. */
export async function openDatabase(location: string): Promise<Database> {
  try {
    return await connect(location);
  } catch (error) {
    if (error instanceof ConfigurationError) throw error;
    const cause = errorMessage(error) || (error as NodeJS.ErrnoException).code;
    throw new Error(`cannot open the store ${POSTGRES_URL.test(location) ? "in PostgreSQL" : location}: ${cause}`);
  }
}

async function connect(location: string): Promise<Database> {
  const migrationsFor = (dialect: Dialect): string[] => MIGRATIONS.map((migration) => migration(dialect));
  if (POSTGRES_URL.test(location)) {
    const pool = await openPostgres(location, "collector", migrationsFor("postgres"), await poolOptions());
    // The query in flight reports a lost connection. With no listener, the event would also end the process.
    pool.on("acquire", (client) => client.off("error", ignore).on("error", ignore));
    return new Kysely({ dialect: new PostgresDialect({ pool, onCreateConnection }) });
  }
  if (/^\w{2,}:\/\//.test(location)) throw new ConfigurationError("--db takes a file's path or a postgres:// URL.");
  return new Kysely({ dialect: sqliteDialect(resolve(location), migrationsFor("sqlite")) });
}

export function isPostgres(db: Database): boolean {
  return db.getExecutor().adapter instanceof PostgresAdapter;
}

/**
 * Tells every collector's live channel that a topic has changed. In a transaction it also locks the topic until the
 * commit, which is how collectors take turns to write.
 */
export async function touch(db: Database, topic: string): Promise<void> {
  await db
    .insertInto("revisions")
    .values({ topic, revision: 1 })
    .onConflict((conflict) =>
      conflict.column("topic").doUpdateSet((eb) => ({ revision: eb("revisions.revision", "+", 1) })),
    )
    .execute();
}
