import { randomUUID } from "node:crypto";
import { type Attributes, SpanKind, trace } from "@opentelemetry/api";
import type { ReadableSpan } from "@opentelemetry/sdk-trace-node";
import { ATTR_DECISION_ID, ATTR_DECISION_UNMATCHED } from "../../core/attributes.ts";
import { ContentRecorder } from "../../core/capture/recorder.ts";
import { stringifyExact } from "../../core/exact-json.ts";
import { reportFault } from "../../core/log.ts";
import type { AgentOperation } from "../../core/pipeline/agent.ts";
import type { Operation } from "../../core/pipeline/operation.ts";
import type { StopList } from "../../core/pipeline/stops.ts";
import { ToolOperation } from "../../core/pipeline/tool.ts";
import type { ToolCall, ToolOutcome } from "../../core/pipeline/tool-call.ts";
import type { Action } from "../../core/pipeline/verdict.ts";
import { recordedReason } from "../../core/pipeline/verdict.ts";
import { createRuntime, type Runtime, withIdentity } from "../../core/runtime.ts";
import { captureFromEnv, modeFromEnv } from "../../core/settings.ts";
import { PrivateTracing } from "../../core/tracing/private-tracing.ts";
import { recordLateResult } from "../../guards/effects/ledger/late-result.ts";
import { eraseStores, type StoreReport } from "../../guards/erasure/index.ts";
import type { Target } from "../../guards/erasure/target.ts";
import { enforcementOf } from "../../guards/index.ts";
import type { Policy, Remote } from "../../guards/policy.ts";
import { approvalsInCollector } from "../approvals/in-collector.ts";
import type { Approvals } from "../approvals/store.ts";
import type { Ingest } from "../ingest/index.ts";
import { objectOf, stringOf } from "../span.ts";
import type { TraceReader } from "../store/trace-store.ts";
import type { Caller } from "./caller.ts";
import { OpenCalls } from "./open-calls.ts";
import { Runs, scopeOf } from "./runs.ts";
import { SpanStore } from "./span-store.ts";
import { spentBy } from "./spent.ts";
import type { Answer, ToolCallRequest, ToolResultRequest } from "./wire.ts";

/** An error's type goes on the span whether or not content does, so it must look like a name. */
const TYPE_NAME = /^[\w.$:]{1,100}$/;

function outcomeOf({ result = null, error }: ToolResultRequest): ToolOutcome {
  if (error == null || error === false || (error === "" && result !== null)) return { status: "returned", result };
  const { type, message } = objectOf(error);
  const thrown = new Error(typeof error === "string" ? error : (stringOf(message) ?? stringifyExact(error)));
  thrown.name = stringOf(type)?.match(TYPE_NAME)?.[0] ?? "tool_error";
  return { status: "threw", error: thrown };
}

function answerOf(id: string, { gate, refusal }: ToolOperation, action: Action): Answer {
  const deciding = (action === "allow" ? undefined : gate.enforced) ?? gate.proposed;
  return {
    action,
    verdict: gate.proposed?.verdict.action ?? "allow",
    decision_id: id,
    guard: deciding?.guard,
    reason: deciding && recordedReason(deciding.verdict),
    message: refusal?.message,
    approval_id: refusal?.approvalId,
  };
}

/** A refusal and a tool's own error both reject, and the operation holds all that the answer needs of them. */
async function conclude(operation: ToolOperation, outcome: ToolOutcome): Promise<void> {
  await operation.conclude(outcome).catch((error: unknown) => {
    if (error !== operation.failure?.error) throw error;
  });
}

/** Runs the tool pipeline for callers whose tools run elsewhere: its first half at `decide`, and the rest at `report`. */
export class Decisions {
  readonly spans: SpanStore;
  private readonly remote: Remote;
  private readonly runtime: Runtime;
  private readonly open = new OpenCalls();
  private readonly runs = new Runs();
  private readonly admissions = new WeakMap<AgentOperation, unknown>();
  private readonly callers = new WeakMap<Operation, Caller>();
  policy!: Policy;

  constructor(traces: TraceReader, ingest: Ingest, approvals: Approvals, stops: StopList, policy: Policy) {
    this.spans = new SpanStore(ingest);
    this.runtime = createRuntime(new PrivateTracing([this.spans]));
    this.runtime.stops = stops;
    this.remote = {
      approvalsFor: (call) => approvalsInCollector(approvals, this.callers.get(call) as Caller),
      spentBy: (call, scope) => spentBy(traces, call, scope),
    };
    this.usePolicy(policy);
  }

  /** Changes nothing if it throws. Calls under way finish under the policy that they began with. */
  usePolicy(parsed: Policy): void {
    const policy = { ...parsed, state: this.runtime.state, remote: this.remote };
    const { content, maxChars } = captureFromEnv();
    this.runtime.enforcement = enforcementOf(policy, modeFromEnv());
    this.runtime.recorder = content ? new ContentRecorder(maxChars) : undefined;
    this.policy = policy;
  }

  /** `signal` aborts once nobody will read the answer. `bytes` is the request's size, which an open call keeps. */
  async decide(request: ToolCallRequest, caller: Caller, signal: AbortSignal, bytes: number): Promise<Answer> {
    const id = randomUUID();
    const operation = await this.begin(request, caller, { [ATTR_DECISION_ID]: id }, signal);
    this.callers.set(operation, caller);
    const stop =
      (await operation.admit()) ?? (signal.aborted ? { status: "aborted", error: signal.reason } : undefined);
    if (stop) {
      await conclude(operation, stop);
      if (operation.failure) return answerOf(id, operation, "deny");
      return { ...answerOf(id, operation, "replay"), result: operation.result ?? null };
    }
    operation.describeDecision();
    this.spans.add(trace.getSpan(operation.context) as unknown as ReadableSpan);
    this.open.add(id, operation, request, caller, bytes);
    if (operation.gate.action !== "modify") return answerOf(id, operation, "allow");
    return { ...answerOf(id, operation, "modify"), arguments: operation.arguments };
  }

  /** A result that no open call awaits, as after a restart, still passes the result checks and taints its session. */
  async report(request: ToolResultRequest, caller: Caller): Promise<Answer> {
    const outcome = outcomeOf(request);
    const call = this.open.take(request, caller);
    const id = call?.id ?? request.decision_id ?? randomUUID();
    const operation =
      call?.operation ??
      (await this.begin(request, caller, { [ATTR_DECISION_ID]: id, [ATTR_DECISION_UNMATCHED]: true }));
    if (!call && outcome.status === "returned" && request.arguments != null) {
      await recordLateResult(this.policy, operation, outcome.result).catch((error: unknown) =>
        reportFault("record a late result in the ledger", error),
      );
    }
    await conclude(operation, outcome);
    const matched = call !== undefined;
    if (operation.refusal) return { ...answerOf(id, operation, "deny"), matched };
    if (outcome.status !== "returned" || operation.result === outcome.result) {
      return { ...answerOf(id, operation, "allow"), matched };
    }
    return { ...answerOf(id, operation, "modify"), result: operation.result ?? null, matched };
  }

  /** Ends the target's open calls, and drops its runs, which hold its requests. */
  forget(target: Target): void {
    const isTargets = (operation: Operation): boolean => target.made(operation);
    this.open.abandon(isTargets);
    this.runs.forget(isTargets);
  }

  /** The ledger and sessions in which this collector's own policy keeps its callers' calls. */
  async eraseStores(target: Target): Promise<StoreReport[]> {
    return this.policy.hash === undefined ? [] : eraseStores(this.policy, target);
  }

  async close(): Promise<void> {
    this.open.interruptAll();
    await Promise.allSettled(this.runtime.enforcement.guards.map((guard) => guard.shutdown()));
    await this.spans.shutdown();
  }

  private async begin(
    request: ToolCallRequest | ToolResultRequest,
    caller: Caller,
    attributes: Attributes,
    signal?: AbortSignal,
  ): Promise<ToolOperation> {
    const { runtime } = this;
    const run = this.runs.of(request, caller, runtime);
    if (run) {
      // A request that the guards could not take in vouches for nothing, which is the safe side.
      if (!this.admissions.has(run))
        this.admissions.set(
          run,
          (async () => run.admit())().catch(() => {}),
        );
      await this.admissions.get(run);
    }
    const call: ToolCall = {
      ...scopeOf(request, caller),
      name: request.tool,
      arguments: request.arguments ?? {},
      callId: request.call_id,
      requestId: request.request_id,
      layer: "decision-endpoint",
      spanKind: SpanKind.SERVER,
      context: caller.context,
      attributes,
      signal,
      runtime,
    };
    return run
      ? run.enter(() => withIdentity({ user: request.user }, () => new ToolOperation(call)))
      : new ToolOperation(call);
  }
}
