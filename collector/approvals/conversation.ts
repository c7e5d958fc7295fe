import { ATTR_TENANT_ID, ATTR_USER_ID } from "../../core/attributes.ts";
import { storedIds } from "../ingest/scrub.ts";
import type { SpanRecord } from "../span.ts";
import type { TraceReader } from "../store/trace-store.ts";
import type { Approval, ConversationSoFar } from "./types.ts";

/** Each model call repeats the history before it, so a few runs usually hold the whole conversation. */
const MAX_RUNS = 5;

/**
 * What is stored of a held call's run and of its session's last runs, oldest first, up to the decision. What the user
 * says while the call waits is part of it, since they may take their request back.
 */
export async function conversationOf(
  store: TraceReader,
  { trace_id, session_id, user_id, tenant, decided_ms, expires_ms }: Approval,
): Promise<ConversationSoFar> {
  const to = decided_ms ?? expires_ms;
  const owner = storedIds({ user: user_id ?? undefined, tenant: tenant ?? undefined });
  const runs = session_id
    ? await store.findTraces({ session: session_id, ...owner, to }, { limit: MAX_RUNS })
    : undefined;
  const ids = new Set([...(runs?.traces ?? []).map((run) => run.trace_id), ...(trace_id ? [trace_id] : [])]);
  // A worker may serve many users in one trace, and two users may have the same session id.
  const belongs = ({ startMs, attributes }: SpanRecord): boolean =>
    startMs < to &&
    (attributes[ATTR_USER_ID] ?? owner.user) === owner.user &&
    (attributes[ATTR_TENANT_ID] ?? owner.tenant) === owner.tenant;
  const traces = (await store.getTraces([...ids]))
    .map((detail) => ({ ...detail, spans: detail.spans.filter(belongs) }))
    .filter(({ spans }) => spans.length > 0)
    .sort((a, b) => a.trace.start_ms - b.trace.start_ms);
  return { traces, earlier: Boolean(runs?.next) };
}
