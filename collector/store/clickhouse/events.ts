/** What is kept beside spans to make or complete them: MIMORI's events, and log records that carry messages. */
import { ATTR_CONVERSATION_ID, ATTR_TENANT_ID, ATTR_USER_ID } from "../../../core/attributes.ts";
import { objectOf } from "../../span.ts";
import { Histories } from "../../texts/histories.ts";
import { MIN_STRING_CHARS, Splitter } from "../../texts/split.ts";
import { expand, type Template } from "../../texts/template.ts";
import type { MessageEventRow, MimoriEventRow, SpanKey } from "../rows.ts";
import type { ClickHouse } from "./connection.ts";
import { ids, raw, type Sql, sql, whole } from "./sql.ts";
import { type NewSubjects, ownerColumns } from "./subjects.ts";
import { lookupFor, type TextUser } from "./texts.ts";

/** One write's events. Their long texts are shared with spans. */
export class NewEvents {
  readonly textUsers: TextUser[] = [];
  private readonly house: ClickHouse;
  private readonly subjects: NewSubjects;
  private readonly splitter = new Splitter(new Histories());
  private readonly messages: object[] = [];
  private readonly mimori: object[] = [];

  constructor(house: ClickHouse, subjects: NewSubjects) {
    this.house = house;
    this.subjects = subjects;
  }

  addMessage({ body, ...row }: MessageEventRow): void {
    const attributes = objectOf(JSON.parse(body).attributes);
    const [user, tenant, session] = [ATTR_USER_ID, ATTR_TENANT_ID, ATTR_CONVERSATION_ID].map((key) => attributes[key]);
    const owners = { user, tenant, session };
    this.subjects.note(row.trace_id, owners);
    this.messages.push({ ...row, ...ownerColumns(owners), ...this.templateOf(row.trace_id, body) });
  }

  async putMimori(traceId: string, events: readonly MimoriEventRow[]): Promise<void> {
    await this.house.catchUp("mimori_events");
    const stored = await this.house.rows<{ sequence_number: number; revision: number }>(sql`
      SELECT sequence_number, revision FROM mimori_events
      WHERE trace_id = ${traceId} AND sequence_number IN (${raw(`${events.map((event) => event.sequence_number)}`)})
      ORDER BY revision`);
    const revisions = new Map(stored.map(({ sequence_number, revision }) => [sequence_number, revision]));
    for (const { payload, time_ms, ...row } of events) {
      const revision = (revisions.get(row.sequence_number) ?? 0) + 1;
      this.mimori.push({ ...row, revision, time_ms: String(time_ms), ...this.templateOf(traceId, payload) });
    }
  }

  async save(day: number): Promise<void> {
    const inDay = (row: object): object => ({ day, ...row });
    await this.house.insert("message_events", this.messages.map(inDay));
    await this.house.insert("mimori_events", this.mimori.map(inDay));
  }

  private templateOf(trace_id: string, json: string): Template {
    const { text, refs } = (json.length >= MIN_STRING_CHARS && this.splitter.split(json)) || { text: json, refs: [] };
    // Later than any span, so that a span's use of the same text is the one that is kept.
    this.textUsers.push({ trace_id, span_id: "", start_us: 2 ** 62, refs });
    return { text, refs: refs.map(({ digest }) => digest) };
  }
}

async function withText<Row>(house: ClickHouse, query: Sql): Promise<[Row, string][]> {
  const rows = await house.rows<Row & Template>(query);
  const lookup = await lookupFor(
    house,
    rows.flatMap(({ refs }) => refs),
  );
  return rows.map(({ text, refs, ...row }) => [row as Row, expand({ text, refs }, lookup)]);
}

/** The last revision of each, in order of number. */
export async function readMimoriEvents(
  house: ClickHouse,
  traceId: string,
  numbers = sql`1`,
): Promise<MimoriEventRow[]> {
  await house.catchUp("mimori_events");
  const rows = await withText<MimoriEventRow>(
    house,
    sql`
    SELECT trace_id, sequence_number, event_type, time_ms, open_until, findings, text, refs FROM mimori_events
    WHERE trace_id = ${traceId} AND (${numbers}) ORDER BY sequence_number, revision DESC LIMIT 1 BY sequence_number`,
  );
  return rows.map(([row, payload]) => ({ ...row, time_ms: Number(row.time_ms), payload }));
}

export function fromNumber(traceId: string, first: number, maxOpen: number): Sql {
  return sql`sequence_number >= ${whole(first)} OR sequence_number IN (
    SELECT sequence_number FROM mimori_events WHERE trace_id = ${traceId} AND sequence_number < ${whole(first)}
    GROUP BY sequence_number HAVING argMax(open_until, revision) >= ${whole(first)}
    ORDER BY sequence_number DESC LIMIT ${whole(maxOpen)})`;
}

export async function readMessageEvents(house: ClickHouse, spans: readonly SpanKey[]): Promise<MessageEventRow[]> {
  await house.catchUp("message_events");
  const rows = await withText<MessageEventRow>(
    house,
    sql`
    SELECT trace_id, id, span_id, place, received_ms, text, refs FROM message_events
    WHERE trace_id IN ${ids(spans.map(({ trace_id }) => trace_id))}
      AND trace_id || span_id IN ${ids(spans.map(({ trace_id, span_id }) => trace_id + span_id))}
    ORDER BY received_ms, place LIMIT 1 BY trace_id, id`,
  );
  return rows.map(([row, body]) => ({ ...row, body }));
}
