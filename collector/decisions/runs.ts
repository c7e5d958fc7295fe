import { LRUCache } from "lru-cache";
import { AgentOperation } from "../../core/pipeline/agent.ts";
import { OpenOperations } from "../../core/pipeline/open-operations.ts";
import type { OperationOptions } from "../../core/pipeline/operation.ts";
import type { Runtime } from "../../core/runtime.ts";
import { PrivateTracing } from "../../core/tracing/private-tracing.ts";
import { Refusal } from "../http.ts";
import type { Caller } from "./caller.ts";
import type { ToolCallRequest } from "./wire.ts";

const MAX_RUNS = 10_000;
const MAX_BYTES = 64 * 2 ** 20;
const RUN_BYTES = 2000;

/** The caller's own framework traces the run. */
const unrecorded = new PrivateTracing();

type Named = Pick<ToolCallRequest, "session_id" | "user" | "tenant" | "agent"> & { user_request?: string };

/** What guards keep state under. With no session id, a trace is one run, and all other calls of a key count together. */
export function scopeOf({ session_id, user, tenant }: Named, { traceId, keyId }: Caller): OperationOptions {
  return { sessionId: session_id, user, tenant, anonymousKey: traceId ? `run:${traceId}` : `process:${keyId ?? ""}` };
}

/** Stands in for callers' agent runs, since guards ask a call's run for its agent and the user's request. */
export class Runs {
  private readonly known = new LRUCache<string, AgentOperation>({
    max: MAX_RUNS,
    maxSize: MAX_BYTES,
    sizeCalculation: ({ input }) => RUN_BYTES + String(input).length,
  });

  /** A run lasts until its agent is given another request. Nobody says when it is over, so it is never ended. */
  of(request: Named, caller: Caller, runtime: Runtime): AgentOperation | undefined {
    const { session_id: session, agent, user_request: input } = request;
    if (session === undefined && caller.traceId === undefined) {
      if (input !== undefined) {
        const why = "user_request needs a session_id or a traceparent, or it would vouch for other callers' calls.";
        throw new Refusal(400, "invalid_request", why);
      }
      return agent === undefined ? undefined : this.begin(request, caller, runtime);
    }
    const key = JSON.stringify([session ?? [caller.traceId], agent, request.user?.id, request.tenant]);
    const known = this.known.get(key);
    if (known && (input === undefined || input === known.input)) return known;
    if (session !== undefined && agent === undefined && input === undefined) return undefined;
    const run = this.begin(request, caller, runtime);
    this.known.set(key, run);
    return run;
  }

  forget(isChosen: (run: AgentOperation) => boolean): void {
    for (const [key, run] of [...this.known.entries()]) if (isChosen(run)) this.known.delete(key);
  }

  private begin(request: Named, caller: Caller, runtime: Runtime): AgentOperation {
    return new AgentOperation({
      ...scopeOf(request, caller),
      // A user's other fields come anew with each call.
      user: request.user && { id: request.user.id },
      name: request.agent,
      input: request.user_request,
      runtime: { ...runtime, tracing: unrecorded, openOperations: new OpenOperations() },
    });
  }
}
