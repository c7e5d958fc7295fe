import type { VNode } from "preact";
import type { AgentDiff, Diff, DiffChange, DiffFigures, DiffStatus } from "../../collector/api-types.ts";
import { tracePath } from "../../collector/dashboard-paths.ts";
import { meanRows } from "../../collector/feedback/scores.ts";
import { Badge, type Tone } from "../components/badges.tsx";
import { Card, Loaded } from "../components/page.tsx";
import { type Column, Table } from "../components/table.tsx";
import { Text } from "../components/text.tsx";
import { useQuery } from "../data/use-query.ts";
import { compact, cost, count, duration, NONE, plural, words } from "../format.ts";
import { withParams } from "../router.ts";

const TONES: Record<DiffStatus, Tone> = { clear: "good", review: "warning", high_risk: "veto" };
/** So many runs a side are read in a moment. They are shown while the rest are read. */
const FIRST_RUNS = 200;

interface Comparison {
  readonly name: string;
  readonly baseline: string;
  readonly candidate: string;
}

const perRun = (total: number, { runs }: DiffFigures): string => count(Number((total / runs).toPrecision(3)));

const MEASURES: Record<string, (side: DiffFigures) => string> = {
  Cost: ({ cost_usd, tokens, unpriced }) => cost({ cost_usd, unpriced, input_tokens: tokens, output_tokens: 0 }),
  Tokens: ({ tokens }) => compact(Math.round(tokens)),
  Errors: (side) => perRun(side.errors, side),
  Vetoes: (side) => perRun(side.vetoes, side),
  "Median latency": ({ p50_ms }) => duration(p50_ms),
  "p95 latency": ({ p95_ms }) => duration(p95_ms),
};

const COMPARISON_COLUMNS: Column<Comparison>[] = [
  { title: "For one run", kind: "main", cell: ({ name }) => <Text of={name} /> },
  { title: "Baseline", kind: "number", cell: ({ baseline }) => baseline },
  { title: "Candidate", kind: "number", cell: ({ candidate }) => candidate },
];

const CHANGE_COLUMNS: Column<DiffChange>[] = [
  {
    title: "Risk",
    sort: "risk",
    value: ({ status }) => Object.keys(TONES).indexOf(status),
    cell: ({ status }) => <Badge tone={TONES[status]}>{words(status)}</Badge>,
  },
  {
    title: "Kind",
    kind: "minor",
    sort: "kind",
    value: ({ kind }) => kind,
    cell: ({ kind, change }) => (
      <span class="muted">
        {kind} {change}
      </span>
    ),
  },
  {
    title: "Change",
    kind: "main",
    sort: "change",
    value: ({ description }) => description,
    cell: ({ description }) => (
      <span class="wrapped">
        <Text of={description} />
      </span>
    ),
  },
  {
    title: "Example",
    kind: "number",
    cell: ({ trace_id, span_id }) => trace_id && <a href={tracePath(trace_id, span_id)}>{trace_id.slice(0, 8)}</a>,
  },
];

function AgentFigures({ agent, baseline, candidate, tools }: AgentDiff): VNode {
  const compared = (name: string, read: (side: DiffFigures) => string): Comparison => ({
    name,
    baseline: baseline.runs > 0 ? read(baseline) : NONE,
    candidate: read(candidate),
  });
  const rows = [
    ...Object.entries(MEASURES).map(([name, read]) => compared(name, read)),
    ...meanRows(baseline.feedback, candidate.feedback).map(({ name, means: [before = NONE, after = NONE] }) => ({
      name: `Mean score of ${name}`,
      baseline: before,
      candidate: after,
    })),
    ...tools.map((tool) =>
      compared(`Calls of ${tool.name}`, (side) => perRun(side === baseline ? tool.baseline : tool.candidate, side)),
    ),
  ];
  const sizes = (
    <span class="muted">
      {plural(baseline.runs, "run")} before, {count(candidate.runs)} after
    </span>
  );
  return (
    <Card title={agent} actions={sizes}>
      <Table columns={COMPARISON_COLUMNS} rows={rows} keyOf={({ name }) => name} />
    </Card>
  );
}

function Verdict({ status, summary, warnings, baseline, candidate }: Diff): VNode {
  return (
    <>
      <p class={`notice ${TONES[status]}`} role="status">
        <b class="capitalised">{words(status)}</b>
        {summary}
      </p>
      <ul class="reasons muted">
        <li>
          Read {plural(baseline.runs, "run")} of <Text of={baseline.selector} />, and {count(candidate.runs)} of{" "}
          <Text of={candidate.selector} />.
        </li>
        {warnings.map((warning) => (
          <li key={warning}>{warning}</li>
        ))}
      </ul>
    </>
  );
}

function Details({ changes, agents }: Diff): VNode {
  return (
    <>
      {changes.length > 0 && (
        <Card title="Changes">
          <Table columns={CHANGE_COLUMNS} rows={changes} keyOf={({ description }) => description} usual="risk" />
        </Card>
      )}
      <div class="halves">
        {agents.map((agent) => (
          <AgentFigures key={agent.agent} {...agent} />
        ))}
      </div>
    </>
  );
}

function Whole({ path, first }: { path: string; first: Diff }): VNode {
  const { data, error } = useQuery<Diff>(path);
  if (data ?? error) return <Compared {...(data ?? first)} />;
  return (
    <>
      <p class="notice neutral" role="status">
        <b>Reading older runs…</b>
        What follows is from the newest {FIRST_RUNS} of each side, and may change.
      </p>
      <Details {...first} />
    </>
  );
}

function Compared(diff: Diff): VNode {
  return (
    <>
      <Verdict {...diff} />
      <Details {...diff} />
    </>
  );
}

/** It does not follow new runs, since each comparison may read thousands. */
export function Result({ path, limit }: { path: string; limit: string | undefined }): VNode {
  return (
    <Loaded query={useQuery<Diff>(withParams(path, { limit: limit ?? FIRST_RUNS }))}>
      {(diff) =>
        !limit && (diff.baseline.partial || diff.candidate.partial) ? (
          <Whole path={path} first={diff} />
        ) : (
          <Compared {...diff} />
        )
      }
    </Loaded>
  );
}
