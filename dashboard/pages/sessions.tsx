import type { VNode } from "preact";
import type { Session, SessionPage as Sessions } from "../../collector/api-types.ts";
import { Outcomes } from "../components/badges.tsx";
import { AgentCommands, RUN_AGENT } from "../components/command.tsx";
import { Cost, Facts, Time, Tokens } from "../components/figures.tsx";
import { AgentFilter, TextFilter } from "../components/filters.tsx";
import { Empty, Loaded, NoMatch, PageHeader } from "../components/page.tsx";
import { SubjectActions } from "../components/subject-actions.tsx";
import { Clipped, type Column, OUTCOME_COLUMN, Pager, RowLink, Table, USAGE_COLUMNS } from "../components/table.tsx";
import { useQuery } from "../data/use-query.ts";
import { count, duration, fullTime, plural } from "../format.ts";
import { useParams, withParams } from "../router.ts";
import { SessionConversation } from "../trace/session-conversation.tsx";
import { TraceList } from "./traces.tsx";

const COLUMNS: Column<Session>[] = [
  {
    title: "Session",
    kind: "main",
    cell: ({ id, external_session_id }) => <RowLink href={`/sessions/${id}`} name={external_session_id} />,
  },
  { title: "Agent", kind: "minor", cell: ({ agent }) => <Clipped text={agent} /> },
  OUTCOME_COLUMN,
  { title: "Runs", kind: "number minor", sort: "runs", cell: ({ runs }) => count(runs) },
  ...USAGE_COLUMNS,
  { title: "Length", kind: "number minor", cell: ({ start_ms, end_ms }) => duration(end_ms - start_ms) },
  { title: "Last active", kind: "number", sort: "time", cell: ({ end_ms }) => <Time ms={end_ms} /> },
];

export function SessionsPage(): VNode {
  const { agent, user, tenant, sort, cursor } = useParams();
  return (
    <>
      <PageHeader title="Sessions">
        <TextFilter param="user" label="User" />
        <TextFilter param="tenant" label="Tenant" />
        <AgentFilter />
      </PageHeader>
      <Loaded
        query={useQuery<Sessions>(
          withParams("/api/sessions", { agent, user, tenant, sort, cursor }),
          "traces",
          "findings",
        )}
      >
        {({ sessions, next }) =>
          sessions.length === 0 && (user || tenant) ? (
            <NoMatch what="sessions" clear="/sessions" />
          ) : sessions.length === 0 ? (
            <Empty icon="sessions" title={agent ? "This agent has no sessions" : "No sessions yet"}>
              <AgentCommands
                setting="BELAY_SESSION_ID=thread-7"
                of={{
                  "A session is the runs that share a conversation id. Where your framework gives none, set one.":
                    RUN_AGENT,
                }}
              />
            </Empty>
          ) : (
            <div class="card">
              <Table columns={COLUMNS} rows={sessions} keyOf={({ id }) => id} usual="time" paged />
              <Pager next={next} summary={plural(sessions.length, "session")} />
            </div>
          )
        }
      </Loaded>
    </>
  );
}

export function SessionPage({ id }: { id: string }): VNode {
  const { sort, cursor } = useParams();
  return (
    <Loaded query={useQuery<Session>(`/api/sessions/${id}`, "traces", "findings")}>
      {(session) => (
        <>
          <PageHeader
            title={session.external_session_id}
            parent={{ label: "Sessions", href: "/sessions" }}
            beside={<Outcomes of={session} />}
          >
            <a class="button" href={withParams("/diff", { candidate: `session=${session.id}` })}>
              Compare
            </a>
            <SubjectActions session={session.external_session_id} agent={session.agent} />
          </PageHeader>
          <Facts
            of={{
              Agent: <a href={withParams("/sessions", { agent: session.agent })}>{session.agent}</a>,
              Started: fullTime(session.start_ms),
              Length: duration(session.end_ms - session.start_ms),
              Runs: count(session.runs),
              Tokens: <Tokens of={session} />,
              Cost: <Cost of={session} />,
            }}
          />
          <SessionConversation session={session} />
          <TraceList
            filters={{ session_id: session.id, sort, cursor }}
            empty={<Empty icon="traces" title="Its runs are no longer stored" />}
          />
        </>
      )}
    </Loaded>
  );
}
