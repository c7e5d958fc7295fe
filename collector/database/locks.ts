/** How collectors that share a PostgreSQL database take turns. With SQLite, any transaction has the file to itself. */
import { sql } from "kysely";
import { among } from "./bulk.ts";
import { type Database, isPostgres } from "./database.ts";

/** Writers share `traces`, and what removes traces has it alone. `sums` is for adding up what writers have noted. */
type Lock = "traces" | "sums";

/** Held until the transaction ends. Each schema has locks of its own. */
export async function lock(tx: Database, name: Lock, mode: "shared" | "alone"): Promise<void> {
  if (!isPostgres(tx)) return;
  const take = sql.raw(mode === "shared" ? "pg_advisory_xact_lock_shared" : "pg_advisory_xact_lock");
  await sql`select ${take}('revisions'::regclass::oid::integer, hashtext(${name}))`.execute(tx);
}

/**
 * Makes other transactions that name any of these traces wait for this one. Call it once, before any other write.
 *
 * An insert waits for the transaction that inserted the same key, even if that has deleted it again. Advisory locks
 * would do, but a server has room for only a few thousand. Taking the keys in order rules out deadlocks.
 */
export async function lockTraces(tx: Database, traceIds: Iterable<string>): Promise<void> {
  if (!isPostgres(tx)) return;
  const ids = [...new Set(traceIds)].sort();
  await lock(tx, "traces", "shared");
  await sql`insert into trace_locks select unnest(${ids}::text[])`.execute(tx);
  await sql`delete from trace_locks where ${among(tx, "trace_id", ids)}`.execute(tx);
}
