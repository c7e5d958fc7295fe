/** Finding traces. */

import type { Sort, TracePage, TraceSummary } from "../../api-types.ts";
import { notFound } from "../../http.ts";
import { phrasesOf } from "../../texts/query.ts";
import { NANOS_PER_USD } from "../figures.ts";
import { type Place, pageOf, placeOf, TRACE_ORDERS } from "../paging.ts";
import type { TraceRow } from "../rows.ts";
import { summaryOf } from "../summaries.ts";
import { namedTraces } from "../trace-id.ts";
import type { PageQuery, TraceFilter } from "../trace-store.ts";
import type { ClickHouse } from "./connection.ts";
import { DAY_MS } from "./schema.ts";
import { type Ranked, type Ranking, search } from "./search.ts";
import { getSession } from "./sessions.ts";
import { allOf, equal, ids, raw, type Sql, sql, whole } from "./sql.ts";
import { readSummaries, TRACE_ROW } from "./stored-trace.ts";
import { startedIn } from "./totals.ts";

function conditionOf(filter: TraceFilter): Sql {
  const { all, q, session_id, tool, model, has, min_ms, min_usd } = filter;
  return allOf([
    all || q !== undefined ? sql`spans > 0` : sql`runs > 0`,
    filter.ids && sql`trace_id IN ${ids(filter.ids)}`,
    equal("agent", filter.agent),
    equal("session", filter.session),
    equal("user_id", filter.user),
    equal("tenant", filter.tenant),
    equal("service", filter.service),
    equal("service_version", filter.version),
    equal("run_id", filter.run),
    session_id !== undefined && sql`session_id = toUUID(${session_id})`,
    tool !== undefined && sql`has(tools.name, ${tool})`,
    model !== undefined && sql`has(models.name, ${model})`,
    has && sql`${raw(has)} > 0`,
    startedIn(filter.from, filter.to),
    min_ms !== undefined && sql`micros >= ${min_ms * 1000}`,
    min_usd !== undefined && sql`nano_usd >= ${min_usd * NANOS_PER_USD}`,
  ]);
}

const keyOf = (sort: Sort): Sql => raw(sort === "time" ? "start_us" : TRACE_ORDERS[sort]);

function before(sort: Sort, place: Place<string> | undefined): Sql | undefined {
  if (!place) return undefined;
  const earlier = sql`(${keyOf(sort)}, trace_id) < (${whole(Math.ceil(place[0]))}, ${place[1]})`;
  return sort === "time" ? allOf([earlier, startedIn(undefined, place[0] / 1000 + 1)]) : earlier;
}

/** Reads only the columns that order and filter need. */
function rank(house: ClickHouse, condition: Sql, sort: Sort, limit: number): Promise<Ranked[]> {
  return house.rows(sql`
    SELECT ${keyOf(sort)} AS place, hour, trace_id, intDiv(opened_ms, ${whole(DAY_MS)}) AS first_day,
      intDiv(received_ms, ${whole(DAY_MS)}) AS last_day
    FROM traces FINAL WHERE ${condition} ORDER BY place DESC, trace_id DESC LIMIT ${whole(limit)}`);
}

function rankingOf(house: ClickHouse, filter: Sql, sort: Sort): Ranking {
  return async (limit, more) => {
    const condition = allOf([filter, more]);
    // The newest traces are nearly always of the last day, and then the rest of the table is not read.
    const lastDay = allOf([condition, startedIn(Date.now() - DAY_MS)]);
    const recent = sort === "time" && !more ? await rank(house, lastDay, sort, limit) : [];
    return recent.length === limit ? recent : rank(house, condition, sort, limit);
  };
}

async function summariesOf(house: ClickHouse, ranked: readonly Ranked[]): Promise<TraceSummary[]> {
  if (ranked.length === 0) return [];
  const hours = raw(`(${[...new Set(ranked.map(({ hour }) => hour))]})`);
  const rows = await house.rows<TraceRow>(sql`
    SELECT ${TRACE_ROW} FROM traces FINAL
    WHERE hour IN ${hours} AND trace_id IN ${ids(ranked.map(({ trace_id }) => trace_id))}`);
  const byId = new Map(rows.map((row) => [row.trace_id, summaryOf(row)]));
  return ranked.flatMap(({ trace_id, hit }) =>
    byId.has(trace_id) ? { ...(byId.get(trace_id) as TraceSummary), hit } : [],
  );
}

export async function findByIdPrefix(house: ClickHouse, prefix: string, limit: number): Promise<TraceSummary[]> {
  const start = prefix.toLowerCase();
  const range = start.length === 32 ? sql`trace_id = ${start}` : sql`startsWith(trace_id, ${start})`;
  const named = await house.column(sql`
    SELECT DISTINCT trace_id FROM spans WHERE ${range} AND notEmpty(hours) LIMIT ${whole(limit)}`);
  return named.length > 0 ? (await readSummaries(house, named)).map(summaryOf) : [];
}

export async function findTraces(house: ClickHouse, filter: TraceFilter, page: PageQuery): Promise<TracePage> {
  const { limit, cursor, sort = "time" } = page;
  if (filter.session_id !== undefined && !(await getSession(house, filter.session_id))) throw notFound("session");
  const named = await namedTraces(filter, page, (prefix, most) => findByIdPrefix(house, prefix, most));
  if (named) return { traces: named, next: null };
  const after = placeOf(cursor, (id) => (id.length === 32 ? id : Number.NaN), sort) as Place<string> | undefined;
  const ranking = rankingOf(house, allOf([conditionOf(filter), before(sort, after)]), sort);
  const found = await (filter.q === undefined
    ? ranking(limit + 1)
    : search(house, phrasesOf(filter.q), ranking, limit + 1));
  const [rows, next] = pageOf(found, limit, ({ place, trace_id }) => [place, trace_id], sort);
  return { traces: await summariesOf(house, rows), next };
}
