import { isDeepStrictEqual } from "node:util";
import { VetoError } from "../../core/errors.ts";
import { warnOnce } from "../../core/log.ts";
import { DATA_GUARDS } from "../../core/mcp/checks.ts";
import type { Operation } from "../../core/pipeline/operation.ts";
import { ToolOperation } from "../../core/pipeline/tool.ts";
import type { ToolOutcome } from "../../core/pipeline/tool-call.ts";
import { type Denial, deny } from "../../core/pipeline/verdict.ts";
import { mapTexts } from "../../formats/texts.ts";
import type { HookInput } from "./types.ts";

/** What the model reads in place of a result, or else the arguments with which the tool may run. */
export type Ruling = { refusal: string } | { refusal?: undefined; arguments: unknown };

const NOT_RUN: ToolOutcome = { status: "aborted", error: new DOMException("The tool did not run.", "AbortError") };
const NOT_JUDGED: Ruling = { refusal: "Belay blocked this call, which it could not judge; the tool did not run." };

/** A failure of a tool that ran in the SDK's process. */
class ToolError extends Error {
  override readonly name = "tool_error";
}

/** Ends a call that will not run, and answers with the reason. A hook cannot return a result, so a replay is quoted. */
function refuse(call: ToolOperation, outcome: ToolOutcome): Promise<Ruling> {
  return call.conclude(outcome).then(
    (result) => ({
      refusal: `This call has already run, so Belay did not run it again. Its result was: ${JSON.stringify(result)}`,
    }),
    () => (call.refusal ? { refusal: call.refusal.message } : NOT_JUDGED),
  );
}

/** The SDK ignores a replacement that lacks the shape of a built-in tool's result, so each text in it is replaced. */
function withheld({ mcp_server: server, tool_name: name }: HookInput, result: unknown, refusal: string): unknown {
  if (server || name.startsWith("mcp__") || typeof result !== "object" || !result) return refusal;
  return mapTexts(result, (text, path) => (path === "mode" ? text : refusal));
}

/** The tool calls of one query, from their admission until the SDK says how they went. */
export class ToolCalls {
  /** Set once the model is about to read what a guard refused, which only stopping can prevent. */
  leak: VetoError | undefined;
  private readonly open = new Map<string, ToolOperation>();
  private readonly withheld = new Map<string, VetoError>();

  get(id: string | undefined): ToolOperation | undefined {
    return this.open.get(id ?? "");
  }

  /** For a hook that is not given the call's id. */
  idOf({ tool_name: name, tool_input: args }: HookInput): string | undefined {
    return [...this.open].find(([, call]) => call.toolName === name && isDeepStrictEqual(call.arguments, args))?.[0];
  }

  async admit(parent: Operation, input: HookInput, args: unknown, signal: AbortSignal): Promise<Ruling> {
    const { tool_name: name, tool_use_id: callId } = input;
    const innerName = /^mcp__.+?__(.+)$/.exec(name)?.[1];
    const call = parent.enter(
      () => new ToolOperation({ name, innerName, arguments: args, callId, signal, layer: "claude-agent-sdk" }),
    );
    const stop = (await call.admit()) ?? (signal.aborted ? NOT_RUN : undefined);
    if (stop) return refuse(call, stop);
    this.open.set(callId, call);
    return { arguments: call.arguments };
  }

  /** Judges the arguments that the app, or a tool's schema, put in place of the admitted ones. */
  async revise(id: string | undefined, args: unknown): Promise<Ruling> {
    const call = this.get(id);
    if (!call) return NOT_JUDGED;
    if (isDeepStrictEqual(call.arguments, args)) return { arguments: args };
    const revised = call.layerFor({ ...call.call, arguments: args, layer: "claude-agent-sdk-revision" });
    const stop = await revised.admit();
    if (stop) {
      this.open.delete(id as string);
      return refuse(call, stop);
    }
    call.arguments = revised.arguments;
    return { arguments: revised.arguments };
  }

  /** Answers with what the model must read in place of the result, if anything. */
  async returned(input: HookInput, result: unknown): Promise<unknown> {
    const call = this.take(input.tool_use_id);
    if (!call) return undefined;
    try {
      const checked = await call.conclude({ status: "returned", result });
      return checked === result ? undefined : checked;
    } catch (error) {
      if (!call.refusal) throw error;
      this.withheld.set(input.tool_use_id, call.refusal);
      return withheld(input, result, call.refusal.message);
    }
  }

  async failed({ tool_use_id: id, error: text = "" }: HookInput): Promise<void> {
    const call = this.take(id);
    if (!call) return;
    call.result = text;
    let changed = false;
    const stop = await call.gate.pass<ToolOperation>(
      call,
      ({ name, tool }) => (DATA_GUARDS.includes(name) ? tool?.result : undefined),
      () => {
        changed = true;
      },
    );
    call.result = undefined;
    const decision = stop ?? (changed ? call.gate.enforced : undefined);
    if (decision) {
      const outcome = `${call.toolName} failed with an error that Belay cannot replace, so it stopped the run.`;
      this.leak = new VetoError(outcome, decision.guard, deny((decision.verdict as Denial).reason));
    }
    await call.conclude({ status: "threw", error: new ToolError(text) }).catch(() => {});
  }

  /** A batch has each result as the model will read it. A call that is still open was denied by the app or the SDK. */
  async closeBatch({ tool_calls: calls }: HookInput): Promise<void> {
    for (const { tool_use_id: id, tool_response: response } of calls) {
      const call = this.take(id);
      if (call) await refuse(call, NOT_RUN);
      const veto = this.withheld.get(id);
      this.withheld.delete(id);
      if (!veto || JSON.stringify(response ?? "").includes("Belay withheld its result")) continue;
      warnOnce("the Claude Agent SDK did not take the replacement for a withheld result, so Belay stopped the run.");
      this.leak = veto;
    }
  }

  /** Whether these ran is unknown. */
  abandon(): void {
    for (const call of this.open.values()) call.cutShort("abandoned");
    this.open.clear();
  }

  private take(id: string): ToolOperation | undefined {
    const call = this.open.get(id);
    this.open.delete(id);
    return call;
  }
}
