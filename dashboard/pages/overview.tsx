import type { VNode } from "preact";
import type { Overview, Severity, Stats } from "../../collector/api-types.ts";
import { Badge, SEVERITY_TONES } from "../components/badges.tsx";
import { BreakdownCard } from "../components/breakdown.tsx";
import { type Bucket, Chart, type ChartSpec } from "../components/chart.tsx";
import { NoRunsYet } from "../components/command.tsx";
import { Cost } from "../components/figures.tsx";
import { AgentFilter } from "../components/filters.tsx";
import { Empty, Loaded, PageHeader } from "../components/page.tsx";
import { periodOf, RangePicker, USUAL_RANGE } from "../components/range.tsx";
import { request } from "../data/api.ts";
import { useLoad, useQuery } from "../data/use-query.ts";
import { compact, cost, count, dayAndTime, dollars, duration, plural, tokensOf } from "../format.ts";
import { navigate, useParams, withParams } from "../router.ts";

const TOP_ROWS = 8;

function chartsOf({ totals, bucket_ms }: Overview, agent: string | undefined): ChartSpec[] {
  const opener =
    (has?: string) =>
    ({ start_ms }: Bucket) =>
      navigate(withParams("/traces", { agent, has, from: start_ms, to: start_ms + bucket_ms }));
  const counted = { shape: "bars", floor: 2, format: compact, open: opener() } as const;
  const percentile = (name: "p50" | "p95", hue: string) => ({
    name,
    hue,
    value: (bucket: Bucket) => bucket[`${name}_ms`],
    describe: (bucket: Bucket) => duration(bucket[`${name}_ms`]),
  });
  return [
    {
      ...counted,
      title: "Runs",
      headline: count(totals.runs),
      note: plural(totals.spans, "span"),
      series: [{ name: "Runs", hue: "info", value: ({ runs }) => runs }],
    },
    {
      ...counted,
      title: "Cost",
      headline: <Cost of={totals} />,
      note: totals.unpriced > 0 ? `${plural(totals.unpriced, "call")} with no price` : undefined,
      floor: 0.0001,
      format: dollars,
      series: [{ name: "Cost", hue: "tool", value: ({ cost_usd }) => cost_usd, describe: cost }],
      isPartial: ({ unpriced }) => unpriced > 0,
    },
    {
      ...counted,
      title: "Tokens",
      headline: compact(tokensOf(totals)),
      note: `${compact(totals.input_tokens)} in, ${compact(totals.output_tokens)} out`,
      series: [
        { name: "Input", hue: "model", value: ({ input_tokens }) => input_tokens },
        { name: "Output", hue: "retrieval", value: ({ output_tokens }) => output_tokens },
      ],
    },
    {
      ...counted,
      title: "Run latency",
      headline: duration(totals.p50_ms),
      note: `median, ${duration(totals.p95_ms)} at p95`,
      shape: "lines",
      format: duration,
      series: [percentile("p50", "info"), percentile("p95", "retrieval")],
    },
    {
      ...counted,
      title: "Errors",
      headline: count(totals.errors),
      note: "failed spans",
      series: [{ name: "Errors", hue: "error", value: ({ errors }) => errors }],
      open: opener("errors"),
    },
    {
      ...counted,
      title: "Vetoes",
      headline: count(totals.vetoes),
      note: "stopped by a guard",
      series: [{ name: "Vetoes", hue: "veto", value: ({ vetoes }) => vetoes }],
      open: opener("vetoes"),
    },
  ];
}

function OpenFindings({ counts }: { counts: Record<Severity, number> }): VNode | null {
  const severities = (Object.keys(SEVERITY_TONES) as Severity[]).filter((severity) => counts[severity] > 0);
  if (severities.length === 0) return null;
  return (
    <span class="badges open-findings">
      <span class="muted">Open findings</span>
      {severities.map((severity) => (
        <a key={severity} href={withParams("/findings", { severity })}>
          <Badge tone={SEVERITY_TONES[severity]}>
            {count(counts[severity])} {severity}
          </Badge>
        </a>
      ))}
    </span>
  );
}

function Quiet(): VNode {
  return (
    <Loaded query={useQuery<Stats>("/api/stats", "traces")}>
      {({ traces }) =>
        traces === 0 ? (
          <NoRunsYet />
        ) : (
          <Empty icon="overview" title="No runs in this period">
            <p>The store has {plural(traces, "run")} in all.</p>
            <a class="button" href="/traces">
              See all traces
            </a>
          </Empty>
        )
      }
    </Loaded>
  );
}

export function OverviewPage(): VNode {
  const { agent, range = USUAL_RANGE, from, to } = useParams();
  const query = useLoad(JSON.stringify([agent, range, from, to]), ["traces", "findings"], (signal) =>
    request<Overview>(withParams("/api/overview", { agent, ...periodOf({ range, from, to }) }), { signal }),
  );
  return (
    <>
      <PageHeader title="Overview" beside={query.data && <OpenFindings counts={query.data.open_findings} />}>
        <AgentFilter />
        <RangePicker usual={USUAL_RANGE} />
      </PageHeader>
      <Loaded query={query}>
        {(overview) =>
          overview.totals.spans === 0 ? (
            <Quiet />
          ) : (
            <>
              <div class="charts">
                {chartsOf(overview, agent).map((spec) => (
                  <Chart key={spec.title} spec={spec} overview={overview} />
                ))}
              </div>
              {(from || to) && (
                <p class="muted">
                  Totals are kept in buckets, so these cover {dayAndTime(overview.from_ms)} to{" "}
                  {dayAndTime(overview.to_ms)}.
                </p>
              )}
              <BreakdownCard by="agent" limit={TOP_ROWS} wide />
              <div class="halves">
                {(["model", "tool", "user", "tenant"] as const).map((by) => (
                  <BreakdownCard key={by} by={by} limit={TOP_ROWS} />
                ))}
              </div>
            </>
          )
        }
      </Loaded>
    </>
  );
}
