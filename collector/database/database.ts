import { resolve } from "node:path";
import { CompiledQuery, Kysely, PostgresAdapter, PostgresDialect, PostgresDriver } from "kysely";
import type { ClientBase, PoolConfig } from "pg";
import { ConfigurationError } from "../../core/errors.ts";
import { errorMessage } from "../../core/log.ts";
import { BEGIN, openPostgres, type Postgres } from "../../storage/postgres.ts";
import { type Dialect, MIGRATIONS } from "./migrations.ts";
import { sqliteDialect } from "./sqlite-dialect.ts";
import type { Tables } from "./tables.ts";

/** The store, or a transaction on it. Every query is written once for both databases. */
export type Database = Kysely<Tables>;

const POSTGRES_URL = /^postgres(ql)?:\/\//i;
const STALL_MS = 30_000;

function ignore(): void {}

/**
 * PostgreSQL overrates a search's cost, and then takes longer to compile it than to run it. Behind a pooler, which gives
 * out process ids of its own, the setting would pass to other clients, so it is not made.
 */
async function onConnect(client: ClientBase): Promise<void> {
  const { processID } = client as ClientBase & { processID: number };
  await client.query("SELECT set_config('jit', 'off', false) WHERE pg_backend_pid() = $1", [processID]);
}

function postgresDialect(pool: Postgres): PostgresDialect {
  const driver = new PostgresDriver({ pool });
  driver.beginTransaction = async (connection) => void (await connection.executeQuery(CompiledQuery.raw(BEGIN)));
  return Object.assign(new PostgresDialect({ pool }), { createDriver: () => driver });
}

async function poolOptions(): Promise<PoolConfig> {
  const { TypeOverrides, types } = await import("pg");
  const numbers = new TypeOverrides();
  for (const type of [types.builtins.INT8, types.builtins.NUMERIC]) numbers.setTypeParser(type, Number);
  return { types: numbers, query_timeout: STALL_MS, onConnect };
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
    return new Kysely({ dialect: postgresDialect(pool) });
  }
  if (/^\w{2,}:\/\//.test(location)) throw new ConfigurationError("--db takes a file's path or a postgres:// URL.");
  return new Kysely({ dialect: sqliteDialect(resolve(location), migrationsFor("sqlite")) });
}

export function isPostgres(db: Database): boolean {
  return db.getExecutor().adapter instanceof PostgresAdapter;
}

/** Tells every collector's live channel that a topic has changed. In a transaction it locks the topic until the commit. */
export async function touch(db: Database, topic: string): Promise<void> {
  await db
    .insertInto("revisions")
    .values({ topic, revision: 1 })
    .onConflict((conflict) =>
      conflict.column("topic").doUpdateSet((eb) => ({ revision: eb("revisions.revision", "+", 1) })),
    )
    .execute();
}
