import { trace } from "@opentelemetry/api";
import { errorType } from "../../core/log.ts";
import type { AgentOperation } from "../../core/pipeline/agent.ts";
import { now } from "../../core/pipeline/clock.ts";
import type { Handoff } from "../../core/pipeline/handoff.ts";
import type { ModelOperation } from "../../core/pipeline/model.ts";
import type { Operation } from "../../core/pipeline/operation.ts";
import type { ToolOperation } from "../../core/pipeline/tool.ts";
import type { ToolOutcome } from "../../core/pipeline/tool-call.ts";

export interface ToolCallSummary {
  readonly tool: string;
  readonly callId: string | undefined;
  /** `unknown` where the app ran the tool out of Belay's sight, and its result never came back. */
  readonly status: ToolOutcome["status"] | "withheld" | "unknown";
  readonly durationMs: number;
}

/** A run with everything inside it, nested runs included. */
export interface RunSummary {
  readonly agent: string | undefined;
  /** For `feedback`. */
  readonly traceId: string | undefined;
  readonly startedAt: number;
  durationMs: number;
  /** Requests that a model was sent. */
  steps: number;
  readonly tokens: { input: number; output: number; total: number };
  /** Undefined if a model's price or usage is unknown. */
  costUsd: number | undefined;
  readonly toolCalls: ToolCallSummary[];
  readonly handoffs: Handoff[];
  /** Each failure once, where it arose. */
  readonly errors: { readonly source: string; readonly type: string; readonly error: unknown }[];
}

export function emptySummary({ agentName: agent, startedAt, context }: AgentOperation): RunSummary {
  const tokens = { input: 0, output: 0, total: 0 };
  const traceId = trace.getSpanContext(context)?.traceId;
  return {
    agent,
    traceId,
    startedAt,
    durationMs: 0,
    steps: 0,
    tokens,
    costUsd: 0,
    toolCalls: [],
    handoffs: [],
    errors: [],
  };
}

export function durationOf(operation: Operation): number {
  return now() - operation.startedAt;
}

function statusOf({ outcome, refusal }: ToolOperation): ToolCallSummary["status"] {
  return refusal && outcome?.status !== "denied" ? "withheld" : (outcome?.status ?? "unknown");
}

/** Whether a request counts as a step: it asked for an answer, and no guard kept it back. */
export function isStep({ request, response, gate }: ModelOperation): boolean {
  return request.operation !== "embeddings" && (response !== undefined || gate.action !== "deny");
}

function addModelCall(summary: RunSummary, call: ModelOperation): void {
  if (isStep(call)) summary.steps++;
  if (!call.response) return;
  const { input = 0, output = 0 } = call.response.usage ?? {};
  summary.tokens.input += input;
  summary.tokens.output += output;
  summary.tokens.total += input + output;
  if (summary.costUsd !== undefined)
    summary.costUsd = call.costUsd === undefined ? undefined : summary.costUsd + call.costUsd;
}

export function addEnded(summary: RunSummary, operation: Operation): void {
  let source: string = operation.kind;
  if (operation.kind === "model") addModelCall(summary, operation as ModelOperation);
  if (operation.kind === "tool") {
    const call = operation as ToolOperation;
    source = call.toolName;
    summary.toolCalls.push({
      tool: source,
      callId: call.call.callId,
      status: statusOf(call),
      durationMs: durationOf(call),
    });
  }
  const { failure } = operation;
  if (failure && !summary.errors.some(({ error }) => error === failure.error)) {
    summary.errors.push({ source, type: errorType(failure.error), error: failure.error });
  }
}
