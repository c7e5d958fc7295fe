import type { EventType } from "../../exporter/mimori/events.ts";
import type { Entry } from "../store/entry.ts";
import type { MimoriEventRow } from "../store/rows.ts";
import type { TraceEditor } from "../store/trace-store.ts";
import { type Call, isOpen, MAX_OPEN_CALLS, type MimoriEvent, pairEvents } from "./pairing.ts";

export function eventOf(row: MimoriEventRow): MimoriEvent {
  const [payload, findings] = [JSON.parse(row.payload), JSON.parse(row.findings)];
  return { sequence: row.sequence_number, type: row.event_type as EventType, timeMs: row.time_ms, payload, findings };
}

const openUntil = (call: Call): number => (isOpen(call) ? Number.MAX_SAFE_INTEGER : (call.end?.sequence ?? 0));

const shapeOf = ({ spanId, parentSpanId, first, end }: Call): string =>
  `${spanId} ${parentSpanId} ${first.sequence} ${end?.sequence}`;

/** Stores the events that are new, and replaces the spans that they change. Answers with those events. */
export async function storeEvents(
  editor: TraceEditor,
  traceId: string,
  sent: readonly MimoriEvent[],
  toEntry: (call: Call) => Entry,
): Promise<MimoriEvent[]> {
  if (sent.length === 0) return [];
  const first = Math.min(...sent.map(({ sequence }) => sequence));
  const neighbours = (await editor.getMimoriEventsFrom(traceId, first, MAX_OPEN_CALLS)).map(eventOf);
  const known = new Set(neighbours.map(({ sequence }) => sequence));
  const events = sent.filter(({ sequence }) => !known.has(sequence) && known.add(sequence));
  if (events.length === 0) return [];

  const [before, after] = [pairEvents(neighbours), pairEvents([...neighbours, ...events])];
  const [old, current] = [new Set(before.map(shapeOf)), new Set(after.map(shapeOf))];
  const made = after.filter((call) => !old.has(shapeOf(call)));
  const gone = before.filter((call) => !current.has(shapeOf(call))).map(({ spanId }) => spanId);
  await editor.remove(traceId, gone);
  await editor.add(made.map(toEntry));

  const ends = new Map(made.map((call) => [call.first, openUntil(call)]));
  const rows = [...new Set([...events, ...ends.keys()])].map((event) => ({
    trace_id: traceId,
    sequence_number: event.sequence,
    event_type: event.type,
    time_ms: event.timeMs,
    open_until: ends.get(event) ?? 0,
    findings: JSON.stringify(event.findings),
    payload: JSON.stringify(event.payload),
  }));
  await editor.putMimoriEvents(rows);
  return events;
}
