/** Reading the roll-ups. No query here touches a span or a trace. */

import { type AliasedRawBuilder, sql } from "kysely";
import type { Breakdown, Overview, Period, Stats } from "../../api-types.ts";
import { Findings } from "../../control/findings.ts";
import type { Database } from "../../database/database.ts";
import type { Dimension } from "../../database/tables.ts";
import { addFigures, entryOf, FIGURE_NAMES, type Figures, noFigures, totalsOf } from "../figures.ts";
import type { PeriodQuery } from "../trace-store.ts";
import { ALL_AGENTS, binStart, GRAINS, MINUTE_MS, MINUTES_READ_MS } from "./rollups.ts";

/** The lengths that a chart's bucket may have, in minutes. None makes it read a whole day by the minute. */
const STEPS = [1, 5, 60, 180, 360, 1440, 7 * 1440, 30 * 1440, 365 * 1440];
const MAX_POINTS = 100;
const MAX_BREAKDOWN_ROWS = 20;
const MAX_AGENTS_COMPARED = 200;

const SUMS = FIGURE_NAMES.map((name) => sql<number>`coalesce(sum(${sql.ref(name)}), 0)`.as(name)) as AliasedRawBuilder<
  number,
  keyof Figures
>[];

/** Runs and their total time, by bin. */
type Histogram = Map<number, Figures>;

function percentile(histogram: Histogram | undefined, share: number): number | null {
  const bins = [...(histogram ?? [])].filter(([, { runs }]) => runs > 0).sort(([a], [b]) => a - b);
  let rank = share * bins.reduce((sum, [, { runs }]) => sum + runs, 0);
  for (const [bin, { runs, micros }] of bins) {
    rank -= runs;
    if (rank > 0) continue;
    // It leans towards the bin beside it, or a chart would jump between two bins' means.
    const [mean, lean] = [micros / runs, 0.5 + rank / runs];
    const beside = histogram?.get(bin + Math.sign(lean));
    const leant = beside?.runs && runs > 1 ? mean + Math.abs(lean) * (beside.micros / beside.runs - mean) : mean;
    return Math.min(Math.max(leant, binStart(bin)), binStart(bin + 1)) / 1000;
  }
  return null;
}

function periodOf(figures: Figures, histogram: Histogram | undefined): Period {
  const [p50_ms, p95_ms] = [percentile(histogram, 0.5), percentile(histogram, 0.95)];
  return { runs: figures.runs, ...totalsOf(figures), p50_ms, p95_ms };
}

function breakdownOf(rows: (Figures & { name: string })[], count: "runs" | "spans"): Breakdown[] {
  return rows
    .filter((row) => row[count] > 0)
    .sort((a, b) => b.nano_usd - a.nano_usd || b[count] - a[count] || (a.name < b.name ? -1 : 1))
    .slice(0, MAX_BREAKDOWN_ROWS)
    .map((row) => ({ name: row.name, calls: row[count], mean_ms: row.micros / row[count] / 1000, ...totalsOf(row) }));
}

export async function statsOf(db: Database): Promise<Stats> {
  const days = db.selectFrom("rollups").where("grain", "=", GRAINS.day).where("agent", "=", ALL_AGENTS);
  const sums = await days.where("dimension", "=", "total").select(SUMS).executeTakeFirstOrThrow();
  return { traces: sums.runs, ...totalsOf(sums) };
}

/** A run counts, with all its spans, in the bucket in which it started. */
export async function overviewOf(db: Database, { from, to, agent }: PeriodQuery): Promise<Overview> {
  const finest = from >= Date.now() - MINUTES_READ_MS ? GRAINS.minute : GRAINS.hour;
  const step =
    STEPS.find((minutes) => minutes >= finest && (to - from) / (minutes * MINUTE_MS) <= MAX_POINTS) ??
    Math.max(...STEPS);
  const grain = Object.values(GRAINS).findLast((minutes) => minutes <= step) as number;
  const bucket_ms = step * MINUTE_MS;
  const [first, end] = [Math.floor(from / bucket_ms), Math.ceil(to / bucket_ms)];
  const width = step / grain;
  const period = db
    .selectFrom("rollups")
    .where("grain", "=", grain)
    .where("bucket", ">=", first * width)
    .where("bucket", "<", end * width);
  const scoped = period.where("agent", "=", agent ?? ALL_AGENTS);
  const byName = (dimension: Dimension) =>
    scoped.where("dimension", "=", dimension).groupBy("name").select("name").select(SUMS).execute();
  const point = sql<number>`bucket / ${sql.lit(width)}`;
  const byPoint = (dimension: Dimension) =>
    scoped
      .where("dimension", "=", dimension)
      .groupBy([point, "name"])
      .select([point.as("point"), "name"]);
  const active = db.selectFrom("agents").select("name").orderBy("end_ms", "desc").limit(MAX_AGENTS_COMPARED);

  const points = new Map((await byPoint("total").select(SUMS).execute()).map((row) => [row.point, row]));
  const latencies = new Map<number, Histogram>();
  const allLatencies: Histogram = new Map();
  const timings = SUMS.filter(({ alias }) => alias === "runs" || alias === "micros");
  for (const { point, name, runs, micros } of await byPoint("latency").select(timings).execute()) {
    for (const histogram of [allLatencies, entryOf(latencies, point, () => new Map())]) {
      const bin = entryOf(histogram, Number(name), noFigures);
      bin.runs += runs;
      bin.micros += micros;
    }
  }
  const agents = await period
    .where("agent", "in", agent === undefined ? active : [agent])
    .where("dimension", "=", "total")
    .groupBy("agent")
    .select(["agent as name", ...SUMS])
    .execute();
  const open_findings = { low: 0, medium: 0, high: 0, critical: 0 };
  for (const { severity, unresolved } of await new Findings(db).counts()) open_findings[severity] += unresolved;

  return {
    from_ms: first * bucket_ms,
    to_ms: end * bucket_ms,
    bucket_ms,
    totals: periodOf(
      [...points.values()].reduce((sum: Figures, row) => addFigures(sum, row), noFigures()),
      allLatencies,
    ),
    series: Array.from({ length: end - first }, (_, offset) => ({
      start_ms: (first + offset) * bucket_ms,
      ...periodOf(points.get(first + offset) ?? noFigures(), latencies.get(first + offset)),
    })),
    models: breakdownOf(await byName("model"), "spans"),
    tools: breakdownOf(await byName("tool"), "spans"),
    agents: breakdownOf(agents, "runs"),
    open_findings,
  };
}
