import type { SpanKind } from "@opentelemetry/api";
import { ATTR_DECISION_UNMATCHED } from "../attributes.ts";
import { VetoError } from "../errors.ts";
import type { GuardDefinition } from "../pipeline/guard.ts";
import { ToolOperation } from "../pipeline/tool.ts";
import type { ToolCall } from "../pipeline/tool-call.ts";
import type { Denial } from "../pipeline/verdict.ts";
import { checkError, checkField, DATA_GUARDS, onVeto, type Source, type ValueCheck } from "./checks.ts";
import { CONTEXT_CHECKS, checkInputRequests, checkSampling, contextCheck, type Seam } from "./context.ts";
import { PausedCalls } from "./paused-calls.ts";
import { type McpRequest, type McpToolResult, taskOf } from "./protocol.ts";
import { asToolResult, checkEmbeddedBlobs, refusalResult } from "./results.ts";
import { spanOptions } from "./spans.ts";
import { isTaskRequest, Tasks } from "./tasks.ts";

/** Revision 2025-11-25's way to say that the user must visit a page before the call is sent again. */
const URL_ELICITATION_REQUIRED = -32042;

/** A result with `isError`. It marks the span; the caller still gets the result. */
class ToolErrorResult extends Error {
  override readonly name = "tool_error";
}

/** The server wants more input and will be called again, so the call is not done. */
class InputRequired {
  readonly result: McpToolResult;

  constructor(result: McpToolResult) {
    this.result = result;
  }
}

export interface McpCallOptions extends Partial<Pick<ToolCall, "layer" | "signal" | "openWorld">> {
  /** A guard of the seam's own, for this call alone. */
  readonly guard?: GuardDefinition;
}

type SendCall = (args: unknown, call: ToolOperation) => McpToolResult | PromiseLike<McpToolResult>;

function isPause(thrown: unknown): boolean {
  return thrown instanceof InputRequired || (thrown as { code?: unknown })?.code === URL_ELICITATION_REQUIRED;
}

/** Checks a call's error on the call's own span. */
function errorCheck(call: ToolOperation): ValueCheck {
  return async <Value>(value: Value) => {
    const replace = (next: unknown): void => {
      call.result = next;
    };
    replace(value);
    const pick = ({ name, tool }: GuardDefinition) => (DATA_GUARDS.includes(name) ? tool?.result : undefined);
    const stop = await call.gate.pass<ToolOperation>(call, pick, replace);
    const checked = call.result as Value;
    replace(undefined);
    if (!stop) return checked;
    throw new VetoError(`${call.toolName} failed, and Belay withheld its error.`, stop.guard, stop.verdict as Denial);
  };
}

/** The checks of one client, server or gateway. Each method answers with what it was given if no guard changed it. */
export class McpGate {
  readonly tasks: Tasks;
  private readonly seam: Seam;
  private readonly spanKind: SpanKind;
  private readonly paused = new PausedCalls();

  constructor(seam: Seam, spanKind: SpanKind) {
    this.seam = seam;
    this.spanKind = spanKind;
    this.tasks = new Tasks(seam);
  }

  /** Gates one `tools/call`. A refusal is a result with `isError`, which the model reads. */
  async callTool(request: McpRequest, options: McpCallOptions, send: SendCall): Promise<McpToolResult> {
    const given = request.params?.arguments;
    const args = given ?? {};
    const name = String(request.params?.name);
    const call = new ToolOperation({
      ...this.seam,
      ...options,
      ...spanOptions(request, this.spanKind),
      name,
      arguments: args,
      isControlFlow: isPause,
      carriesApproval: true,
      isDeferred: (result) => taskOf(result) !== undefined,
    });
    if (options.guard) call.activate(options.guard);
    const notePause = this.paused.watch(call, request.params?.requestState);
    let original: McpToolResult | undefined;
    const execute = async (judged: unknown): Promise<McpToolResult> => {
      try {
        original = await send(judged === args ? given : judged, call);
        if (original?.resultType === "input_required") throw new InputRequired(original);
      } catch (thrown) {
        if (!isPause(thrown)) throw options.signal?.aborted ? thrown : await checkError(thrown, errorCheck(call));
        notePause(original?.requestState);
        // The retry is the one that counts.
        if (!call.outer) call.setAttributes({ [ATTR_DECISION_UNMATCHED]: true });
        throw thrown;
      }
      if (original?.isError) call.failure = { error: new ToolErrorResult("The tool reported an error.") };
      return original;
    };
    try {
      const result = asToolResult(await call.run(execute, refusalResult), original);
      const anonymousKey = call.anonymousKey;
      const { openWorld } = options;
      const source = { ...this.seam, ...call.identity, name, arguments: call.arguments, openWorld, anonymousKey };
      const answer = await this.finish(source, result).catch(onVeto(refusalResult));
      const awaitsTask = request.params?.task !== undefined && (!original || taskOf(original) !== undefined);
      return awaitsTask && !taskOf(answer) ? this.tasks.standInFor(answer) : answer;
    } catch (thrown) {
      if (!(thrown instanceof InputRequired)) throw thrown;
      return checkInputRequests(this.seam, thrown.result).catch(onVeto(refusalResult));
    }
  }

  /** Whether the answer to a request other than a tool call needs `checkAnswer`. */
  checksAnswerTo(method: string): boolean {
    return isTaskRequest(method) || (CONTEXT_CHECKS.has(method) && this.seam.runtime.enforcement.mode !== "off");
  }

  /** Rejects with VetoError where a resource or a prompt is withheld. */
  async checkAnswer(request: McpRequest, send: () => Promise<McpToolResult>): Promise<McpToolResult> {
    const { method } = request;
    const check = CONTEXT_CHECKS.get(method);
    if (!check) return this.tasks.checkAnswer(request, send);
    const answer = await send().catch(async (error: unknown) => {
      // No model sees why a connection failed.
      throw method === "initialize" ? error : await checkError(error, contextCheck(this.seam, method));
    });
    return answer && check(this.seam, answer, method);
  }

  /** Rejects with VetoError where a server's request must not reach the model. */
  checkServerRequest<Request extends McpRequest>(request: Request): Promise<Request> {
    return checkSampling(this.seam, request);
  }

  private finish(source: Source, result: McpToolResult): Promise<McpToolResult> {
    const task = taskOf(result);
    if (!task) return checkEmbeddedBlobs(source, result);
    this.tasks.remember(task, source);
    if (task === result) return this.tasks.checkState(result);
    return checkField(result, "task", (state) => this.tasks.checkState(state));
  }
}
