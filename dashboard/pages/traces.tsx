import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { TracePage, TraceSummary } from "../../collector/api-types.ts";
import { tracePath } from "../../collector/dashboard-paths.ts";
import { NoRunsYet } from "../components/command.tsx";
import { Time } from "../components/figures.tsx";
import { AgentFilter, Search, SegmentFilter, SelectFilter, TextFilter } from "../components/filters.tsx";
import { Empty, Loaded, NoMatch, PageHeader } from "../components/page.tsx";
import { periodOf, RangePicker } from "../components/range.tsx";
import {
  Clipped,
  type Column,
  Meter,
  OUTCOME_COLUMN,
  Pager,
  RowLink,
  Table,
  USAGE_COLUMNS,
} from "../components/table.tsx";
import { request } from "../data/api.ts";
import { useLoad } from "../data/use-query.ts";
import { count, duration, plural } from "../format.ts";
import { here, type Params, useParams, withParams } from "../router.ts";

const PAGE_SIZE = 50;
/** A few seconds of searching, after which the user decides whether to go on. */
const MAX_REQUESTS = 50;

const TEXT_FILTERS = {
  user: "User",
  tenant: "Tenant",
  tool: "Tool",
  model: "Model",
  service: "Service",
  version: "Version",
  session: "Session",
  run: "Run id",
  feedback_name: "Feedback named",
};
const NUMBER_FILTERS = { min_ms: "At least, in ms", min_usd: "At least, in $" };
const PARAMS = [
  ...Object.keys({ ...TEXT_FILTERS, ...NUMBER_FILTERS }),
  ...[
    "q",
    "has",
    "feedback",
    "max_score",
    "agent",
    "range",
    "from",
    "to",
    "sort",
    "cursor",
    "all",
    "select",
    "session_id",
  ],
];
const FEEDBACK = [
  ["down", "Thumbs-down"],
  ["up", "Thumbs-up"],
  ["any", "With feedback"],
] as const;
const OUTCOMES = [
  ["", "All"],
  ["vetoes", "Vetoed"],
  ["errors", "Errors"],
  ["findings", "Findings"],
] as const;

/** The collector answers a search with what it found in a few milliseconds, so one page may take many requests. */
async function findPage(filters: Params, signal: AbortSignal): Promise<TracePage> {
  const traces: TraceSummary[] = [];
  let cursor = filters.cursor;
  for (let requests = 1; ; requests++) {
    const query = { ...filters, ...periodOf(filters), range: null, cursor, limit: PAGE_SIZE - traces.length };
    const { traces: found, next } = await request<TracePage>(withParams("/api/traces", query), { signal });
    traces.push(...found);
    if (next === null || traces.length >= PAGE_SIZE || requests === MAX_REQUESTS) return { traces, next };
    cursor = next;
  }
}

function columnsFor(traces: TraceSummary[], q: Params[string]): Column<TraceSummary>[] {
  const longest = Math.max(1, ...traces.map(({ start_ms, end_ms }) => end_ms - start_ms));
  return [
    {
      title: "Run",
      kind: "main",
      cell: ({ trace_id, name, models, tools, hit }) => (
        <RowLink
          href={withParams(tracePath(trace_id, hit), { q: hit && q })}
          name={name}
          detail={[trace_id.slice(0, 8), models.join(", "), tools.join(", ")].filter(Boolean).join("  ·  ")}
        />
      ),
    },
    {
      title: "Agent",
      kind: "minor",
      cell: ({ agent, user, tenant }) => (
        <>
          <Clipped text={agent} />
          {(user ?? tenant) && (
            <small>
              <Clipped text={[user, tenant].filter(Boolean).join(" in ")} />
            </small>
          )}
        </>
      ),
    },
    OUTCOME_COLUMN,
    { title: "Spans", kind: "number minor", cell: ({ spans }) => count(spans) },
    ...USAGE_COLUMNS,
    {
      title: "Duration",
      kind: "number",
      sort: "duration",
      cell: ({ start_ms, end_ms }) => (
        <>
          {duration(end_ms - start_ms)}
          <Meter share={(end_ms - start_ms) / longest} />
        </>
      ),
    },
    { title: "Started", kind: "number", sort: "time", cell: ({ start_ms }) => <Time ms={start_ms} /> },
  ];
}

export function TraceList({ filters, empty }: { filters: Params; empty: VNode }): VNode {
  const query = useLoad(JSON.stringify(filters), ["traces", "findings"], (signal) => findPage(filters, signal));
  return (
    <Loaded query={query}>
      {({ traces, next }) => {
        if (traces.length === 0 && next === null) return empty;
        if (traces.length === 0)
          return (
            <Empty icon="retrieval" title="No match among the runs searched so far">
              <a class="button" href={here({ cursor: next })}>
                Search older runs
              </a>
            </Empty>
          );
        return (
          <div class="card">
            <Table
              columns={columnsFor(traces, filters.q)}
              rows={traces}
              keyOf={({ trace_id }) => trace_id}
              usual="time"
              paged
            />
            <Pager next={next} summary={plural(traces.length, "run")} />
          </div>
        );
      }}
    </Loaded>
  );
}

export function TracesPage(): VNode {
  const params = useParams();
  const inUse = Object.keys({ ...TEXT_FILTERS, ...NUMBER_FILTERS }).filter((param) => params[param]).length;
  const [open, setOpen] = useState(inUse > 0);
  // An address may have come with parameters that the collector would refuse.
  const filters = Object.fromEntries(Object.entries(params).filter(([name]) => PARAMS.includes(name)));
  const filtered = Object.keys(filters).some((name) => name !== "sort");
  return (
    <>
      <PageHeader title="Traces">
        <RangePicker usual="All" />
      </PageHeader>
      <div class="toolbar">
        <Search label="Search prompts, arguments, results and ids" />
        <SegmentFilter param="has" label="Outcome" options={OUTCOMES} />
        <AgentFilter />
        <SelectFilter param="feedback" label="Feedback" options={FEEDBACK} />
        <button type="button" class="button" aria-expanded={open} onClick={() => setOpen(!open)}>
          More filters {inUse > 0 && <span class="count">{inUse}</span>}
        </button>
        {filtered && <a href="/traces">Clear</a>}
      </div>
      {open && (
        <div class="filter-grid">
          {Object.entries(TEXT_FILTERS).map(([param, label]) => (
            <LabelledFilter key={param} param={param} label={label} />
          ))}
          {Object.entries(NUMBER_FILTERS).map(([param, label]) => (
            <LabelledFilter key={param} param={param} label={label} type="number" />
          ))}
        </div>
      )}
      <TraceList filters={filters} empty={filtered ? <NoMatch what="runs" clear="/traces" /> : <NoRunsYet />} />
    </>
  );
}

function LabelledFilter(props: Parameters<typeof TextFilter>[0]): VNode {
  return (
    <div class="field">
      <span aria-hidden="true">{props.label}</span>
      <TextFilter {...props} />
    </div>
  );
}
