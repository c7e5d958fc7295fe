/** Retention and erasure. */
import { removeFindings } from "../../control/finding-writes.ts";
import { among } from "../../database/bulk.ts";
import type { Database } from "../../database/database.ts";
import { lock } from "../../database/locks.ts";
import { purge } from "../../database/purge.ts";
import { MINUTE_MS } from "../overview.ts";
import type { TraceRow } from "../rows.ts";
import { labelOf } from "../span-facts.ts";
import { TraceAggregate } from "../trace-aggregate.ts";
import type { Subject } from "../trace-store.ts";
import { removeLooseMessageEvents } from "./events.ts";
import { GRAINS, MINUTES_KEPT_MS } from "./rollups.ts";
import { addUp, settleSums } from "./sums.ts";
import { blocksListing, requeue } from "./text-blocks.ts";
import { releaseTexts } from "./texts.ts";

/** Few enough that ingest never waits long for the lock. */
const AT_ONCE = { traces: 500, spans: 20_000, blocks: 20 };

/** Runs `work` in a transaction while no collector writes traces, and with the roll-ups up to date. */
export function alone<Result>(db: Database, work: (tx: Database) => Promise<Result>): Promise<Result> {
  return db.transaction().execute(async (tx) => {
    await lock(tx, "traces", "alone");
    await lock(tx, "sums", "alone");
    await settleSums(tx);
    return work(tx);
  });
}

function firstFew(rows: readonly TraceRow[]): TraceRow[] {
  let spans = 0;
  return rows.filter((row, place) => {
    spans += row.spans;
    return place === 0 || spans <= AT_ONCE.spans;
  });
}

/** Removes traces with all that was counted of them, and answers with the texts that went with them. */
async function removeTraces(tx: Database, rows: readonly TraceRow[]): Promise<number[]> {
  const [ids, traceIds] = [rows.map(({ id }) => id), rows.map(({ trace_id }) => trace_id)];
  await addUp(tx, { traces: rows.map((row) => [new TraceAggregate(row), null]), sessions: [], findings: false });
  await removeFindings(tx, ids);
  for (const table of ["spans", "trace_subjects"] as const)
    await tx
      .deleteFrom(table)
      .where(among(tx, "trace", ids))
      .execute();
  for (const table of ["mimori_events", "message_events", "traces"] as const) {
    await tx
      .deleteFrom(table)
      .where(among(tx, "trace_id", traceIds))
      .execute();
  }
  return releaseTexts(tx, ids);
}

async function removeLeftovers(tx: Database, cutoffMs: number): Promise<void> {
  await tx.deleteFrom("message_events").where("received_ms", "<", cutoffMs).execute();
  await tx.deleteFrom("deliveries").where("due_ms", "<", cutoffMs).execute();
  const minutes = tx.deleteFrom("rollups").where("grain", "=", GRAINS.minute);
  await minutes.where("bucket", "<", Math.floor((Date.now() - MINUTES_KEPT_MS) / MINUTE_MS)).execute();
  await tx.deleteFrom("rollups").where("grain", "in", [GRAINS.hour, GRAINS.day]).where("spans", "=", 0).execute();
}

export function expire(db: Database, cutoffMs: number): Promise<boolean> {
  return alone(db, async (tx) => {
    const due = tx.selectFrom("traces").selectAll().where("received_ms", "<", cutoffMs);
    const rows = firstFew(await due.orderBy("received_ms").limit(AT_ONCE.traces).execute());
    if (rows.length > 0) {
      await removeTraces(tx, rows);
      return true;
    }
    // Most of what an old block lists has gone by now. The rest, such as a system prompt, moves to a new one.
    const old = tx.selectFrom("text_blocks").select("id").where("made_ms", "<", Math.min(cutoffMs, Date.now()));
    const blocks = (await old.limit(AT_ONCE.blocks).execute()).map(({ id }) => id);
    await requeue(tx, blocks);
    if (blocks.length === AT_ONCE.blocks) return true;
    await removeLeftovers(tx, cutoffMs);
    return false;
  });
}

const KINDS = ["trace", "user", "session", "tenant"] as const;
type Kind = (typeof KINDS)[number];

/** Some of the traces that are a subject's, or that have a span which names it. */
async function tracesOf(tx: Database, kind: Kind, name: string, tenant?: string): Promise<TraceRow[]> {
  const naming = (as: Exclude<Kind, "trace">, value: string) =>
    tx.selectFrom("trace_subjects").select("trace").where("kind", "=", as).where("name", "=", value);
  let traces = tx.selectFrom("traces").selectAll().limit(AT_ONCE.traces);
  if (kind === "trace") return traces.where("trace_id", "=", name).execute();
  if (tenant !== undefined)
    traces = traces.where((eb) => eb("tenant", "=", tenant).or("id", "in", naming("tenant", tenant)));
  const queries = [
    traces.where(kind === "user" ? "user_id" : kind, "=", name),
    traces.where("id", "in", naming(kind, name)),
  ];
  if (kind === "session") {
    const conversation = tx.selectFrom("sessions").select("name").where("id", "=", name);
    queries.push(traces.where("session", "=", conversation).where("session_id", "=", name));
  }
  for (const query of queries) {
    const rows = await query.execute();
    if (rows.length > 0) return rows;
  }
  return [];
}

/** A session of MIMORI's is listed before it has a trace. */
async function removeEmptySessions(tx: Database, name: string): Promise<void> {
  const sessions = tx.deleteFrom("sessions").where((eb) => eb("name", "=", name).or("id", "=", name));
  for (const { agent } of await sessions.where("runs", "=", 0).returning("agent").execute()) {
    await tx
      .updateTable("agents")
      .set((eb) => ({ sessions: eb("sessions", "-", 1) }))
      .where("name", "=", agent)
      .execute();
  }
}

export async function erase(db: Database, subject: Subject): Promise<{ traces: string[] }> {
  const named: Partial<Record<Kind, string>> = subject;
  const kind = KINDS.find((each) => named[each] !== undefined) as Kind;
  const name = labelOf(kind === "trace" ? named.trace?.toLowerCase() : named[kind]) ?? "";
  const tenant = kind === "tenant" || named.tenant === undefined ? undefined : (labelOf(named.tenant) ?? "");
  const erased: string[] = [];
  const step = async (tx: Database): Promise<boolean> => {
    const rows = firstFew(await tracesOf(tx, kind, name, tenant));
    if (rows.length === 0) {
      if (kind === "session") await removeEmptySessions(tx, name);
      await removeLooseMessageEvents(tx, kind, name);
      return false;
    }
    const texts = await removeTraces(tx, rows);
    // A filter holds no text, but could confirm a guess at it.
    await requeue(tx, await blocksListing(tx, new Set(rows.map(({ id }) => id)), new Set(texts)));
    for (const { trace_id } of rows) erased.push(trace_id);
    return true;
  };
  while (await alone(db, step));
  // Also when nothing was found, since retention or an erasure that was cut short may have left copies.
  await purge(db);
  return { traces: erased };
}
