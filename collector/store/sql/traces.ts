/** Finding traces. */

import { setImmediate as nextTurn } from "node:timers/promises";
import { type Expression, expressionBuilder, type SelectQueryBuilder, type SqlBool, sql } from "kysely";
import type { TracePage } from "../../api-types.ts";
import { among, comparePlace, markedIn } from "../../database/bulk.ts";
import { type Database, isPostgres } from "../../database/database.ts";
import type { Tables } from "../../database/tables.ts";
import { notFound } from "../../http.ts";
import { NANOS_PER_USD } from "../figures.ts";
import { cursorOf, type Place, pageOf, placeOf, TRACE_ORDERS } from "../paging.ts";
import type { TraceRow } from "../rows.ts";
import { summaryOf } from "../summaries.ts";
import { namedTraces } from "../trace-id.ts";
import type { PageQuery, TraceFilter } from "../trace-store.ts";
import { labelled } from "./indexer.ts";
import { atLeast, candidates, containing } from "./text-index.ts";
import { TextSearch } from "./text-search.ts";

/** A search hands back what it has after this long, with a cursor to go on from. */
const BUDGET_MS = { withHits: 100, without: 1000 };
/** How much a search reads between two looks at the clock: traces, or spans if it reads their text. */
const STRIDE = { traces: 4000, tracesWithText: 400, spans: 1000 };
/** Up to so many traces are looked up and sorted. More are picked out of the index by start. */
const MAX_LISTED = 4000;

type TraceQuery = SelectQueryBuilder<Tables, "traces", object>;

/** The part of a filter that an index answers. */
function indexed(db: Database, filter: TraceFilter): TraceQuery {
  const { all, q, agent, session, user, tenant, run, has, from, to } = filter;
  let query = db.selectFrom("traces");
  // The sum keeps the index of runs from being chosen over the smaller one for `has`.
  if (!all && q === undefined) query = query.where(has === undefined ? sql`runs` : sql`runs + 0`, ">", sql.lit(0));
  if (session !== undefined) query = query.where("session", "=", session);
  // The plus sign keeps SQLite from choosing the agent's index over the session's.
  const agentColumn = session === undefined || isPostgres(db) ? sql`agent` : sql`+agent`;
  if (agent !== undefined) query = query.where(agentColumn, "=", agent);
  if (user !== undefined) query = query.where("user_id", "=", user);
  if (tenant !== undefined) query = query.where("tenant", "=", tenant);
  if (filter.ids) query = query.where(among(db, "trace_id", filter.ids));
  if (run !== undefined) query = query.where("run_id", "=", run);
  if (has !== undefined) query = query.where(sql.ref(has), ">", sql.lit(0));
  if (from !== undefined) query = query.where("start_ms", ">=", from);
  if (to !== undefined) query = query.where("start_ms", "<", to);
  return query;
}

/** How a trace's state lists a model or a tool. */
const callItem = (name: string): string => `[${JSON.stringify(name)},`;

function calls(db: Database, list: "models" | "tools", name: string): Expression<SqlBool> {
  const listed = isPostgres(db) ? sql`(state::json -> ${sql.lit(list)})::text` : sql`(state -> ${sql.lit(list)})`;
  const find = sql.raw(isPostgres(db) ? "strpos" : "instr");
  const item = callItem(name);
  return sql`(${find}(state, ${item}) > 0 and ${find}(${listed}, ${item}) > 0)`;
}

/** The part of a filter that is tried on each trace in turn. */
function scanned(db: Database, filter: TraceFilter): Expression<SqlBool>[] {
  const { service, version, min_ms, min_usd, tool, model } = filter;
  const eb = expressionBuilder<Tables, "traces">();
  return [
    service !== undefined && eb("service", "=", service),
    version !== undefined && eb("version", "=", version),
    min_ms !== undefined && eb("micros", ">=", min_ms * 1000),
    min_usd !== undefined && eb("nano_usd", ">=", min_usd * NANOS_PER_USD),
    tool !== undefined && calls(db, "tools", tool),
    model !== undefined && calls(db, "models", model),
  ].filter((condition) => condition !== false);
}

/** The traces that the text index leaves. Filters are not combined, since two spans may be in different blocks. */
async function candidateIds(db: Database, filter: TraceFilter): Promise<Set<number> | undefined> {
  const { tool, model, service, version, min_ms, min_usd } = filter;
  const blockFilters = [
    tool !== undefined && containing(callItem(tool)),
    model !== undefined && containing(callItem(model)),
    version !== undefined && containing(labelled("version", version)),
    service !== undefined && containing(labelled("service", service)),
    min_ms !== undefined && atLeast("micros", min_ms * 1000),
    min_usd !== undefined && atLeast("nano_usd", min_usd * NANOS_PER_USD),
  ];
  for (const blockFilter of blockFilters) {
    const found = blockFilter && (await candidates(db, blockFilter));
    if (found) return found.traces;
  }
  return undefined;
}

function narrowed(db: Database, query: TraceQuery, ids: Set<number> | undefined): TraceQuery {
  if (!ids) return query;
  return query.where(ids.size > MAX_LISTED ? markedIn(db, "id", ids) : among(db, "id", ids));
}

export function withIdPrefix(db: Database, prefix: string, limit: number): Promise<TraceRow[]> {
  const start = prefix.toLowerCase();
  return db
    .selectFrom("traces")
    .selectAll()
    .where("trace_id", ">=", start)
    .where("trace_id", "<", `${start}g`)
    .limit(limit)
    .execute();
}

async function withSessionNamed(db: Database, filter: TraceFilter): Promise<TraceFilter> {
  if (filter.session_id === undefined) return filter;
  const query = db.selectFrom("sessions").select(["agent", "name"]).where("id", "=", filter.session_id);
  const session = await query.executeTakeFirst();
  if (!session) throw notFound("session");
  return { ...filter, agent: session.agent, session: session.name };
}

/** The last trace of the next stride, or nothing if that reaches the end. */
async function strideEnd(rest: TraceQuery, key: string, readsText: boolean): Promise<Place<number> | undefined> {
  const places = rest.select([sql.raw<number>(key).as("place"), "id", "spans"]);
  const rows = await (readsText
    ? places.limit(STRIDE.tracesWithText)
    : places.limit(1).offset(STRIDE.traces)
  ).execute();
  let spans = 0;
  const isFull = (row: { spans: number }, place: number): boolean => {
    spans += row.spans;
    return !readsText || spans >= STRIDE.spans || place === STRIDE.tracesWithText - 1;
  };
  const last = rows.find(isFull);
  return last && [last.place, last.id];
}

/** One page of traces, newest first. */
export async function findTraces(
  db: Database,
  given: TraceFilter,
  { limit, cursor, sort = "time" }: PageQuery,
): Promise<TracePage> {
  const filter = await withSessionNamed(db, given);
  let base = indexed(db, filter);
  const named = await namedTraces(filter, { limit, cursor }, async (prefix, most) =>
    (await withIdPrefix(db, prefix, most)).map(summaryOf),
  );
  if (named) return { traces: named, next: null };
  const search = filter.q === undefined ? undefined : new TextSearch(db, filter.q);
  const conditions = scanned(db, filter);
  const key = TRACE_ORDERS[sort];
  const found: (TraceRow & { place: number; hit?: string })[] = [];
  let after = placeOf(cursor, (id) => (/^\d{1,15}$/.test(id) ? Number(id) : Number.NaN), sort);
  /** Answers whether the page needs another. */
  async function readStride(): Promise<boolean> {
    const wanted = limit + 1 - found.length;
    let query = base.orderBy(sql.raw(key), "desc").orderBy("id", "desc");
    if (after) query = query.where(comparePlace([key, "id"], "<", after));
    after = search || conditions.length > 0 ? await strideEnd(query, key, search !== undefined) : undefined;
    if (after) query = query.where(comparePlace([key, "id"], ">=", after));
    for (const condition of conditions) query = query.where(condition);
    const rest = query.selectAll().select(sql.raw<number>(key).as("place"));
    const rows = await (search ? rest : rest.limit(wanted)).execute();
    const hits = await search?.hitsIn(rows);
    for (const row of rows) if (!hits || hits.has(row.id)) found.push({ ...row, hit: hits?.get(row.id) });
    return after !== undefined && found.length <= limit;
  }
  const byText = await search?.candidates();
  base = narrowed(db, base, byText);
  // What is common fills the page at once, with no need of the index.
  if (await readStride()) {
    if (!byText) base = narrowed(db, base, await candidateIds(db, filter));
    const began = performance.now();
    while ((await readStride()) && performance.now() - began < BUDGET_MS[found.length > 0 ? "withHits" : "without"]) {
      await nextTurn();
    }
  }

  const [rows, next] = pageOf(found, limit, (row): Place => [row.place, row.id], sort);
  const traces = rows.map((row) => (row.hit ? { ...summaryOf(row), hit: row.hit } : summaryOf(row)));
  return { traces, next: next ?? (after ? cursorOf(after, sort) : null) };
}
