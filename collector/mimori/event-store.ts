import { sql } from "kysely";
import type { EventType } from "../../exporter/mimori/events.ts";
import type { SpanRecord } from "../span.ts";
import { among, insertRows } from "../store/bulk.ts";
import type { Change } from "../store/change.ts";
import { entryFor } from "../store/entry.ts";
import type { MimoriEventRow } from "../store/tables.ts";
import { type Call, isOpen, MAX_OPEN_CALLS, type MimoriEvent, pairEvents } from "./pairing.ts";

export function eventOf(row: MimoriEventRow): MimoriEvent {
  const [payload, findings] = [JSON.parse(row.payload), JSON.parse(row.findings)];
  return { sequence: row.sequence_number, type: row.event_type as EventType, timeMs: row.time_ms, payload, findings };
}

/** The stored events that new ones may pair with: the open starts, or all if one of the new ones fills a gap. */
async function neighboursOf({ db }: Change, traceId: string, events: readonly MimoriEvent[]): Promise<MimoriEvent[]> {
  const stored = db.selectFrom("mimori_events").where("trace_id", "=", traceId);
  const lowest = Math.min(...events.map(({ sequence }) => sequence));
  const isLate = await stored
    .select("sequence_number")
    .where("sequence_number", ">", lowest)
    .limit(1)
    .executeTakeFirst();
  const query = isLate
    ? stored
    : stored.where(sql<boolean>`unpaired = 1`).orderBy("sequence_number", "desc").limit(MAX_OPEN_CALLS);
  return (await query.selectAll().execute()).map(eventOf);
}

const shapeOf = ({ spanId, parentSpanId, first, end }: Call): string =>
  `${spanId} ${parentSpanId} ${first.sequence} ${end?.sequence}`;

/** Stores the events that are new, and replaces the spans that they change. Answers with those events. */
export async function storeEvents(
  change: Change,
  traceId: string,
  sent: readonly MimoriEvent[],
  toSpan: (call: Call) => SpanRecord,
): Promise<MimoriEvent[]> {
  const { db } = change;
  const numbers = sent.map(({ sequence }) => sequence);
  const query = db.selectFrom("mimori_events").select("sequence_number").where("trace_id", "=", traceId);
  const repeats = await query.where(among(db, "sequence_number", numbers)).execute();
  const known = new Set(repeats.map((row) => row.sequence_number));
  const events = sent.filter(({ sequence }) => !known.has(sequence) && known.add(sequence));
  if (events.length === 0) return [];

  const neighbours = await neighboursOf(change, traceId, events);
  const [before, after] = [pairEvents(neighbours), pairEvents([...neighbours, ...events])];
  const [old, current] = [new Set(before.map(shapeOf)), new Set(after.map(shapeOf))];
  const made = after.filter((call) => !old.has(shapeOf(call)));
  const gone = before.filter((call) => !current.has(shapeOf(call))).map(({ spanId }) => spanId);
  await change.remove(traceId, gone);
  await change.add(made.map((call) => entryFor(toSpan(call))));

  const rows = events.map(({ sequence, type, timeMs, payload, findings }) => ({
    trace_id: traceId,
    sequence_number: sequence,
    event_type: type,
    time_ms: timeMs,
    unpaired: 0,
    findings: JSON.stringify(findings),
    payload: JSON.stringify(payload),
  }));
  await insertRows(db, "mimori_events", rows);
  for (const unpaired of [0, 1]) {
    const starts = made.filter((call) => Number(isOpen(call)) === unpaired).map(({ first }) => first.sequence);
    const update = db.updateTable("mimori_events").set({ unpaired }).where("trace_id", "=", traceId);
    await update
      .where(among(db, "sequence_number", starts))
      .where("unpaired", "<>", unpaired)
      .execute();
  }
  return events;
}
