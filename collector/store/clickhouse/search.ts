/** Finding a text among the folded content of spans and of the texts that they share. */
import type { ClickHouse } from "./connection.ts";
import { allOf, ids, type Sql, sql, whole } from "./sql.ts";

/** So many traces are tried at first for each that is wanted. */
const TRIED_PER_WANTED = 4;
/** So many traces, or places with the text, are few enough to list. */
const MAX_LISTED = 5000;

export interface Ranked {
  place: number;
  hour: number;
  trace_id: string;
  /** The partitions that have its spans. */
  first_day: number;
  last_day: number;
  /** The earliest span with the text. */
  hit?: string;
}

/** The first `limit` traces of a list, or those of them that meet one `more` condition. */
export type Ranking = (limit: number, more?: Sql) => Promise<Ranked[]>;

interface Match {
  trace_id: string;
  span_id: string;
  start_us: number;
}

function matches(phrases: readonly string[], among?: readonly Ranked[]): Sql {
  const has = phrases
    .map((phrase) => sql`content LIKE ${`%${phrase.replace(/[\\%_]/g, "\\$&")}%`}`)
    .reduce((a, b) => sql`${a} OR ${b}`);
  const days =
    among &&
    sql`day BETWEEN ${whole(Math.min(...among.map(({ first_day }) => first_day)))}
    AND ${whole(Math.max(...among.map(({ last_day }) => last_day)))}`;
  const traces = allOf([days, among && sql`trace_id IN ${ids(among.map(({ trace_id }) => trace_id))}`]);
  const ofTraces = among && sql`digest IN (SELECT digest FROM text_uses WHERE ${traces})`;
  return sql`
    SELECT trace_id, span_id, start_us FROM spans WHERE ${allOf([traces, has])}
    UNION ALL
    SELECT trace_id, span_id, start_us FROM text_uses
    WHERE ${traces} AND span_id != '' AND digest IN (SELECT digest FROM texts WHERE ${allOf([days, ofTraces, has])})`;
}

function withHits(traces: readonly Ranked[], found: readonly Match[]): Ranked[] {
  const latestFirst = found.toSorted((a, b) => b.start_us - a.start_us || (a.span_id < b.span_id ? 1 : -1));
  const hits = new Map(latestFirst.map(({ trace_id, span_id }) => [trace_id, span_id]));
  return traces.map((trace) => ({ ...trace, hit: hits.get(trace.trace_id) })).filter(({ hit }) => hit !== undefined);
}

/**
 * The first `limit` traces that have one of the `phrases`. Common text is soonest found by trying the list's first traces, and rare
 * text from the index. Only text that is neither, or is common far down the list, has all its places read.
 */
export async function search(
  house: ClickHouse,
  phrases: readonly string[],
  ranking: Ranking,
  limit: number,
): Promise<Ranked[]> {
  if (phrases.length === 0) return [];
  async function having(traces: readonly Ranked[]): Promise<Ranked[]> {
    if (traces.length === 0) return [];
    const earliest = sql`SELECT * FROM (${matches(phrases, traces)}) ORDER BY start_us, span_id LIMIT 1 BY trace_id`;
    return withHits(traces, await house.rows(earliest));
  }
  async function amongFirst(count: number): Promise<Ranked[] | undefined> {
    const tried = await ranking(count);
    const found = await having(tried);
    if (found.length >= limit || tried.length < count) return found.slice(0, limit);
    const likelyEnough = Math.ceil((2 * count * limit) / found.length);
    return likelyEnough <= MAX_LISTED ? amongFirst(likelyEnough) : undefined;
  }
  async function fromIndex(): Promise<Ranked[] | undefined> {
    const found = await house.rows<Match>(sql`SELECT * FROM (${matches(phrases)}) LIMIT ${whole(MAX_LISTED)}`);
    if (found.length === MAX_LISTED) return undefined;
    if (found.length === 0) return [];
    return withHits(await ranking(limit, sql`trace_id IN ${ids(found.map(({ trace_id }) => trace_id))}`), found);
  }
  return (
    (await amongFirst(limit * TRIED_PER_WANTED)) ??
    (await fromIndex()) ??
    (await amongFirst(MAX_LISTED)) ??
    having(await ranking(limit, sql`trace_id IN (SELECT trace_id FROM (${matches(phrases)}))`))
  );
}
