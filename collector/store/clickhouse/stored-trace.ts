/**
 * ClickHouse has no transactions, so a trace's summary is never added to. It is made anew from the facts of all the
 * trace's spans, by whoever has just written some. Its version grows with every row of the trace. The last writer sees
 * all rows, so the summary that wins is the whole one, and collectors need no lock.
 */
import { LRUCache } from "lru-cache";
import * as attr from "../../../core/attributes.ts";
import { agentIdOf } from "../../ids.ts";
import type { Entry } from "../entry.ts";
import { addFigures, type Figures, noFigures } from "../figures.ts";
import { discountOuterUsage, type SpanNode, type SpanTree } from "../nested-usage.ts";
import type { TraceRow } from "../rows.ts";
import { labelOf, nameOf, type SpanFacts } from "../span-facts.ts";
import { type Outline, TraceAggregate } from "../trace-aggregate.ts";
import type { EmptySession } from "../trace-store.ts";
import type { ClickHouse } from "./connection.ts";
import { CALL_FIGURES, hourOf, microsOf } from "./schema.ts";
import { ids, sql, whole } from "./sql.ts";

/** Two rows of `spans` are no spans. One has the number of the trace's findings as its revision. */
export const FINDINGS_ROW = "findings";
/** The other lists a session that has no span yet. */
export const SESSION_ROW = "session";
export const NO_SESSION = "00000000-0000-0000-0000-000000000000";

/** A sender chooses its spans' times, and their sum must fit its column. */
const MAX_FIGURE = 2 ** 62;
const LONG_TRACE_ROWS = 200;
const MAX_ROWS_REMEMBERED = 50_000;
/** Keeps a sum of times exact. */
const STAMP_MS = 2 ** 30;

/** What a summary needs of a row of `spans`. */
export interface FactsRow {
  trace_id: string;
  span_id: string;
  revision: number;
  received_ms: number;
  /** The hours in which this revision of the span starts, and the earlier ones did. */
  hours: number[];
  /** Empty for a span that was removed. */
  facts: string;
}

/** A trace's rows, by span id. */
export type StoredTrace = Map<string, FactsRow>;

type Placed = Omit<Outline, "traceId" | "spanId">;

const withoutZeros = (figures: Figures): Partial<Figures> =>
  Object.fromEntries(Object.entries(figures).filter(([, value]) => value !== 0));

/** Keeps only what `TraceAggregate` reads, and no more of it than that does. */
export function factsText({ span, facts }: Pick<Entry, "span" | "facts">): string {
  const { parentSpanId, startMs, endMs } = span;
  const labels = [attr.ATTR_RUN_ID, attr.ATTR_SERVICE_NAME, "service.version"];
  const placed: Placed = {
    parentSpanId,
    name: labelOf(span.name) ?? "",
    startMs,
    endMs,
    resource: Object.fromEntries(labels.map((key) => [key, labelOf(span.resource[key])])),
    agent: span.agent ? (nameOf(span.agent) ?? "unknown") : undefined,
    session: labelOf(span.session),
    user: labelOf(span.user),
    tenant: labelOf(span.tenant),
    framework: nameOf(span.framework),
  };
  const usage = facts.usage && withoutZeros(facts.usage);
  return JSON.stringify([placed, { ...facts, own: withoutZeros(facts.own), usage }]);
}

export function readFacts({ trace_id, span_id, facts: text }: FactsRow): { span: Outline; facts: SpanFacts } {
  const [placed, facts] = JSON.parse(text);
  for (const key of ["own", "usage"]) facts[key] &&= Object.assign(noFigures(), facts[key]);
  return { span: Object.assign(placed, { traceId: trace_id, spanId: span_id }), facts };
}

export const isSpan = ({ span_id, facts }: FactsRow): boolean => facts !== "" && span_id !== SESSION_ROW;

export function versionOf(trace: StoredTrace | undefined): number {
  let version = 0;
  for (const { revision } of trace?.values() ?? []) version += revision;
  return version;
}

/** Tells two states of a trace apart, also where it was erased and then sent again. */
function stampOf(trace: StoredTrace): string {
  let times = 0;
  for (const { received_ms } of trace.values()) times += received_ms % STAMP_MS;
  return `${versionOf(trace)} ${times}`;
}

/** Reads traces' rows. It remembers long traces, which would otherwise be read again for each span that they gain. */
export class StoredTraces {
  private readonly house: ClickHouse;
  private readonly long = new LRUCache<string, StoredTrace>({
    maxSize: MAX_ROWS_REMEMBERED,
    sizeCalculation: (trace) => trace.size,
  });

  constructor(house: ClickHouse) {
    this.house = house;
  }

  /** Has an entry for each id, which is empty if the trace is not stored. */
  async read(traceIds: readonly string[]): Promise<Map<string, StoredTrace>> {
    await this.house.catchUp("spans");
    const traces = new Map(traceIds.map((id): [string, StoredTrace] => [id, this.long.get(id) ?? new Map()]));
    const remembered = new Map([...traces].filter(([, trace]) => trace.size > 0));
    const unknown = [...traces.keys()].filter((id) => !remembered.has(id));
    await this.load(traces, [...unknown, ...(await this.outdated(remembered))]);
    return new Map([...traces].map(([id, trace]) => [id, this.long.has(id) ? new Map(trace) : trace]));
  }

  /** Call it with traces whose new rows have just been stored. */
  async withOthersRows(written: ReadonlyMap<string, StoredTrace>): Promise<Map<string, StoredTrace>> {
    await this.house.catchUp("spans");
    const traces = new Map(written);
    await this.load(traces, await this.outdated(written));
    return traces;
  }

  private async outdated(traces: ReadonlyMap<string, StoredTrace>): Promise<string[]> {
    if (traces.size === 0) return [];
    const rows = await this.house.rows<{ trace_id: string; version: number; times: number }>(sql`
      SELECT trace_id, sum(last.1) AS version, sum(last.2 % ${whole(STAMP_MS)}) AS times FROM (
        SELECT trace_id, max((revision, received_ms)) AS last FROM spans WHERE trace_id IN ${ids(traces.keys())}
        GROUP BY trace_id, span_id)
      GROUP BY trace_id`);
    const stamps = new Map(rows.map(({ trace_id, version, times }) => [trace_id, `${version} ${times}`]));
    return [...traces].filter(([id, trace]) => stampOf(trace) !== (stamps.get(id) ?? "0 0")).map(([id]) => id);
  }

  private async load(traces: Map<string, StoredTrace>, traceIds: readonly string[]): Promise<void> {
    for (const id of traceIds) traces.set(id, new Map());
    const query = sql`
      SELECT trace_id, span_id, revision, received_ms, hours, facts FROM spans WHERE trace_id IN ${ids(traceIds)}
      ORDER BY revision, received_ms`;
    const rows = traceIds.length > 0 ? await this.house.rows<FactsRow>(query) : [];
    for (const row of rows) traces.get(row.trace_id)?.set(row.span_id, row);
    for (const [id, trace] of traces) this.long.set(id, trace.size >= LONG_TRACE_ROWS ? trace : undefined);
  }
}

export interface Summary {
  readonly aggregate: TraceAggregate;
  /** The spans whose usage is not counted. */
  readonly covered: ReadonlyMap<string, SpanFacts>;
}

function listEmptySession(aggregate: TraceAggregate, listing: FactsRow): void {
  const { agent, session, framework }: EmptySession = JSON.parse(listing.facts);
  Object.assign(aggregate.row, { service: agent, session, start_ms: listing.received_ms, end_ms: listing.received_ms });
  aggregate.framework = framework;
}

export async function summarise(traceId: string, trace: StoredTrace): Promise<Summary> {
  const aggregate = TraceAggregate.empty(0, traceId);
  const rows = [...trace.values()];
  const spans = rows.filter(isSpan).map(readFacts);
  const nodes = new Map<string, SpanNode & { facts: SpanFacts }>();
  for (const { span, facts } of spans) {
    nodes.set(span.spanId, { parent_id: span.parentSpanId, role: facts.role, covered: 0, facts });
    aggregate.describe(span);
    aggregate.count(facts, 1);
    if (facts.model) aggregate.countModelCall(facts, 1);
  }
  const covered = new Map<string, SpanFacts>();
  const tree: SpanTree = {
    aggregate,
    nodeOf: (id) => nodes.get(id),
    markCovered(id) {
      const facts = nodes.get(id)?.facts as SpanFacts;
      covered.set(id, facts);
      return facts;
    },
  };
  for (const { span, facts } of spans) if (facts.usage) await discountOuterUsage(tree, span, facts);
  // Only a summary that is added to waits for spans.
  aggregate.awaited.clear();

  const listing = trace.get(SESSION_ROW);
  if (listing && spans.length === 0) listEmptySession(aggregate, listing);
  aggregate.row.findings = trace.get(FINDINGS_ROW)?.revision ?? 0;
  aggregate.row.opened_ms = rows.reduce((first, row) => Math.min(first, row.received_ms), Infinity);
  aggregate.toRow(rows.reduce((last, row) => Math.max(last, row.received_ms), 0));
  return { aggregate, covered };
}

function callColumns(list: string, calls: ReadonlyMap<string, Figures>): Record<string, unknown[]> {
  const counted = [...calls].filter(([, { spans }]) => spans > 0);
  const columns = CALL_FIGURES.map((name) => [
    `${list}.${name}`,
    counted.map(([, figures]) => Math.min(figures[name], MAX_FIGURE)),
  ]);
  return Object.fromEntries([[`${list}.name`, counted.map(([name]) => name)], ...columns]);
}

/**
 * The rows of `traces` that a summary makes. That table is in order of the hour in which a trace starts, and a span
 * that comes late can change the hour. So each other hour of its spans gets a row that supersedes any summary there.
 */
export function summaryRows({ row, models, tools, framework }: TraceAggregate, trace: StoredTrace): object[] {
  const { trace_id, received_ms } = row;
  const [hour, version] = [hourOf(row.start_ms), versionOf(trace)];
  const others = new Set([...trace.values()].flatMap(({ hours }) => hours).filter((other) => other !== hour));
  const superseding = [...others].map((other) => ({ hour: other, trace_id, version, received_ms, superseded: 1 }));
  if (!Number.isFinite(hour)) return superseding;
  const summary = {
    hour,
    trace_id,
    version,
    name: row.name,
    agent: row.agent,
    agent_id: agentIdOf(row.agent),
    framework: framework ?? "",
    service: row.service ?? "",
    service_version: row.version ?? "",
    session: row.session ?? "",
    session_id: row.session_id ?? NO_SESSION,
    run_id: row.run_id ?? "",
    user_id: row.user_id ?? "",
    tenant: row.tenant ?? "",
    start_us: microsOf(row.start_ms),
    end_us: microsOf(row.end_ms),
    opened_ms: row.opened_ms,
    received_ms,
    listed: Number(row.runs > 0 || trace.has(SESSION_ROW)),
    ...addFigures(noFigures(), row),
    ...callColumns("models", models),
    ...callColumns("tools", tools),
    state: row.state,
  };
  return [summary, ...superseding];
}

/** The columns of `traces` that make a `TraceRow`. */
export const TRACE_ROW = sql`
  trace_id, name, agent, nullIf(service, '') AS service, nullIf(service_version, '') AS version,
  nullIf(session, '') AS session, if(session = '', NULL, session_id) AS session_id, nullIf(user_id, '') AS user_id,
  nullIf(tenant, '') AS tenant, start_us / 1000 AS start_ms, end_us / 1000 AS end_ms, runs, spans, input_tokens,
  output_tokens, nano_usd, unpriced, errors, vetoes, findings, micros, events, state`;

/** In no order. */
export function readSummaries(house: ClickHouse, traceIds: readonly string[]): Promise<TraceRow[]> {
  return house.rows(sql`
    SELECT ${TRACE_ROW} FROM traces FINAL WHERE spans > 0
      AND (hour, trace_id) IN (SELECT arrayJoin(hours), trace_id FROM spans WHERE trace_id IN ${ids(traceIds)})`);
}
