/** The overview and the totals of a period, from the sums that a back end reads. */
import type { Breakdown, Overview, Period, Severity, TotalsPage } from "../api-types.ts";
import type { Findings } from "../control/findings.ts";
import { addFigures, entryOf, type Figures, noFigures, totalsOf } from "./figures.ts";
import type { PeriodQuery, TotalsQuery } from "./trace-store.ts";

export const MINUTE_MS = 60_000;
/** Only the last day is charted by the minute. */
export const MINUTES_READ_MS = 25 * 60 * MINUTE_MS;
/** Each bin of the latency histogram is about 19% wider than the last. */
export const BINS_PER_DOUBLING = 4;
/** The lengths that a chart's bucket may have, in minutes. None makes it read a whole day by the minute. */
const STEPS = [1, 5, 60, 180, 360, 1440, 7 * 1440, 30 * 1440, 365 * 1440];
const MAX_POINTS = 100;
const OVERVIEW_ROWS = 20;

export const binOf = (micros: number): number => Math.floor(Math.log2(micros + 1) * BINS_PER_DOUBLING);
/** The least time in a bin, in microseconds. */
const binStart = (bin: number): number => 2 ** (bin / BINS_PER_DOUBLING) - 1;

/** A period widened to whole buckets. */
export type Buckets = Pick<Overview, "from_ms" | "to_ms" | "bucket_ms">;

export interface GroupSums extends Figures {
  name: string;
  tenant?: string | null;
  /** How many groups there are, with those past the limit. */
  group_count: number;
}

export type PointSums = Figures & { point: number };
export type BinSums = Pick<PointSums, "point" | "runs" | "micros"> & { bin: number };

/** A back end's sums over runs. A `point` is a bucket's start divided by its length. */
export interface PeriodSums {
  /** A point may have several rows, which add up. */
  byPoint(buckets: Buckets, agent?: string): Promise<{ totals: PointSums[]; latencies: BinSums[] }>;
  /** The first `limit` groups by `sort`. Ties go to the one with more calls, and then by name. */
  byGroup(buckets: Buckets, query: TotalsQuery): Promise<GroupSums[]>;
}

/** The figure that counts a group's calls. */
export const callsOf = (by: TotalsQuery["by"]): "spans" | "runs" =>
  by === "model" || by === "tool" ? "spans" : "runs";

function bucketsOf({ from, to }: PeriodQuery): Buckets {
  const finest = from >= Date.now() - MINUTES_READ_MS ? 1 : 60;
  const fits = (minutes: number): boolean => minutes >= finest && (to - from) / (minutes * MINUTE_MS) <= MAX_POINTS;
  const bucket_ms = (STEPS.find(fits) ?? Math.max(...STEPS)) * MINUTE_MS;
  return { from_ms: Math.floor(from / bucket_ms) * bucket_ms, to_ms: Math.ceil(to / bucket_ms) * bucket_ms, bucket_ms };
}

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

async function groupsOf(sums: PeriodSums, buckets: Buckets, query: TotalsQuery): Promise<TotalsPage> {
  const groups = await sums.byGroup(buckets, query);
  const rows = groups.map((group): Breakdown => {
    const calls = group[callsOf(query.by)];
    return { name: group.name, tenant: group.tenant, calls, mean_ms: group.micros / calls / 1000, ...totalsOf(group) };
  });
  return { from_ms: buckets.from_ms, to_ms: buckets.to_ms, rows, omitted: (groups[0]?.group_count ?? 0) - rows.length };
}

export function totalsBy(sums: PeriodSums, query: TotalsQuery): Promise<TotalsPage> {
  return groupsOf(sums, bucketsOf(query), query);
}

async function openFindings(findings: Findings): Promise<Record<Severity, number>> {
  const open = { low: 0, medium: 0, high: 0, critical: 0 };
  for (const { severity, unresolved } of await findings.counts()) open[severity] += unresolved;
  return open;
}

export async function overviewOf(sums: PeriodSums, findings: Findings, period: PeriodQuery): Promise<Overview> {
  const buckets = bucketsOf(period);
  const { from_ms, to_ms, bucket_ms } = buckets;
  const costliest = async (by: TotalsQuery["by"]): Promise<Breakdown[]> =>
    (await groupsOf(sums, buckets, { ...period, by, sort: "cost", limit: OVERVIEW_ROWS })).rows;
  const [sumsByPoint, models, tools, agents, open_findings] = await Promise.all([
    sums.byPoint(buckets, period.agent),
    costliest("model"),
    costliest("tool"),
    costliest("agent"),
    openFindings(findings),
  ]);

  const latencies = new Map<number, Histogram>();
  const allLatencies: Histogram = new Map();
  for (const { point, bin, runs, micros } of sumsByPoint.latencies) {
    for (const histogram of [allLatencies, entryOf(latencies, point, () => new Map())]) {
      const figures = entryOf(histogram, bin, noFigures);
      figures.runs += runs;
      figures.micros += micros;
    }
  }
  const points = new Map<number, Figures>();
  for (const row of sumsByPoint.totals) addFigures(entryOf(points, row.point, noFigures), row);
  const series = Array.from({ length: (to_ms - from_ms) / bucket_ms }, (_, offset) => {
    const point = from_ms / bucket_ms + offset;
    return { start_ms: point * bucket_ms, ...periodOf(points.get(point) ?? noFigures(), latencies.get(point)) };
  });
  const whole = sumsByPoint.totals.reduce((sum: Figures, row) => addFigures(sum, row), noFigures());
  return { ...buckets, totals: periodOf(whole, allLatencies), series, models, tools, agents, open_findings };
}
