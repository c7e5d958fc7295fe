import type { Span, SpanStatus, Tracer } from "@opentelemetry/api";
import type { Exports, Patcher } from "../../core/patcher.ts";
import { AgentOperation } from "../../core/pipeline/agent.ts";
import { followRun, type RunWatcher } from "../../core/pipeline/agent-stream.ts";
import { recordHandoff } from "../../core/pipeline/handoff.ts";
import { silentTracer } from "../../core/silent-tracer.ts";
import { answerText, type Content } from "../google-genai/contents.ts";
import { type Llm, traceLlm } from "./model.ts";

export { patchFunctionTool, patchOtherTools } from "./tools.ts";

interface Invocation {
  session?: { id: string };
  userContent?: Content;
}

interface AdkEvent {
  author?: string;
  content?: Content;
  partial?: boolean;
  errorCode?: string;
  errorMessage?: string;
  actions?: { transferToAgent?: string };
}

type RunAgent = (this: { name: string }, invocation: Invocation) => AsyncGenerator<AdkEvent>;
type CallLlm = (this: { canonicalModel: Llm }, ...args: unknown[]) => unknown;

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

/** ADK reports a failed model call as an event, and throws nothing. */
class ModelError extends Error {
  override readonly name = "ModelError";
}

function watch(run: AgentOperation): RunWatcher<AdkEvent> {
  const watcher = {
    answer: undefined as string | undefined,
    see({ author, content, partial, errorCode, errorMessage, actions }: AdkEvent): void {
      if (errorCode) run.failure = { error: new ModelError(errorMessage) };
      if (content) {
        if (!errorCode) run.failure = undefined;
        const isFinal = !partial && !content.parts?.some((part) => part.functionCall || part.functionResponse);
        watcher.answer = isFinal ? answerText(content) : undefined;
      }
      // A callback can transfer too. A tool's transfer is recorded by then.
      const to = actions?.transferToAgent;
      if (to && author === run.agentName && to !== run.activeAgent) recordHandoff({ to }, run);
    },
  };
  return watcher;
}

export function patchAgents(patcher: Patcher): void {
  for (const method of ["runAsync", "runLive"]) {
    patcher.method<RunAgent>(
      "BaseAgent",
      method,
      (original) =>
        // A generator, so that an agent which is never read from has no span.
        async function* runAgent(invocation) {
          const input = answerText(invocation.userContent);
          const run = new AgentOperation({ name: this.name, sessionId: invocation.session?.id, input });
          yield* followRun(run, () => original.call(this, invocation), watch(run));
        },
    );
  }
}

export function patchModels(patcher: Patcher): void {
  patcher.method<CallLlm>(
    "LlmAgent",
    "callLlmAsync",
    (original) =>
      function callLlmAsync(...args) {
        return original.apply(
          Object.create(this, { canonicalModel: { get: () => traceLlm(this.canonicalModel) } }),
          args,
        );
      },
  );
}
