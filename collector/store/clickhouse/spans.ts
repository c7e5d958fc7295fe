/** Reading traces' spans. */
import type { SpanPage } from "../../api-types.ts";
import type { Findings } from "../../control/findings.ts";
import type { Database } from "../../database/database.ts";
import type { SpanRecord } from "../../span.ts";
import { type PackedSpan, Unpacker } from "../../texts/unpack.ts";
import { badCursor } from "../paging.ts";
import type { SpanKey } from "../rows.ts";
import { summaryOf } from "../summaries.ts";
import type { ClickHouse } from "./connection.ts";
import { numbersOf } from "./flagged.ts";
import { ids, type Sql, sql, whole } from "./sql.ts";
import { type FactsRow, readFacts, type StoredTraces, summarise } from "./stored-trace.ts";
import { lookupFor } from "./texts.ts";

const PAGE_BYTES = 2 * 1024 * 1024;
const PAGE_SPANS = 5000;
const CURSOR = /^([\da-f]{32})_(\d{1,17})_(\d{1,17})_([\da-f]{16})$/;

interface SpanRow extends FactsRow {
  start_us: number;
  end_us: number;
  bytes: number;
  body: string;
  refs: string[];
  resource: string;
}

const ORDER = sql`trace_id, start_us, -end_us, span_id`;

function packedSpanOf(row: SpanRow): PackedSpan {
  const { traceId, spanId, parentSpanId } = readFacts(row).span;
  const rest = { resource: JSON.parse(row.resource), refs: row.refs.length > 0 ? row.refs : undefined };
  return Object.assign({ traceId, spanId, parentSpanId }, JSON.parse(row.body), rest);
}

/** A page of the last revisions of some spans. `bytes` is the size of the page up to each. */
function spanRows(house: ClickHouse, spans: Sql, after: Sql = sql`1`): Promise<SpanRow[]> {
  return house.rows(sql`
    SELECT *, sum(size) OVER (ORDER BY ${ORDER}) AS bytes FROM (
      SELECT *, length(body) + length(resource) AS size FROM (
        SELECT trace_id, span_id, start_us, end_us, facts, body, refs, resource FROM spans WHERE ${spans}
        ORDER BY revision DESC LIMIT 1 BY trace_id, span_id)
      WHERE body != '' AND ${after} ORDER BY ${ORDER} LIMIT ${whole(PAGE_SPANS)})
    QUALIFY bytes - size < ${whole(PAGE_BYTES)} ORDER BY ${ORDER}`);
}

export async function readSpan(house: ClickHouse, { trace_id, span_id }: SpanKey): Promise<SpanRecord | undefined> {
  const [row] = await spanRows(house, sql`trace_id = ${trace_id} AND span_id = ${span_id}`);
  return row && new Unpacker(await lookupFor(house, row.refs)).span(packedSpanOf(row));
}

export interface Reading {
  readonly house: ClickHouse;
  readonly db: Database;
  readonly findings: Findings;
  readonly stored: StoredTraces;
}

async function headsOf({ db, findings, stored }: Reading, traceIds: readonly string[]) {
  const heads: Omit<SpanPage, "spans" | "next"> = { traces: [], findings: [], uncounted: [] };
  for (const [traceId, trace] of await stored.read(traceIds)) {
    const { aggregate, covered } = await summarise(traceId, trace);
    heads.traces.push(summaryOf(aggregate.row));
    for (const [spanId, { callee }] of covered) if (callee !== undefined) heads.uncounted.push({ traceId, spanId });
  }
  const flagged = heads.traces.filter((trace) => trace.findings > 0).map(({ trace_id }) => trace_id);
  if (flagged.length === 0) return heads;
  const traces = (await numbersOf(db, flagged)).map(({ id }) => id);
  return { ...heads, findings: (await findings.find({ traces }, { limit: 2 ** 30 })).findings.reverse() };
}

export async function readSpans(reading: Reading, traceIds: readonly string[], cursor?: string): Promise<SpanPage> {
  const [, lastTrace = "", start = "0", end = "0", lastSpan = ""] = cursor?.match(CURSOR) ?? [];
  if (cursor !== undefined && !lastTrace) throw badCursor();
  const rows = await spanRows(
    reading.house,
    sql`trace_id IN ${ids(traceIds.filter((id) => id >= lastTrace))}`,
    sql`(${ORDER}) > (${lastTrace}, ${whole(Number(start))}, ${whole(-end)}, ${lastSpan})`,
  );
  const begun = [...new Set(rows.map(({ trace_id }) => trace_id))].filter((id) => id !== lastTrace);
  const last = rows.at(-1);
  const isFull = last && (rows.length === PAGE_SPANS || last.bytes >= PAGE_BYTES);
  const next = isFull ? [last.trace_id, last.start_us, last.end_us, last.span_id].join("_") : null;
  return { ...(await headsOf(reading, begun)), spans: rows.map(packedSpanOf), next };
}
