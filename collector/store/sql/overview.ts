/** Sums over a period. They come from the roll-ups, except by user and tenant, of which there can be millions. */
import { type AliasedRawBuilder, sql } from "kysely";
import type { Stats } from "../../api-types.ts";
import type { Database } from "../../database/database.ts";
import type { Dimension } from "../../database/tables.ts";
import { FIGURE_NAMES, type Figures, totalsOf } from "../figures.ts";
import { type Buckets, callsOf, type GroupSums, MINUTE_MS, type PeriodSums } from "../overview.ts";
import { totalsOrders } from "../paging.ts";
import type { TotalsQuery } from "../trace-store.ts";
import { ALL_AGENTS, GRAINS } from "./rollups.ts";

const SUMS = FIGURE_NAMES.map((name) => sql<number>`coalesce(sum(${sql.ref(name)}), 0)`.as(name)) as AliasedRawBuilder<
  number,
  keyof Figures
>[];

export async function statsOf(db: Database): Promise<Stats> {
  const days = db.selectFrom("rollups").where("grain", "=", GRAINS.day).where("agent", "=", ALL_AGENTS);
  const sums = await days.where("dimension", "=", "total").select(SUMS).executeTakeFirstOrThrow();
  return { traces: sums.runs, ...totalsOf(sums) };
}

const grainOf = ({ bucket_ms }: Buckets): number =>
  Object.values(GRAINS).findLast((minutes) => minutes * MINUTE_MS <= bucket_ms) as number;

function rollupsIn(db: Database, buckets: Buckets, dimension: Dimension) {
  const grain = grainOf(buckets);
  return db
    .selectFrom("rollups")
    .where("grain", "=", grain)
    .where("dimension", "=", dimension)
    .where("bucket", ">=", buckets.from_ms / (grain * MINUTE_MS))
    .where("bucket", "<", buckets.to_ms / (grain * MINUTE_MS));
}

function byPoint(db: Database, buckets: Buckets, dimension: Dimension, agent = ALL_AGENTS) {
  const point = sql<number>`bucket / ${sql.lit(buckets.bucket_ms / (grainOf(buckets) * MINUTE_MS))}`;
  const rollups = rollupsIn(db, buckets, dimension).where("agent", "=", agent);
  return rollups.groupBy([point, "name"]).select([point.as("point"), "name"]);
}

function groups(db: Database, buckets: Buckets, { by, agent }: TotalsQuery) {
  if (by === "model" || by === "tool") {
    const rollups = rollupsIn(db, buckets, by).where("agent", "=", agent ?? ALL_AGENTS);
    return rollups.groupBy("name").select(["name", ...SUMS]);
  }
  if (by === "agent") {
    const agents = agent === undefined ? db.selectFrom("agents").select("name") : [agent];
    const rollups = rollupsIn(db, buckets, "total").where("agent", "in", agents);
    return rollups.groupBy("agent").select(["agent as name", ...SUMS]);
  }
  let runs = db.selectFrom("traces").where("runs", ">", sql.lit(0));
  runs = runs.where("start_ms", ">=", buckets.from_ms).where("start_ms", "<", buckets.to_ms);
  if (agent !== undefined) runs = runs.where("agent", "=", agent);
  if (by === "tenant") return runs.groupBy("tenant").select([sql`coalesce(tenant, '')`.as("name"), ...SUMS]);
  return runs.groupBy(["user_id", "tenant"]).select([sql`coalesce(user_id, '')`.as("name"), "tenant", ...SUMS]);
}

export function periodSums(db: Database): PeriodSums {
  return {
    async byPoint(buckets, agent) {
      const totals = await byPoint(db, buckets, "total", agent).select(SUMS).execute();
      const timings = SUMS.filter(({ alias }) => alias === "runs" || alias === "micros");
      const rows = await byPoint(db, buckets, "latency", agent).select(timings).execute();
      return { totals, latencies: rows.map((row) => ({ ...row, bin: Number(row.name) })) };
    },
    byGroup(buckets, query) {
      const calls = callsOf(query.by);
      const order = `${totalsOrders(calls)[query.sort]} desc, ${calls} desc, name`;
      return db
        .selectFrom(sql<GroupSums>`${groups(db, buckets, query)}`.as("sums"))
        .selectAll()
        .select(sql<number>`count(*) over ()`.as("group_count"))
        .where(calls, ">", 0)
        .orderBy(sql.raw(order))
        .limit(query.limit)
        .execute();
    },
  };
}
