/** Reading spans, in pages. */
import { sql } from "kysely";
import { ATTR_OPERATION, MODEL_OPERATIONS } from "../../../core/attributes.ts";
import type { SpanPage } from "../../api-types.ts";
import { Findings } from "../../control/findings.ts";
import { among } from "../../database/bulk.ts";
import type { Database } from "../../database/database.ts";
import type { SpanRow } from "../../database/tables.ts";
import type { Attributes, SpanRecord } from "../../span.ts";
import { loadTexts } from "../../texts/read-traces.ts";
import type { Template } from "../../texts/template.ts";
import { type PackedSpan, Unpacker } from "../../texts/unpack.ts";
import { badCursor } from "../paging.ts";
import type { SpanKey } from "../rows.ts";
import { summaryOf } from "../summaries.ts";
import { readTexts, refsIn, textPage } from "./texts.ts";

const PAGE_SPANS = 2000;
const PAGE_BYTES = 2 * 1024 * 1024;
const ORDER = ["trace", "start_ms", "minus_end_ms", "span_id"] as const;
const CURSOR = /^(\d{1,15})_(\d[\d.]*(?:e-\d+)?)_(-\d[\d.]*(?:e-\d+)?)_([\da-f]+)$/;

export type SpanPlace = readonly [trace: number, startMs: number, minusEndMs: number, spanId: string];
type Row = Omit<SpanRow, "id" | "role" | "start_ms" | "minus_end_ms">;

/** The next spans of these traces, by trace and then by start, and the place to go on from. */
export async function spanRows(db: Database, traces: readonly number[], after?: SpanPlace) {
  const size = sql<number>`octet_length(body) + (select size from texts where texts.id = resource)`;
  const spans = db.selectFrom("spans").select(["id", ...ORDER, size.as("size")]);
  const ordered = ORDER.reduce((query, column) => query.orderBy(column), spans).limit(PAGE_SPANS);
  const [trace = 0, ...place] = after ?? [];
  // Two queries, so that each is one walk along the index.
  const rest = ordered
    .where("trace", "=", trace)
    .where(sql<boolean>`(start_ms, minus_end_ms, span_id) > (${sql.join(place)})`);
  const listed = after && traces.includes(trace) ? await rest.execute() : [];
  const later = traces.filter((id) => id > trace);
  if (listed.length < PAGE_SPANS && later.length > 0) {
    const more = ordered.where(among(db, "trace", later));
    listed.push(...(await more.limit(PAGE_SPANS - listed.length).execute()));
  }
  let bytes = 0;
  const full = listed.findIndex((row, at) => {
    bytes += row.size;
    return bytes >= PAGE_BYTES || at === PAGE_SPANS - 1;
  });
  const last = listed[full];
  const ids = listed.slice(0, last ? full + 1 : undefined).map(({ id }) => id);
  const found = await db
    .selectFrom("spans")
    .select(["id", "trace", "span_id", "parent_id", "covered", "resource", "refs", "body"])
    .where(among(db, "id", ids))
    .execute();
  const byId = new Map(found.map((row) => [row.id, row]));
  const next: SpanPlace | undefined = last && [last.trace, last.start_ms, last.minus_end_ms, last.span_id];
  return { rows: ids.flatMap((id) => byId.get(id) ?? []), next };
}

async function packedSpans(db: Database, rows: readonly Row[], traceIdOf: (trace: number) => string) {
  const resources = new Map<number, Attributes>();
  for await (const texts of readTexts(db, new Set(rows.map(({ resource }) => resource)))) {
    for (const [id, { text }] of texts) resources.set(id, JSON.parse(text));
  }
  return rows.map((row): PackedSpan => {
    const ids = { traceId: traceIdOf(row.trace), spanId: row.span_id, parentSpanId: row.parent_id };
    const span = Object.assign(ids, JSON.parse(row.body), { resource: resources.get(row.resource) ?? {} });
    if (row.refs !== null) span.refs = refsIn(row.refs).map(String);
    return span;
  });
}

function placeIn(cursor: string): SpanPlace {
  const [, trace, start, end, spanId] = cursor.match(CURSOR) ?? [];
  const place = [Number(trace), Number(start), Number(end), spanId as string] as const;
  if (place.some(Number.isNaN)) throw badCursor();
  return place;
}

export async function spanPage(db: Database, traceIds: readonly string[], cursor?: string): Promise<SpanPage> {
  const after = cursor === undefined ? undefined : placeIn(cursor);
  const stored = db.selectFrom("traces").selectAll();
  const traces = new Map((await stored.where(among(db, "trace_id", traceIds)).execute()).map((row) => [row.id, row]));
  const { rows, next } = await spanRows(db, [...traces.keys()], after);
  const spans = await packedSpans(db, rows, (trace) => traces.get(trace)?.trace_id as string);
  const uncounted = spans
    .filter((span, at) => rows[at]?.covered && MODEL_OPERATIONS.has(span.attributes[ATTR_OPERATION]))
    .map(({ traceId, spanId }) => ({ traceId, spanId }));

  const begun = new Set(rows.map(({ trace }) => trace));
  const heads = [...traces.values()].filter(({ id }) => begun.has(id) && id !== after?.[0]);
  const flagged = heads.filter(({ findings }) => findings > 0).map(({ id }) => id);
  const found = flagged.length > 0 ? await new Findings(db).find({ traces: flagged }, { limit: 2 ** 30 }) : undefined;
  const findings = found?.findings.reverse() ?? [];
  return { traces: heads.map(summaryOf), findings, spans, uncounted, next: next?.join("_") ?? null };
}

/** Loads all that `refs` need. */
export async function textsFor(db: Database, refs: Iterable<number | string>): Promise<(id: string) => Template> {
  const texts = new Map<string, Template>();
  await loadTexts({ getTexts: (ids) => textPage(db, ids) }, Array.from(refs, String), texts);
  return (id) => texts.get(id) as Template;
}

export async function readSpan(db: Database, { trace_id, span_id }: SpanKey): Promise<SpanRecord | undefined> {
  const trace = db.selectFrom("traces").select("id").where("trace_id", "=", trace_id);
  const query = db.selectFrom("spans").selectAll().where("trace", "=", trace).where("span_id", "=", span_id);
  const [span] = await packedSpans(db, await query.execute(), () => trace_id);
  return span && new Unpacker(await textsFor(db, span.refs ?? [])).span(span);
}
