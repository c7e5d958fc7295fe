import type { VNode } from "preact";
import type { Diff, DiffChange, DiffSide, DiffStatus, TracePage } from "../../collector/api-types.ts";
import { tracePath } from "../../collector/dashboard-paths.ts";
import { Badge, type Tone } from "../components/badges.tsx";
import { OperatorCommand } from "../components/command.tsx";
import { onSubmit } from "../components/form.ts";
import { Card, Empty, Loaded, PageHeader } from "../components/page.tsx";
import { type Column, Table } from "../components/table.tsx";
import { useQuery } from "../data/use-query.ts";
import { compact, cost, count, duration, NONE, words } from "../format.ts";
import { here, navigate, type Params, useParams, withParams } from "../router.ts";

const TONES: Record<DiffStatus, Tone> = { clear: "good", review: "warning", high_risk: "veto" };
const SUGGESTIONS = "selectors";

interface Comparison {
  readonly name: string;
  readonly baseline: string;
  readonly candidate: string;
}

const costOf = ({ cost_usd, tokens, unpriced }: DiffSide): string =>
  cost({ cost_usd, unpriced, input_tokens: tokens, output_tokens: 0 });

const MEASURES: Record<string, (side: DiffSide) => string> = {
  Runs: ({ runs }) => count(runs),
  Errors: ({ errors }) => count(errors),
  Vetoes: ({ vetoes }) => count(vetoes),
  "Cost of a run": costOf,
  "Tokens of a run": ({ tokens }) => compact(Math.round(tokens)),
  "Median latency": ({ p50_ms }) => duration(p50_ms),
  "p95 latency": ({ p95_ms }) => duration(p95_ms),
};

const COMPARISON_COLUMNS: Column<Comparison>[] = [
  { title: "Name", kind: "main", cell: ({ name }) => name },
  { title: "Baseline", kind: "number", cell: ({ baseline }) => baseline },
  {
    title: "Candidate",
    kind: "number",
    cell: ({ baseline, candidate }) => (baseline === candidate ? candidate : <b>{candidate}</b>),
  },
];

const CHANGE_COLUMNS: Column<DiffChange>[] = [
  { title: "Risk", cell: ({ status }) => <Badge tone={TONES[status]}>{words(status)}</Badge> },
  {
    title: "Kind",
    kind: "minor",
    cell: ({ kind, change }) => (
      <span class="muted">
        {kind} {change}
      </span>
    ),
  },
  { title: "Change", kind: "main", cell: ({ description }) => <span class="wrapped">{description}</span> },
  {
    title: "Example",
    kind: "number",
    cell: ({ trace_id }) => trace_id && <a href={tracePath(trace_id)}>{trace_id.slice(0, 8)}</a>,
  },
];

function Result({ baseline, candidate, limit }: Params): VNode {
  const calls = (value: number): string => (value === 0 ? NONE : count(value));
  const compared = (title: string, rows: Comparison[]): VNode => (
    <Card title={title}>
      <Table columns={COMPARISON_COLUMNS} rows={rows} keyOf={({ name }) => name} />
    </Card>
  );
  return (
    <Loaded query={useQuery<Diff>(withParams("/api/diff", { baseline, candidate, limit }), "traces")}>
      {(diff) => (
        <>
          <p class={`notice ${TONES[diff.status]}`} role="status">
            <b class="capitalised">{words(diff.status)}</b>
            {diff.summary}
          </p>
          {diff.warnings.length > 0 && (
            <ul class="reasons muted">
              {diff.warnings.map((warning) => (
                <li key={warning}>{warning}</li>
              ))}
            </ul>
          )}
          {diff.changes.length > 0 && (
            <Card title="Changes">
              <Table columns={CHANGE_COLUMNS} rows={diff.changes} keyOf={({ description }) => description} />
            </Card>
          )}
          <div class="halves">
            {compared(
              "Totals",
              Object.entries(MEASURES).map(([name, of]) => ({
                name,
                baseline: of(diff.baseline),
                candidate: of(diff.candidate),
              })),
            )}
            {diff.tools.length > 0 &&
              compared(
                "Tool calls",
                diff.tools.map((tool) => ({
                  name: tool.name,
                  baseline: calls(tool.baseline),
                  candidate: calls(tool.candidate),
                })),
              )}
          </div>
        </>
      )}
    </Loaded>
  );
}

function Suggestions(): VNode {
  const traces = useQuery<TracePage>("/api/traces?limit=500").data?.traces ?? [];
  const selectors = (["version", "agent", "session"] as const).flatMap((key) =>
    traces.flatMap((trace) => (trace[key] ? `${key}=${trace[key]}` : [])),
  );
  return (
    <datalist id={SUGGESTIONS}>
      {[...new Set(selectors)].map((selector) => (
        <option key={selector} value={selector} />
      ))}
    </datalist>
  );
}

export function DiffPage(): VNode {
  const { baseline, candidate, limit } = useParams();
  return (
    <>
      <PageHeader title="Diff" />
      <form
        key={here({})}
        class="card card-body"
        onSubmit={onSubmit((fields) => navigate(withParams("/diff", fields)))}
      >
        <div class="form-row">
          <label class="field grow">
            Baseline
            <input
              name="baseline"
              list={SUGGESTIONS}
              required
              autocomplete="off"
              defaultValue={baseline}
              placeholder="version=1.4.0"
            />
          </label>
          <label class="field grow">
            Candidate
            <input
              name="candidate"
              list={SUGGESTIONS}
              required
              autocomplete="off"
              defaultValue={candidate}
              placeholder="agent=billing,since=2h"
            />
          </label>
          <label class="field">
            Runs a side
            <input name="limit" type="number" min="1" max="10000" defaultValue={limit} placeholder="100" />
          </label>
          <button type="submit" class="button primary">
            Compare
          </button>
        </div>
      </form>
      <Suggestions />
      {baseline && candidate ? (
        <Result baseline={baseline} candidate={candidate} limit={limit} />
      ) : (
        <Empty icon="diff" title="Compare two sets of runs">
          <p>
            See which tools, arguments, findings and costs changed. Name each side by session, trace, run, agent,
            service, version, tool, model, since or until. The same check can fail a build.
          </p>
          <OperatorCommand command="diff version=1.4.0 version=1.5.0 --fail-on high_risk" />
        </Empty>
      )}
    </>
  );
}
