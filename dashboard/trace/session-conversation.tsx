import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Session, TraceDetail, TracePage, TraceSummary } from "../../collector/api-types.ts";
import { tracePath } from "../../collector/dashboard-paths.ts";
import { Loaded } from "../components/page.tsx";
import { request } from "../data/api.ts";
import { useRunReader } from "../data/runs.ts";
import { useLoad } from "../data/use-query.ts";
import { plural } from "../format.ts";
import { navigate, withParams } from "../router.ts";
import { Conversation } from "./conversation.tsx";

const RUN_LIMITS = [50, 200, 1000];
const PAGE_SIZE = 100;

interface Runs {
  /** Oldest first. */
  readonly runs: TraceDetail[];
  readonly hasEarlier: boolean;
}

const ownerOf = ({ service, user, tenant }: TraceSummary): string => JSON.stringify([service, user, tenant]);

/** A conversation may pass from one agent to another. The same id under another service or user is not part of it. */
async function listRuns(session: Session, limit: number, signal: AbortSignal): Promise<TracePage> {
  const list = (filter: object): Promise<TracePage> =>
    request(withParams("/api/traces", { ...filter, limit }), { signal });
  const [own, named] = await Promise.all([
    list({ session_id: session.id }),
    list({ session: session.external_session_id }),
  ]);
  const owners = new Set(own.traces.map(ownerOf));
  const from = own.next ? (own.traces.at(-1)?.start_ms ?? 0) : 0;
  const others = named.traces.filter(
    (run) => run.session_id !== session.id && owners.has(ownerOf(run)) && run.start_ms >= from,
  );
  const traces = [...own.traces, ...others].sort((a, b) => a.start_ms - b.start_ms).slice(-limit);
  return { traces, next: own.next ?? (others.length > 0 ? named.next : null) };
}

export function SessionConversation({ session }: { session: Session }): VNode {
  const [step, setStep] = useState(0);
  const read = useRunReader();
  const query = useLoad<Runs>(String(step), ["traces", "findings"], async (signal, previous) => {
    const { traces, next } = await listRuns(session, RUN_LIMITS[step] as number, signal);
    if (previous && JSON.stringify(traces) === JSON.stringify(previous.runs.map(({ trace }) => trace))) return previous;
    const ids = traces.map(({ trace_id }) => trace_id);
    return { runs: ids.length > 0 ? await read(ids, signal) : [], hasEarlier: next !== null };
  });
  return (
    <Loaded query={query}>
      {({ runs, hasEarlier }) =>
        runs.length > 0 && (
          <Conversation
            runs={runs}
            pageSize={PAGE_SIZE}
            onSelect={({ traceId, spanId }) => navigate(tracePath(traceId, spanId))}
          >
            {hasEarlier && (
              <p class="run-start">
                These are the last {plural(runs.length, "run")}.
                {step < RUN_LIMITS.length - 1 && (
                  <button type="button" class="link" onClick={() => setStep(step + 1)}>
                    Read earlier runs
                  </button>
                )}
              </p>
            )}
          </Conversation>
        )
      }
    </Loaded>
  );
}
