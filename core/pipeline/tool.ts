import { isDeepStrictEqual } from "node:util";
import * as attr from "../attributes.ts";
import type { ContentRecorder } from "../capture/recorder.ts";
import type { VetoError } from "../errors.ts";
import { errorMessage, warnOnce } from "../log.ts";
import { PrivateCopy } from "../private-copy.ts";
import { snapshot } from "../snapshot.ts";
import type { Fields } from "../tracing/operation-span.ts";
import { agentOf } from "./agent.ts";
import { takeDeniedAhead } from "./denied-ahead.ts";
import { handedOverIn } from "./handed-over.ts";
import { attributesOf, Operation } from "./operation.ts";
import type { ToolCall, ToolOutcome } from "./tool-call.ts";
import { schedulingOf } from "./tool-scheduling.ts";
import { passStages, RECHECKS, STAGES, STAGES_AT_GATE, STAGES_FROM_LOOKUP, STAGES_WHEN_DENIED } from "./tool-stages.ts";
import { andThen, type Decision, type Finding, type MaybePromise } from "./verdict.ts";

function captureArguments(fields: Fields, recorder: ContentRecorder, call: ToolOperation): void {
  fields[attr.ATTR_TOOL_ARGUMENTS] = recorder.value(call.arguments);
}

function captureResult(fields: Fields, recorder: ContentRecorder, call: ToolOperation): void {
  fields[attr.ATTR_TOOL_RESULT] = recorder.value(call.result);
}

/**
 * One tool call. `run` does all of it. Where the tool runs out of Belay's sight, call `admit`, then `conclude`.
 */
export class ToolOperation extends Operation {
  call: ToolCall;
  arguments: unknown;
  result: unknown;
  /** The framework's own wrapping, where `result` is only its content. A ledger stores it, and sets it for a replay. */
  envelope: unknown;
  /** Set once the call is refused or its result withheld. */
  refusal: VetoError | undefined;
  outcome: ToolOutcome | undefined;
  /** A lookup sets this where it has a result for a `wrapped` call. The later stages then wait for its gate, which replays it. */
  awaitsReplay = false;
  /** The same call as met by an outer layer, which holds the span and the counts. */
  readonly outer: ToolOperation | undefined;
  /** The same call as judged in the model's response. That one has the span, and this one lends it a gate. */
  private readonly judged: ToolOperation | undefined;
  private hasInner = false;
  /** Whether the tool has changed its arguments in place. */
  private argumentsChanged: (() => boolean) | undefined;

  constructor(call: ToolCall) {
    super("tool", `execute_tool ${call.name}`, call);
    this.call = call;
    this.arguments = call.arguments;
    this.outer = this.joinOuterLayer();
    this.judged = this.outer || call.ungated || call.isTrial ? undefined : handedOverIn(this.runtime).takeJudged(this);
    this.outer ??= this.judged;
    if (this.outer) {
      this.outer.learnFrom(call);
      if (call.requestId !== undefined && !this.judged) {
        this.gate.activeGuards.push(...this.outer.gate.activeGuards.filter((guard) => guard.readsRequestId));
      }
      return;
    }
    const attributes = attributesOf("execute_tool");
    const agentName = agentOf(this)?.activeAgent;
    attributes[attr.ATTR_TOOL_NAME] = call.name;
    attributes[attr.ATTR_TOOL_TYPE] = "function";
    if (call.callId !== undefined) attributes[attr.ATTR_TOOL_CALL_ID] = call.callId;
    if (agentName !== undefined) attributes[attr.ATTR_AGENT_NAME] = agentName;
    this.start(call.attributes ? Object.assign(attributes, call.attributes) : attributes);
  }

  get toolName(): string {
    return this.call.name;
  }

  /** Whether a guard may still withhold or replace the result, so that no part of it may be shown early. */
  get holdsResult(): boolean {
    const { gate } = this.judged ?? this;
    return gate.activeGuards.some((guard) => guard.tool?.result && gate.enforces(guard));
  }

  /** For a guard at the approval stage: grants every request in `gate.asks`. */
  approve(): void {
    this.gate.asks = [];
  }

  override report(finding: Finding): void {
    if (this.outer) this.outer.report(finding);
    else super.report(finding);
  }

  /** An inner layer that only judges other arguments for this call, and leaves room for the one that runs it. */
  layerFor(call: ToolCall): ToolOperation {
    const inner = this.enter(() => new ToolOperation(call));
    this.hasInner = false;
    return inner;
  }

  /** Passes the checks before the tool. Answers nothing if it may run, or else the outcome to `conclude` with. */
  admit(): MaybePromise<ToolOutcome | undefined> {
    const firstList = this.runtime.stops?.firstList;
    if (firstList) return firstList().then(() => this.admit());
    const { gate } = this.outer ?? this;
    const passed = this.stopped(gate) ?? this.passGuards();
    return andThen(passed, (decision) => {
      // A stop may have come while a guard held the call.
      const stop = (passed instanceof Promise && this.stopped(gate)) || decision;
      this.capture(captureArguments);
      if (!stop) return undefined;
      const { verdict } = stop;
      return verdict.action === "replay"
        ? { status: "replayed", result: verdict.result }
        : { status: "denied", decision: stop };
    });
  }

  private passGuards(): MaybePromise<Decision | undefined> {
    const denied = takeDeniedAhead(this);
    if (denied)
      return andThen(passStages(this, this.gate, STAGES_WHEN_DENIED), (stop) => stop ?? this.gate.enforce(denied));
    return this.outer ? this.admitInner(this.outer) : passStages(this, this.gate, STAGES);
  }

  /** Settles the call, checks its result and ends it. Resolves to the result, or rejects as the call should. */
  async conclude(outcome: ToolOutcome): Promise<unknown> {
    this.outcome = outcome;
    this.gate.takesAsks = false;
    if (this.judged) return this.concludeJudged(this.judged, outcome);
    for (const guard of this.gate.activeGuards) {
      try {
        const settling = guard.tool?.settle?.(this, outcome);
        if (settling) await settling;
      } catch (error) {
        warnOnce(`the ${guard.name} guard could not settle a call: ${errorMessage(error)}`);
      }
    }
    if (outcome.status === "denied") {
      const { decision } = outcome;
      const message = decision.tellsStatus ? undefined : this.messageFor(this.toolName);
      throw this.refuse(`Belay blocked this call to ${this.toolName}; the tool did not run.`, decision, message);
    }
    if ("error" in outcome) {
      if (outcome.status === "paused") this.end();
      else this.fail(outcome.error);
      throw outcome.error;
    }

    this.result = outcome.result;
    const replace = (value: unknown): void => {
      this.result = value;
    };
    const checked = this.call.isDeferred?.(this.result)
      ? undefined
      : this.gate.pass<ToolOperation>(this, (guard) => guard.tool?.result, replace);
    const stop = checked instanceof Promise ? await checked : checked;
    if (stop) throw this.refuse(`${this.toolName} ran, but Belay withheld its result.`, stop);
    this.capture(captureResult);
    this.end();
    return this.result;
  }

  /**
   * Gates and runs the tool. A refusal rejects with VetoError, unless `refuse` turns it into the framework's own form.
   * With only synchronous guards, the tool starts before this returns, unless the event loop is held up.
   */
  run(execute: (args: unknown) => unknown, refuse?: (veto: VetoError) => unknown): Promise<unknown> {
    const given = this.arguments;
    let copy: PrivateCopy | undefined;
    let started = false;
    // The app goes on while a call waits, and may change the object that it passed.
    const keepArguments = (): void => {
      if (started || copy || this.arguments !== given) return;
      copy = new PrivateCopy(given);
      this.arguments = copy.value;
    };
    const tool = (): unknown => {
      started = true;
      if (copy && this.arguments === copy.value && copy.matchesOriginal) this.arguments = given;
      const judged = this.outer ?? this;
      if (this.enforces) judged.argumentsChanged ??= snapshot(judged.arguments);
      return execute(this.arguments);
    };
    if (this.enforces) keepArguments();
    const result = this.scheduled(() => this.runNow(tool, refuse)) as Promise<unknown>;
    keepArguments();
    return result;
  }

  private get enforces(): boolean {
    return this.gate.mode === "block" || this.gate.alwaysEnforced !== undefined;
  }

  private scheduled(start: () => unknown): unknown {
    const { scheduler } = schedulingOf(this.runtime);
    return scheduler ? scheduler.schedule(this, start) : start();
  }

  private async runNow(tool: () => unknown, refuse?: (veto: VetoError) => unknown): Promise<unknown> {
    const admitted = this.admit();
    // Other tools may have run while the guards took their time.
    const execute = admitted instanceof Promise ? () => this.scheduled(tool) : tool;
    let outcome: ToolOutcome | undefined =
      admitted instanceof Promise ? ((await admitted) ?? this.abortedWhileHeld()) : admitted;
    try {
      outcome ??= { status: "returned", result: await this.executeFrom(0, execute) };
    } catch (error) {
      outcome = this.call.isControlFlow?.(error) ? { status: "paused", error } : { status: "threw", error };
    }
    try {
      return await this.conclude(outcome);
    } catch (error) {
      if (refuse && this.refusal && error === this.refusal) return refuse(this.refusal);
      throw error;
    }
  }

  private async concludeJudged(judged: ToolOperation, outcome: ToolOutcome): Promise<unknown> {
    judged.failure ??= this.failure;
    judged.envelope ??= this.envelope;
    try {
      this.result = await judged.conclude(outcome);
      return this.result;
    } finally {
      this.refusal = judged.refusal;
      this.envelope = judged.envelope;
      this.gate.enforced = judged.gate.enforced;
    }
  }

  /** An inner layer, such as an MCP client under a framework, knows things that the outer one cannot. */
  private learnFrom({ attributes, openWorld }: ToolCall): void {
    if (attributes) this.setAttributes(attributes);
    if (openWorld) this.call = { ...this.call, openWorld };
  }

  private joinOuterLayer(): ToolOperation | undefined {
    const outer = this.parent?.kind === "tool" ? (this.parent as ToolOperation) : undefined;
    // A tool that calls itself, or calls its inner layer a second time, makes a new call.
    if (!outer || outer.ended || outer.hasInner) return undefined;
    const { name, innerName, layer } = outer.call;
    if ((name !== this.toolName && innerName !== this.toolName) || layer === this.call.layer) return undefined;
    if (name !== this.toolName) this.call = { ...this.call, name, innerName };
    outer.hasInner = true;
    return outer.outer ?? outer;
  }

  private admitInner(outer: ToolOperation): MaybePromise<Decision | undefined> {
    const same = isDeepStrictEqual(outer.arguments, this.arguments) && !outer.argumentsChanged?.();
    return andThen(
      same ? undefined : passStages(this, outer.gate, RECHECKS),
      (stop) => stop ?? (this.judged ? this.judged.meetGate(this) : passStages(this, this.gate, STAGES)),
    );
  }

  /** A call that was judged in the response goes on as the gate has met it, and passes the stages that waited for one. */
  private meetGate({ call, arguments: args }: ToolOperation): MaybePromise<Decision | undefined> {
    const waited = this.call.ungated === "wrapped";
    const stages = this.awaitsReplay ? STAGES_FROM_LOOKUP : STAGES_AT_GATE;
    this.awaitsReplay = false;
    this.call = call;
    this.arguments = args;
    this.capture(captureArguments);
    return waited ? passStages(this, this.gate, stages) : undefined;
  }

  private abortedWhileHeld(): ToolOutcome | undefined {
    const { signal } = this.call;
    return signal?.aborted ? { status: "aborted", error: signal.reason } : undefined;
  }

  private executeFrom(first: number, execute: () => unknown): unknown {
    if (this.judged) return this.judged.executeFrom(first, execute);
    const { activeGuards } = this.gate;
    for (let index = first; index < activeGuards.length; index++) {
      const wrap = activeGuards[index]?.tool?.execute;
      if (wrap) return wrap(this, async () => this.executeFrom(index + 1, execute));
    }
    // Each attempt may meet the inner layer once.
    this.hasInner = false;
    return this.enter(execute);
  }

  private refuse(outcome: string, decision: Decision, message?: string): VetoError {
    this.refusal = this.veto(outcome, decision, message);
    return this.refusal;
  }
}
