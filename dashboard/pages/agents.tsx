import type { VNode } from "preact";
import type { Agent } from "../../collector/api-types.ts";
import { fold, foldQuery } from "../../collector/texts/fold.ts";
import { NoRunsYet } from "../components/command.tsx";
import { Time } from "../components/figures.tsx";
import { Search } from "../components/filters.tsx";
import { Loaded, NoMatch, PageHeader } from "../components/page.tsx";
import { type Column, OUTCOME_COLUMN, RowLink, Table, USAGE_COLUMNS } from "../components/table.tsx";
import { useQuery } from "../data/use-query.ts";
import { count } from "../format.ts";
import { useParams, withParams } from "../router.ts";

const COLUMNS: Column<Agent>[] = [
  {
    title: "Agent",
    kind: "main",
    sort: "name",
    value: ({ name }) => name,
    cell: ({ name, framework }) => (
      <RowLink href={withParams("/", { agent: name })} name={name} detail={framework ?? undefined} />
    ),
  },
  OUTCOME_COLUMN,
  {
    title: "Runs",
    kind: "number",
    sort: "runs",
    value: ({ runs }) => runs,
    cell: ({ name, runs }) => <a href={withParams("/traces", { agent: name })}>{count(runs)}</a>,
  },
  {
    title: "Sessions",
    kind: "number minor",
    sort: "sessions",
    value: ({ session_count }) => session_count,
    cell: ({ name, session_count }) => <a href={withParams("/sessions", { agent: name })}>{count(session_count)}</a>,
  },
  ...USAGE_COLUMNS,
  {
    title: "Last active",
    kind: "number",
    sort: "time",
    value: ({ end_ms }) => end_ms,
    cell: ({ end_ms }) => <Time ms={end_ms} />,
  },
];

export function AgentsPage(): VNode {
  const { q = "", sort = "" } = useParams();
  // The collector lists a thousand at most, so it must choose them by the order that is asked for.
  const path = withParams("/api/agents", { sort: ["cost", "tokens", "runs"].includes(sort) ? sort : null });
  return (
    <>
      <PageHeader title="Agents">
        <Search label="Find an agent" />
      </PageHeader>
      <Loaded query={useQuery<{ agents: Agent[] }>(path, "traces", "findings")}>
        {({ agents }) => {
          const shown = agents.filter(({ name }) => fold(name).includes(foldQuery(q)));
          if (agents.length === 0) return <NoRunsYet />;
          if (shown.length === 0) return <NoMatch what="agents" clear="/agents" />;
          return (
            <div class="card">
              <Table columns={COLUMNS} rows={shown} keyOf={({ id }) => id} usual="time" />
            </div>
          );
        }}
      </Loaded>
    </>
  );
}
