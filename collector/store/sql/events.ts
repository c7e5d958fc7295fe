/** What is kept beside spans to make or complete them: MIMORI's events, and log records that carry messages. */
import { sql } from "kysely";
import { ATTR_CONVERSATION_ID, ATTR_TENANT_ID, ATTR_USER_ID } from "../../../core/attributes.ts";
import { spanKeysAmong } from "../../database/bulk.ts";
import { type Database, isPostgres } from "../../database/database.ts";
import { expand } from "../../texts/template.ts";
import { messageEventIds } from "../message-event-ids.ts";
import type { MessageEventRow, MimoriEventRow, SpanKey } from "../rows.ts";
import { textsFor } from "./spans.ts";
import { refsIn } from "./texts.ts";

/** Once a span has its messages, their records are kept as one list, which shares its texts with other spans' lists. */
export const JOINED = "joined-";

const ATTRIBUTES = { user: ATTR_USER_ID, tenant: ATTR_TENANT_ID, session: ATTR_CONVERSATION_ID };

/** The rows, whose template in `column` is expanded each time that it is read. */
async function whole<Column extends string, Row extends Record<Column, string> & { refs: string | null }>(
  db: Database,
  rows: readonly Row[],
  column: Column,
): Promise<Omit<Row, "refs">[]> {
  const lookup = await textsFor(
    db,
    rows.flatMap(({ refs }) => refsIn(refs)),
  );
  return rows.map((stored) => {
    const { refs, ...row } = stored;
    const get = (): string => expand({ text: stored[column], refs: refsIn(refs).map(String) }, lookup);
    return Object.defineProperty(row, column, { get, enumerable: true });
  });
}

const eventsIn = (db: Database, traceId: string) =>
  db.selectFrom("mimori_events").selectAll().where("trace_id", "=", traceId);

export async function mimoriEventsOf(db: Database, traceId: string): Promise<MimoriEventRow[]> {
  return whole(db, await eventsIn(db, traceId).orderBy("sequence_number").execute(), "payload");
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
  const later = await stored.where("sequence_number", ">=", first).execute();
  return whole(db, [...(await open.limit(maxOpen).execute()), ...later], "payload");
}

export async function messageEventsOf(db: Database, spans: readonly SpanKey[]): Promise<MessageEventRow[]> {
  const query = db.selectFrom("message_events").selectAll().orderBy("received_ms").orderBy("place");
  const rows = await whole(db, await query.where(spanKeysAmong(db, spans)).execute(), "body");
  const events = rows.flatMap((row) => {
    if (!row.id.startsWith(JOINED)) return row;
    const idOf = messageEventIds();
    return (JSON.parse(row.body) as object[]).map((message) => ({
      ...row,
      id: idOf(row, message),
      body: JSON.stringify(message),
    }));
  });
  // A record may be sent again after it was joined.
  const seen = new Set<string>();
  return events.filter(({ id }) => !seen.has(id) && seen.add(id));
}

/** Removes the records of a trace that has no span yet, if it is the subject or if one of them names the subject. */
export async function removeLooseMessageEvents(
  tx: Database,
  kind: "trace" | keyof typeof ATTRIBUTES,
  name: string,
): Promise<void> {
  const removal = tx.deleteFrom("message_events");
  if (kind === "trace") return void (await removal.where("trace_id", "=", name).execute());
  const field = JSON.stringify({ [ATTRIBUTES[kind]]: name }).slice(1, -1);
  const names = sql<boolean>`refs is null and ${sql.raw(isPostgres(tx) ? "strpos" : "instr")}(body, ${field}) > 0`;
  await removal.where("trace_id", "in", tx.selectFrom("message_events").select("trace_id").where(names)).execute();
}
