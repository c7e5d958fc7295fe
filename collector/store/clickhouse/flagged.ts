/** Findings stay in the control store. `flagged_traces` there has the labels by which they are listed. */
import { type FindingsHook, removeFindings, saveFindings } from "../../control/finding-writes.ts";
import { among, insertRows, replacing } from "../../database/bulk.ts";
import { type Database, touch } from "../../database/database.ts";
import type { NewFinding } from "../entry.ts";
import type { TraceRow } from "../rows.ts";

const REMOVED_AT_ONCE = 500;
const RELABEL = `${replacing("trace_id", ["agent", "session", "findings", "version", "received_ms"])}
  WHERE flagged_traces.version <= excluded.version`;

export interface Flagged {
  readonly row: Pick<TraceRow, "trace_id" | "agent" | "session" | "received_ms">;
  /** Of the summary. */
  readonly version: number;
}

/** Also locks the traces until the commit. */
export function saveLabels(db: Database, traces: readonly Flagged[]): Promise<void> {
  const rows = traces.map(({ row: { trace_id, agent, session, received_ms }, version }) => {
    return { trace_id, agent, session, findings: 1, version, received_ms };
  });
  return insertRows(
    db,
    "flagged_traces",
    rows.sort((a, b) => (a.trace_id < b.trace_id ? -1 : 1)),
    RELABEL,
  );
}

export function numbersOf(db: Database, traceIds: Iterable<string>): Promise<{ id: number; trace_id: string }[]> {
  return db
    .selectFrom("flagged_traces")
    .select(["id", "trace_id"])
    .where(among(db, "trace_id", traceIds))
    .execute();
}

/** Answers with how many findings each of the traces then has. */
export function saveFlagged(
  db: Database,
  traces: readonly (Flagged & { findings: readonly NewFinding[] })[],
  onFindings: FindingsHook | undefined,
): Promise<{ trace_id: string; count: number }[]> {
  return db.transaction().execute(async (tx) => {
    await saveLabels(tx, traces);
    const findingsOf = new Map(traces.map(({ row, findings }) => [row.trace_id, findings]));
    const numbers = await numbersOf(tx, findingsOf.keys());
    const found = numbers.flatMap(
      ({ id, trace_id }) => findingsOf.get(trace_id)?.map((row) => ({ ...row, trace: id })) ?? [],
    );
    await touch(tx, "findings");
    const added = await saveFindings(tx, found);
    if (added.length > 0) await onFindings?.(tx, added);
    return tx
      .selectFrom("flagged_traces")
      .innerJoin("findings", "findings.trace", "flagged_traces.id")
      .where(among(tx, "trace_id", findingsOf.keys()))
      .groupBy("trace_id")
      .select((eb) => ["trace_id", eb.fn.countAll<number>().as("count")])
      .execute();
  });
}

/** With their findings. */
export async function removeFlagged(db: Database, traces: readonly { id: number }[]): Promise<void> {
  if (traces.length === 0) return;
  const numbers = traces.map(({ id }) => id);
  await db.transaction().execute(async (tx) => {
    await tx
      .deleteFrom("flagged_traces")
      .where(among(tx, "id", numbers))
      .execute();
    await touch(tx, "findings");
    await removeFindings(tx, numbers);
  });
}

/** Answers whether more may be due. */
export async function expireFlagged(db: Database, cutoffMs: number): Promise<boolean> {
  const due = db.selectFrom("flagged_traces").select("id").where("received_ms", "<", cutoffMs).limit(REMOVED_AT_ONCE);
  const traces = await due.execute();
  await removeFlagged(db, traces);
  return traces.length === REMOVED_AT_ONCE;
}
