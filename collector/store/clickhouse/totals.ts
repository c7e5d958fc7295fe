/** Sums over the traces' summaries. */
import type { Spent } from "../../../guards/policy.ts";
import type { Stats } from "../../api-types.ts";
import { FIGURE_NAMES, type Figures, NANOS_PER_USD, totalsOf } from "../figures.ts";
import {
  BINS_PER_DOUBLING,
  type BinSums,
  type Buckets,
  callsOf,
  type PeriodSums,
  type PointSums,
} from "../overview.ts";
import { totalsOrders } from "../paging.ts";
import type { SpentQuery, TotalsQuery } from "../trace-store.ts";
import type { ClickHouse } from "./connection.ts";
import { CALL_FIGURES, hourOf, microsOf } from "./schema.ts";
import { allOf, equal, raw, type Sql, sql, whole } from "./sql.ts";

/** A sum of times could pass 64 bits, since a sender chooses them. */
const sumOf = (name: string, column = name): string =>
  `sum(${name === "micros" ? `toFloat64(${column})` : column}) AS ${name}`;

export const SUMS = raw(FIGURE_NAMES.map((name) => sumOf(name)).join(", "));

/** The hour is for the index. */
export function startedIn(from: number | undefined, to?: number): Sql {
  return allOf([
    from !== undefined && sql`hour >= ${whole(hourOf(from))} AND start_us >= ${whole(microsOf(from))}`,
    to !== undefined && sql`hour <= ${whole(hourOf(to))} AND start_us < ${whole(microsOf(to))}`,
  ]);
}

const runsIn = ({ from_ms, to_ms }: Buckets, agent?: string): Sql =>
  allOf([sql`runs > 0`, startedIn(from_ms, to_ms), equal("agent", agent)]);

const pointOf = ({ bucket_ms }: Buckets): Sql => sql`intDiv(start_us, ${whole(bucket_ms * 1000)}) AS point`;

function groups(buckets: Buckets, { by, agent }: TotalsQuery): Sql {
  const runs = runsIn(buckets, agent);
  if (by === "model" || by === "tool") {
    const sums = raw(CALL_FIGURES.map((name) => sumOf(name, `call_${name}`)).join(", "));
    const calls = raw(["name", ...CALL_FIGURES].map((name) => `${by}s.${name} AS call_${name}`).join(", "));
    return sql`
      SELECT call_name AS name, 0 AS findings, ${sums} FROM traces FINAL ARRAY JOIN ${calls} WHERE ${runs}
      GROUP BY call_name`;
  }
  const [labels, keys] =
    by === "user" ? ["user_id AS name, nullIf(tenant, '') AS tenant", "user_id, tenant"] : [`${by} AS name`, by];
  return sql`SELECT ${raw(labels)}, ${SUMS} FROM traces FINAL WHERE ${runs} GROUP BY ${raw(keys)}`;
}

export function periodSums(house: ClickHouse): PeriodSums {
  return {
    async byPoint(buckets, agent) {
      const rows = await house.rows<PointSums & BinSums>(sql`
        SELECT ${pointOf(buckets)}, toUInt8(log2(micros + 1) * ${whole(BINS_PER_DOUBLING)}) AS bin, ${SUMS}
        FROM traces FINAL WHERE ${runsIn(buckets, agent)} GROUP BY point, bin`);
      return { totals: rows, latencies: rows };
    },
    byGroup(buckets, query) {
      const calls = callsOf(query.by);
      return house.rows(sql`
        SELECT *, count() OVER () AS group_count FROM (${groups(buckets, query)})
        ORDER BY ${raw(`${totalsOrders(calls)[query.sort]} DESC, ${calls} DESC`)}, name LIMIT ${whole(query.limit)}`);
    },
  };
}

export async function statsOf(house: ClickHouse): Promise<Stats> {
  // A trace that is no agent's work counts only among the stored spans.
  const sums = FIGURE_NAMES.map((name) => sumOf(name, name === "spans" ? name : `${name} * runs`));
  const [figures] = (await house.rows(raw(`SELECT ${sums} FROM traces FINAL`))) as [Figures];
  return { traces: figures.runs, ...totalsOf(figures) };
}

function ownedBy({ per, session, user, tenant }: SpentQuery): Sql {
  if (per === "all") return sql`1`;
  const fits = (column: string, id: string | undefined): Sql | false =>
    id !== undefined && sql`${raw(column)} = '' OR ${raw(column)} = ${id}`;
  const ofTenant = sql`tenant = ${tenant ?? ""}`;
  const ofOwner = { session: sql`0`, user: user ? sql`user_id = ${user} AND ${ofTenant}` : sql`0`, tenant: ofTenant };
  const ofSession = session
    ? allOf([equal("session", session), fits("user_id", user), fits("tenant", tenant)])
    : sql`0`;
  return sql`(${ofOwner[per]}) OR (${ofSession})`;
}

export async function spentBy(house: ClickHouse, query: SpentQuery): Promise<Spent> {
  const { traceId, per, since } = query;
  await house.catchUp("traces");
  const [spent] = (await house.rows(sql`
    SELECT sum(nano_usd) AS usd, sum(input_tokens + output_tokens) AS tokens, toBool(sum(unpriced) > 0) AS unpriced,
      sum(arraySum((calls, output) -> calls * (output > 0), models.spans, models.output_tokens)) AS steps
    FROM traces FINAL WHERE trace_id = ${traceId} OR (${allOf([ownedBy(query), startedIn(since)])})`)) as [Spent];
  return {
    ...spent,
    usd: spent.usd / NANOS_PER_USD,
    steps: per === "session" && since === undefined ? spent.steps : 0,
  };
}
