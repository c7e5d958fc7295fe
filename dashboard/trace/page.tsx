import type { VNode } from "preact";
import type { TraceDetail, TracePage as Traces } from "../../collector/api-types.ts";
import { Outcomes } from "../components/badges.tsx";
import { CopyButton } from "../components/copy-button.tsx";
import { DownloadButton } from "../components/download-button.tsx";
import { Cost, Facts, Tokens } from "../components/figures.tsx";
import { Empty, Loaded, PageHeader } from "../components/page.tsx";
import { SubjectActions } from "../components/subject-actions.tsx";
import { Text } from "../components/text.tsx";
import { RequestError, request } from "../data/api.ts";
import { useRunReader } from "../data/runs.ts";
import { type Query, useLoad } from "../data/use-query.ts";
import { count, duration, fullTime } from "../format.ts";
import { withParams } from "../router.ts";
import { Explorer } from "./explorer.tsx";
import { FeedbackCard } from "./feedback.tsx";

/** Any run's spans announce "traces", so the summary decides whether this one is worth reading again. */
function useTrace(id: string): Query<TraceDetail> {
  const read = useRunReader();
  return useLoad<TraceDetail>(id, ["traces", "findings"], async (signal, previous) => {
    const { traces } = await request<Traces>(withParams("/api/traces", { select: `trace=${id}` }), { signal });
    if (previous && JSON.stringify(traces) === JSON.stringify([previous.trace])) return previous;
    const [detail] = await read(
      traces.map(({ trace_id }) => trace_id),
      signal,
    );
    if (!detail) throw new RequestError("No trace has that id.", 404);
    return detail;
  });
}

function Summary({ trace }: TraceDetail): VNode {
  const { trace_id, agent, session, session_id, service, version, user, tenant } = trace;
  return (
    <>
      <PageHeader title={trace.name} parent={{ label: "Traces", href: "/traces" }} beside={<Outcomes of={trace} />}>
        <a class="button" href={withParams("/diff", { candidate: `trace=${trace_id}` })}>
          Compare
        </a>
        <DownloadButton path={`/api/traces/${trace_id}`} name={`${trace_id}.json`} label="JSON" />
        <SubjectActions trace={trace_id} {...{ session, user, agent, tenant }} />
      </PageHeader>
      <Facts
        of={{
          Started: fullTime(trace.start_ms),
          Duration: duration(trace.end_ms - trace.start_ms),
          Spans: count(trace.spans),
          Tokens: <Tokens of={trace} />,
          Cost: <Cost of={trace} />,
          Agent: <a href={withParams("/traces", { agent })}>{agent}</a>,
          Session: session && <a href={`/sessions/${session_id}`}>{session}</a>,
          User: user && (
            <a href={withParams("/traces", { user, tenant })}>
              <Text of={user} />
            </a>
          ),
          Tenant: tenant && (
            <a href={withParams("/traces", { tenant })}>
              <Text of={tenant} />
            </a>
          ),
          Service: [service, version].filter(Boolean).join(" "),
          "Trace id": (
            <>
              {trace_id.slice(0, 8)}
              <CopyButton text={trace_id} label="Copy the trace id" />
            </>
          ),
        }}
      />
      {trace.feedback && <FeedbackCard feedback={trace.feedback} />}
    </>
  );
}

export function TracePage({ id }: { id: string }): VNode {
  const query = useTrace(id);
  return (
    <>
      <Loaded query={query}>
        {(detail) => (
          <>
            <Summary {...detail} />
            <Explorer detail={detail} />
          </>
        )}
      </Loaded>
      {query.status === 404 && (
        <Empty icon="traces" title="This trace is not here">
          <p>If its run has only just begun, it appears as soon as its first span ends.</p>
          <a class="button" href="/traces">
            See all traces
          </a>
        </Empty>
      )}
    </>
  );
}
