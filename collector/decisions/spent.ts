import { trace } from "@opentelemetry/api";
import type { Operation } from "../../core/pipeline/operation.ts";
import type { SpendingScope, Spent } from "../../guards/policy.ts";
import { labelOf } from "../store/span-facts.ts";
import type { TraceReader } from "../store/trace-store.ts";

/** What the call's own trace adds up to, with its session's runs, or its owner's that began in a quota's window. */
export function spentBy(traces: TraceReader, call: Operation, scope?: SpendingScope): Promise<Spent> {
  const [session, user, tenant] = [call.sessionId, call.user?.id, call.tenant].map((id) => labelOf(id));
  const traceId = trace.getSpanContext(call.context)?.traceId ?? "";
  return traces.getSpent({ traceId, session, user, tenant, per: scope?.per ?? "session", since: scope?.since });
}
