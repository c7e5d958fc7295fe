import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { FindingPage, RuleSummary, StoredFinding } from "../../collector/api-types.ts";
import { tracePath } from "../../collector/dashboard-paths.ts";
import { Badge, SEVERITY_TONES, SeverityBadge } from "../components/badges.tsx";
import { Time } from "../components/figures.tsx";
import { AgentFilter, optionsOf, SegmentFilter, SelectFilter } from "../components/filters.tsx";
import { Icon } from "../components/icon.tsx";
import { Empty, Loaded, NoMatch, PageHeader, Problem, Snippet } from "../components/page.tsx";
import { periodOf, RangePicker } from "../components/range.tsx";
import { type Column, Pager, RowLink, Table } from "../components/table.tsx";
import { post, request } from "../data/api.ts";
import { may } from "../data/login.ts";
import { useAction } from "../data/use-action.ts";
import { useLoad, useQuery } from "../data/use-query.ts";
import { plural, words } from "../format.ts";
import { here, type Params, useParams, withParams } from "../router.ts";

const SOURCES = { guard: "Guard", collector: "Collector", judge: "Model review" } as const;
const STATUSES = [
  ["", "Open"],
  ["resolved", "Resolved"],
  ["all", "All"],
] as const;

function filterOf(params: Params): Params {
  const { status = "open" } = params;
  return { ...params, ...periodOf(params), range: null, status: status === "all" ? null : status };
}

function FindingTable({ findings, next }: FindingPage): VNode {
  const [ticked, setTicked] = useState<readonly string[]>([]);
  const { error, run } = useAction("findings");
  const all = findings.map(({ id }) => id);
  const chosen = all.filter((id) => ticked.includes(id));
  const resolve = (ids: string[], resolved: boolean): Promise<void> =>
    run(() => post("/api/findings/resolve", { ids, resolved }).then(() => setTicked([])));
  const toggle = (id: string): void =>
    setTicked(chosen.includes(id) ? chosen.filter((other) => other !== id) : [...chosen, id]);
  const everyOne = chosen.length === all.length;
  const columns: Column<StoredFinding>[] = [
    {
      title: "Select",
      header: (
        <input
          type="checkbox"
          aria-label="Select all"
          checked={everyOne}
          onChange={() => setTicked(everyOne ? [] : all)}
        />
      ),
      cell: ({ id, rule }) => (
        <input
          type="checkbox"
          aria-label={`Select ${rule}`}
          checked={chosen.includes(id)}
          onChange={() => toggle(id)}
        />
      ),
    },
    { title: "Severity", cell: ({ severity }) => <SeverityBadge severity={severity} /> },
    {
      title: "Finding",
      kind: "main",
      cell: (row) => (
        <RowLink
          href={tracePath(row.trace_id, row.span_id)}
          name={row.rule}
          detail={`${words(row.category)} in the ${words(row.surface)} of ${row.span_name}`}
        />
      ),
    },
    { title: "Agent", kind: "minor", cell: ({ agent }) => <span class="clipped">{agent}</span> },
    { title: "Found by", kind: "minor", cell: ({ source }) => SOURCES[source] },
    {
      title: "Call",
      kind: "minor",
      cell: ({ stopped }) =>
        stopped ? (
          <Badge tone="veto" icon="veto">
            Vetoed
          </Badge>
        ) : (
          <span class="muted">Not stopped</span>
        ),
    },
    { title: "When", kind: "number minor", cell: ({ time_ms }) => <Time ms={time_ms} /> },
    {
      title: "Action",
      kind: "number",
      cell: ({ id, resolved_ms }) => (
        <button type="button" class="button small" onClick={() => resolve([id], resolved_ms === null)}>
          {resolved_ms === null ? "Resolve" : "Reopen"}
        </button>
      ),
    },
  ];
  return (
    <>
      <Problem message={error} />
      <div class="card">
        <Table columns={may("approver") ? columns : columns.slice(1, -1)} rows={findings} keyOf={({ id }) => id} />
        <Pager next={next} summary={plural(findings.length, "finding")} />
      </div>
      {chosen.length > 0 && (
        <div class="card selection">
          {chosen.length} selected
          <button type="button" class="button primary" onClick={() => resolve(chosen, true)}>
            Resolve selected
          </button>
          <button type="button" class="button" onClick={() => resolve(chosen, false)}>
            Reopen selected
          </button>
        </div>
      )}
    </>
  );
}

export function FindingsPage(): VNode {
  const params = useParams();
  const query = useLoad(here({}), ["findings"], (signal) =>
    request<FindingPage>(withParams("/api/findings", filterOf(params)), { signal }),
  );
  const rules = useQuery<{ rules: RuleSummary[] }>("/api/rules").data?.rules ?? [];
  // Guards report findings that are no rule of the collector's.
  const kinds = [...rules.map(({ name, category }) => ({ rule: name, category })), ...(query.data?.findings ?? [])];
  return (
    <>
      <PageHeader title="Findings">
        <RangePicker usual="All" />
        <a class="button" download href={withParams("/api/findings.csv", { ...filterOf(params), cursor: null })}>
          <Icon name="download" />
          Export CSV
        </a>
      </PageHeader>
      <div class="toolbar">
        <SegmentFilter param="status" label="Status" options={STATUSES} />
        <SelectFilter param="severity" label="Severity" options={optionsOf(Object.keys(SEVERITY_TONES))} />
        <SelectFilter
          param="category"
          label="Category"
          options={optionsOf(kinds.map(({ category }) => category).sort())}
        />
        <SelectFilter param="rule" label="Rule" options={optionsOf(kinds.map(({ rule }) => rule).sort())} />
        <SelectFilter param="source" label="Source" options={Object.entries(SOURCES)} />
        <AgentFilter />
      </div>
      <Loaded query={query}>
        {(page) => {
          if (page.findings.length > 0) return <FindingTable {...page} />;
          if (Object.keys(params).length > 0) return <NoMatch what="findings" clear="/findings" />;
          return (
            <Empty icon="findings" title="No open findings">
              <p>
                Guards and the collector's <a href="/rules">rules</a> report prompt injection, leaked secrets and
                dangerous calls here. The collector can check only content that is captured.
              </p>
              <Snippet text="export OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true" />
            </Empty>
          );
        }}
      </Loaded>
    </>
  );
}
