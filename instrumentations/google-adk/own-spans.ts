import type { Span, SpanStatus, Tracer } from "@opentelemetry/api";
import type { Exports, Patcher } from "../../core/patcher.ts";
import { silentTracer } from "../../core/silent-tracer.ts";

/** These write prompts, arguments and results to whichever span is active, unless an environment variable says no. */
const ANNOTATORS = ["traceAgentInvocation", "traceToolCall", "traceMergedToolCalls", "traceCallLlm", "traceSendData"];

/** The spans of a workflow's graph repeat none of Belay's. */
const isWorkflowSpan = (name: string): boolean => /^(?:invoke_workflow|execute_node)/.test(name);

/** An error's message can quote the prompt, so it counts as content. */
function withoutErrorText(span: Span): Span {
  const setStatus = span.setStatus.bind(span);
  span.setStatus = ({ code }: SpanStatus) => setStatus({ code });
  return span;
}

export function muteOwnSpans(exports: Exports, patcher: Patcher): void {
  const tracer = exports.tracer as Tracer | undefined;
  patcher.property<Tracer["startSpan"]>(
    tracer,
    "startSpan",
    (original) =>
      (name, ...rest) =>
        isWorkflowSpan(name) ? withoutErrorText(original.call(tracer, name, ...rest)) : silentTracer.startSpan(name),
  );
  patcher.property<(name: string, ...rest: unknown[]) => unknown>(
    tracer,
    "startActiveSpan",
    (original) =>
      (name, ...rest) => {
        const work = rest.pop() as (span: Span) => unknown;
        if (!isWorkflowSpan(name)) return silentTracer.startActiveSpan(name, work);
        return original.call(tracer, name, ...rest, (span: Span) => work(withoutErrorText(span)));
      },
  );
  for (const name of ANNOTATORS) if (name in exports) patcher.function(name, () => () => {});
}
