/** What is kept beside spans to make or complete them: MIMORI's events, and log records that carry messages. */
import { sql } from "kysely";
import { among } from "../../database/bulk.ts";
import type { Database } from "../../database/database.ts";
import type { MessageEventRow, MimoriEventRow, SpanKey } from "../rows.ts";

const eventsIn = (db: Database, traceId: string) =>
  db.selectFrom("mimori_events").selectAll().where("trace_id", "=", traceId);

export function mimoriEventsOf(db: Database, traceId: string): Promise<MimoriEventRow[]> {
  return eventsIn(db, traceId).orderBy("sequence_number").execute();
}

export async function mimoriEventsFrom(
  db: Database,
  traceId: string,
  first: number,
  maxOpen: number,
): Promise<MimoriEventRow[]> {
  const stored = eventsIn(db, traceId);
  // The sum keeps the database from walking the whole session in order of number.
  const number = sql<number>`sequence_number + 0`;
  const open = stored.where("open_until", ">=", first).where(number, "<", first).orderBy(number, "desc");
  return [...(await open.limit(maxOpen).execute()), ...(await stored.where("sequence_number", ">=", first).execute())];
}

export async function messageEventsOf(db: Database, spans: readonly SpanKey[]): Promise<MessageEventRow[]> {
  const wanted = new Set(spans.map(({ trace_id, span_id }) => trace_id + span_id));
  const query = db.selectFrom("message_events").selectAll().orderBy("received_ms").orderBy("place");
  const rows = await query.where(among(db, "trace_id", new Set(spans.map(({ trace_id }) => trace_id)))).execute();
  return rows.filter(({ trace_id, span_id }) => wanted.has(trace_id + span_id));
}
