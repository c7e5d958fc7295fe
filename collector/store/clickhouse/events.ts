/** What is kept beside spans to make or complete them: MIMORI's events, and log records that carry messages. */
import type { MessageEventRow, MimoriEventRow, SpanKey } from "../rows.ts";
import type { ClickHouse } from "./connection.ts";
import { ids, type Sql, sql, whole } from "./sql.ts";

export interface StoredEvent {
  sequence_number: number;
  revision: number;
  event: string;
}

export const mimoriEventOf = ({ event }: StoredEvent): MimoriEventRow => JSON.parse(event);

/** The last revision of each, in order of number. */
export async function readMimoriEvents(
  house: ClickHouse,
  traceId: string,
  numbers: Sql = sql`1`,
): Promise<StoredEvent[]> {
  await house.catchUp("mimori_events");
  return house.rows(sql`
    SELECT sequence_number, revision, event FROM mimori_events WHERE trace_id = ${traceId} AND (${numbers})
    ORDER BY sequence_number, revision DESC LIMIT 1 BY sequence_number`);
}

export function fromNumber(traceId: string, first: number, maxOpen: number): Sql {
  return sql`sequence_number >= ${whole(first)} OR sequence_number IN (
    SELECT sequence_number FROM mimori_events WHERE trace_id = ${traceId} AND sequence_number < ${whole(first)}
    GROUP BY sequence_number HAVING argMax(open_until, revision) >= ${whole(first)}
    ORDER BY sequence_number DESC LIMIT ${whole(maxOpen)})`;
}

export async function readMessageEvents(house: ClickHouse, spans: readonly SpanKey[]): Promise<MessageEventRow[]> {
  await house.catchUp("message_events");
  return house.rows(sql`
    SELECT trace_id, id, span_id, place, received_ms, body FROM message_events
    WHERE trace_id IN ${ids(spans.map(({ trace_id }) => trace_id))}
      AND trace_id || span_id IN ${ids(spans.map(({ trace_id, span_id }) => trace_id + span_id))}
    ORDER BY received_ms, place LIMIT 1 BY trace_id, id`);
}
