import { isValidSpanId, isValidTraceId, ROOT_CONTEXT, TraceFlags, trace } from "@opentelemetry/api";
import { captureText } from "../core/capture/value.ts";
import * as evaluation from "../core/evaluation.ts";
import { Operation } from "../core/pipeline/operation.ts";
import { currentOperation, runtime, type Tracing } from "../core/runtime.ts";

const MAX_NAME_CHARS = 200;
const MAX_COMMENT_CHARS = 4000;
const KEYS = ["traceId", "spanId", "name", "score", "comment"];

export interface Feedback {
  /** The run's, from `traceId()`. Inside the run it may be left out. */
  readonly traceId?: string;
  /** The span to hang it under, in a back end that draws it as a span. */
  readonly spanId?: string;
  /** What is scored, such as "thumbs" or "correctness". */
  readonly name: string;
  /** Higher is better. Zero or less is a thumbs-down, as is `false`. */
  readonly score?: number | boolean;
  /** Redacted, and recorded whether or not content capture is on. */
  readonly comment?: string | null;
}

const activeSpan = () =>
  trace.getSpanContext(currentOperation()?.context ?? (runtime.tracing as Tracing).activeContext());

/**
 * The id of the trace that the running code is in, if it is in one. Keep it with an answer, for `feedback`.
 *
 * @example
 * const reply = await agent("support", async () => ({ text: await loop(question), runId: traceId() }));
 */
export function traceId(): string | undefined {
  const id = activeSpan()?.traceId;
  return id !== undefined && isValidTraceId(id) ? id : undefined;
}

function check(given: Feedback): void {
  const { name, score, comment, spanId } = given;
  const unknown = Object.keys(given).find((key) => !KEYS.includes(key));
  if (unknown) throw new TypeError(`feedback has no option "${unknown}". Use: ${KEYS.join(", ")}.`);
  if (typeof name !== "string" || name.trim() === "") throw new TypeError('Feedback needs a name, such as "thumbs".');
  if (score == null ? !comment : typeof score !== "boolean" && !Number.isFinite(score))
    throw new TypeError("Feedback needs a score that is a number, true or false, or else a comment.");
  if (comment != null && typeof comment !== "string") throw new TypeError("A comment must be a string.");
  if (spanId !== undefined && !isValidSpanId(spanId)) throw new TypeError("A span's id is 16 hexadecimal digits.");
}

/**
 * Attaches a score to a run, from any process and at any later time. It is sent as spans are.
 *
 * @example
 * feedback({ traceId: reply.runId, name: "thumbs", score: 0, comment: "That was the wrong order." });
 */
export function feedback(given: Feedback): void {
  check(given);
  // An id that the app failed to keep must not fall back on the trace of the request that brings the feedback.
  const id = "traceId" in given ? given.traceId?.trim?.().toLowerCase() : traceId();
  if (id === undefined || !isValidTraceId(id))
    throw new TypeError("Feedback needs its run's traceId, 32 hexadecimal digits. traceId() gives it inside the run.");
  const { name, score, comment } = given;
  const active = activeSpan();
  // A context needs a parent to carry a trace's id, and the run's own span ids are not known here.
  const spanId =
    given.spanId ?? (active?.traceId === id ? active.spanId : id.slice(16).replace(/^0+$/, "1".repeat(16)));
  const context = trace.setSpanContext(ROOT_CONTEXT, {
    traceId: id,
    spanId,
    traceFlags: TraceFlags.SAMPLED,
    isRemote: true,
  });
  const operation = new Operation("other", evaluation.EVENT_EVALUATION, { context }).start({});
  operation.addEvent(evaluation.EVENT_EVALUATION, {
    [evaluation.ATTR_EVALUATION_NAME]: captureText(name.trim(), MAX_NAME_CHARS),
    ...(score != null && { [evaluation.ATTR_EVALUATION_SCORE]: Number(score) }),
    ...(comment && { [evaluation.ATTR_EVALUATION_COMMENT]: captureText(comment, MAX_COMMENT_CHARS) }),
  });
  operation.end();
}
