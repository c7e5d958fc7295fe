import type { VNode } from "preact";
import type { FindingPage, RuleSummary } from "../../collector/api-types.ts";
import { DownloadButton } from "../components/download-button.tsx";
import { AgentFilter, optionsOf, SegmentFilter, SelectFilter } from "../components/filters.tsx";
import { Empty, Loaded, NoMatch, PageHeader, Snippet } from "../components/page.tsx";
import { periodOf, RangePicker } from "../components/range.tsx";
import { request } from "../data/api.ts";
import { useLoad, useQuery } from "../data/use-query.ts";
import { here, type Params, useParams, withParams } from "../router.ts";
import { FindingTable, SOURCES } from "./finding-table.tsx";

const STATUSES = [
  ["", "Open"],
  ["resolved", "Resolved"],
  ["all", "All"],
] as const;
const AND_ABOVE = "-and-above";
const SEVERITIES = [
  [`high${AND_ABOVE}`, "high and above"],
  [`medium${AND_ABOVE}`, "medium and above"],
  ...optionsOf(["critical", "high", "medium", "low"]),
] as const;

function filterOf(params: Record<string, string | undefined>): Params {
  const { status = "open", severity = "", category, rule, source, agent, sort } = params;
  const level = severity.endsWith(AND_ABOVE) ? { min_severity: severity.replace(AND_ABOVE, "") } : { severity };
  return {
    category,
    rule,
    source,
    agent,
    sort,
    ...level,
    ...periodOf(params),
    status: status === "all" ? null : status,
  };
}

function NoFindings(): VNode {
  return (
    <Empty icon="findings" title="No open findings">
      <p>
        Guards and the collector's <a href="/rules">rules</a> report prompt injection, leaked secrets and dangerous
        calls here. The collector can check only content that is captured.
      </p>
      <Snippet text="export OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true" />
    </Empty>
  );
}

export function FindingsPage(): VNode {
  const params = useParams();
  const query = useLoad(here({}), ["findings"], async (signal) => {
    const [view, path] = [here({}), withParams("/api/findings", { ...filterOf(params), cursor: params.cursor })];
    return { view, page: await request<FindingPage>(path, { signal }) };
  });
  const rules = useQuery<{ rules: RuleSummary[] }>("/api/rules").data?.rules ?? [];
  // Guards report findings that are no rule of the collector's.
  const kinds = [
    ...rules.map(({ name, category }) => ({ rule: name, category })),
    ...(query.data?.page.findings ?? []),
  ];
  return (
    <>
      <PageHeader title="Findings">
        <RangePicker usual="All" />
        <DownloadButton
          path={withParams("/api/findings.csv", filterOf(params))}
          name="belay-findings.csv"
          label="Export CSV"
        />
      </PageHeader>
      <div class="toolbar">
        <SegmentFilter param="status" label="Status" options={STATUSES} />
        <SelectFilter param="severity" label="Severity" options={SEVERITIES} />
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
        {({ view, page }) => (
          <FindingTable
            key={view}
            page={page}
            showsAll={params.status === "all"}
            empty={Object.keys(params).length > 0 ? <NoMatch what="findings" clear="/findings" /> : <NoFindings />}
          />
        )}
      </Loaded>
    </>
  );
}
