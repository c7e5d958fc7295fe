import { randomUUID } from "node:crypto";
import { type Attributes, type Context, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import * as attr from "../attributes.ts";
import type { ContentRecorder } from "../capture/recorder.ts";
import { VetoError } from "../errors.ts";
import { errorMessage, errorType, reportFault } from "../log.ts";
import { redact } from "../redaction/index.ts";
import { type Runtime, runtime, type StartedSpans, type Tracing } from "../runtime.ts";
import { now, toHrTime } from "./clock.ts";
import { failedClosed, Gate } from "./gate.ts";
import { type Guard, type GuardDefinition, OPERATION_KEY } from "./guard.ts";
import type { Decision, Denial, Finding } from "./verdict.ts";

export type OperationKind = "agent" | "model" | "tool" | "task" | "other";

export type OperationRuntime = Pick<Runtime, "enforcement" | "addedGuards" | "tracing" | "recorder" | "openOperations">;

export interface OperationOptions {
  /** The framework's own conversation id. An enclosing `session()` outranks it. */
  readonly sessionId?: string;
  /** The parent, where it is not the active context: a remote caller, for one. */
  readonly context?: Context;
  readonly spanKind?: SpanKind;
  readonly attributes?: Attributes;
  /** In place of the process's own, for a server that judges other processes' calls. */
  readonly runtime?: OperationRuntime;
  /** The `sessionKey` of a call with no session id, where a server knows better than to use its process's. */
  readonly anonymousKey?: string;
}

let processKey: string | undefined;

/** One unit of an agent's work, with its span and its gate. Nothing here throws into the app. */
export class Operation {
  readonly kind: OperationKind;
  readonly parent: Operation | undefined;
  /** The outermost enclosing agent, model or tool operation, or this one. */
  readonly root: Operation;
  readonly sessionId: string | undefined;
  readonly gate: Gate;
  readonly startedAt: number = now();
  /** The OpenTelemetry context with this operation's span active. */
  context: Context;
  ended = false;
  failure: { readonly error: unknown } | undefined;
  protected readonly recorder: ContentRecorder | undefined;
  private readonly name: string;
  private readonly spanKind: SpanKind;
  private readonly runtime: OperationRuntime;
  private readonly enforcement: Runtime["enforcement"];
  private readonly addedGuards: readonly Guard[];
  private spans: StartedSpans | undefined;
  private runKey: string | undefined;

  constructor(kind: OperationKind, name: string, options: OperationOptions) {
    const scope = runtime.scopes.getStore();
    this.runtime = options.runtime ?? runtime;
    this.enforcement = this.runtime.enforcement;
    this.addedGuards = this.runtime.addedGuards;
    this.runKey = options.anonymousKey;
    this.kind = kind;
    this.name = name;
    this.parent = scope?.operation;
    const outermost = this.parent?.root;
    // An agent's run inside a task is a run of its own.
    this.root = outermost && outermost.kind !== "task" && outermost.kind !== "other" ? outermost : this;
    this.sessionId = scope?.sessionId ?? options.sessionId ?? runtime.defaultSessionId;
    this.spanKind = options.spanKind ?? SpanKind.INTERNAL;
    this.gate = new Gate(this.enforcement.mode, name);
    this.recorder = this.runtime.recorder;
    const active = options.context ?? (this.runtime.tracing as Tracing).activeContext();
    this.context = this.parent && !trace.getSpan(active) ? this.parent.context : active;
  }

  /** What per-session state is kept under: the conversation id, else the outermost run, else the process. */
  get sessionKey(): string {
    if (this.sessionId !== undefined) return `session:${this.sessionId}`;
    if (this.root.kind === "agent") this.root.runKey ??= `run:${randomUUID()}`;
    if (this.root.runKey !== undefined) return this.root.runKey;
    processKey ??= `process:${randomUUID()}`;
    return processKey;
  }

  get policyHash(): string | undefined {
    return this.enforcement.policyHash;
  }

  /** Opens the span and lets each guard place its holds. Call it once, when the operation can be read. */
  start(attributes: Attributes): this {
    if (this.sessionId !== undefined) attributes[attr.ATTR_CONVERSATION_ID] = this.sessionId;
    if (this.policyHash !== undefined) attributes[attr.ATTR_POLICY_HASH] = this.policyHash;
    const options = { kind: this.spanKind, attributes, startTime: toHrTime(this.startedAt) };
    this.spans = (this.runtime.tracing as Tracing).startSpans(this.name, options, this.context);
    const parentContext = this.context;
    this.context = trace.setSpan(parentContext, this.spans.exported);
    this.runtime.openOperations.add(this);
    if (this.enforcement.guards.length + this.addedGuards.length === 0) return this;
    const guardContext = parentContext.setValue(OPERATION_KEY, this);
    this.placeHolds(this.enforcement.guards, this.spans, guardContext);
    if (this.addedGuards.length === 0) return this;
    const { mode, modeIsDefault } = this.enforcement;
    const fromPolicy = this.gate.holds.length;
    const added = mode === "off" ? this.addedGuards.filter((guard) => guard.binding) : this.addedGuards;
    this.placeHolds(added, this.spans, guardContext);
    if (modeIsDefault) this.gate.insisted = this.gate.holds.slice(fromPolicy);
    return this;
  }

  private placeHolds(guards: readonly Guard[], spans: StartedSpans, context: Context): void {
    for (const guard of guards) {
      try {
        guard.onStart(spans.own, context);
      } catch (error) {
        const check = () => failedClosed(error) as Denial;
        const { name, binding } = guard;
        this.hold({ name, binding, tool: { rules: check }, model: { input: check }, agent: { input: check } });
      }
    }
  }

  hold(guard: GuardDefinition): void {
    this.gate.holds.push(guard);
    guard.started?.(this);
  }

  /** Runs code as part of this operation, so that whatever it starts becomes a child. */
  enter<Result>(run: () => Result): Result {
    return (this.runtime.tracing as Tracing).enter(
      { operation: this, sessionId: this.sessionId, context: this.context },
      run,
    );
  }

  setAttributes(attributes: Attributes): void {
    if (!this.spans || this.ended) return;
    const { exported, own } = this.spans;
    own.setAttributes(attributes);
    if (exported !== own) exported.setAttributes(attributes);
  }

  addEvent(name: string, attributes: Attributes): void {
    if (!this.spans || this.ended) return;
    const { exported, own } = this.spans;
    own.addEvent(name, attributes);
    if (exported !== own) exported.addEvent(name, attributes);
  }

  report(finding: Finding): void {
    const { rule, category, severity, surface } = finding;
    this.addEvent(attr.EVENT_FINDING, { rule, category, severity, surface });
  }

  /** Records content, if capture is on. */
  capture(describe: (recorder: ContentRecorder) => Attributes): void {
    if (!this.recorder || !this.spans) return;
    try {
      this.setAttributes(describe(this.recorder));
    } catch (error) {
      reportFault("record content", error);
    }
  }

  /** Ends the operation as denied, and returns the error to throw or to turn into a refusal. */
  veto(outcome: string, { guard, verdict }: Decision): VetoError {
    const error = new VetoError(outcome, guard, verdict as Denial);
    this.fail(error);
    return error;
  }

  fail(error: unknown): void {
    if (this.ended) return;
    this.failure = { error };
    this.end();
  }

  /** Ends an operation whose work never will, keeping what has arrived. */
  cutShort(why: "abandoned" | "interrupted"): void {
    this.setAttributes({ [attr.ATTR_INCOMPLETE]: why });
    this.end();
  }

  /** Ends the span. Later calls do nothing. */
  end(): void {
    if (this.ended) return;
    try {
      this.describeOutcome();
      if (this.gate.said || this.kind === "tool") this.setAttributes(this.gate.attributes());
      if (this.failure) this.describeFailure(this.failure.error);
    } catch (error) {
      reportFault("describe an operation", error);
    }
    if (this.spans) this.endSpans(this.spans);
    this.ended = true;
  }

  protected describeOutcome(): void {}

  private describeFailure(error: unknown): void {
    // An error's message can quote the prompt or the arguments, so it counts as content.
    const message = error instanceof VetoError ? redact(error.reason) : this.recorder?.text(errorMessage(error));
    this.setAttributes({ [attr.ATTR_ERROR_TYPE]: errorType(error) });
    this.spans?.own.setStatus({ code: SpanStatusCode.ERROR, message });
    this.spans?.exported.setStatus({ code: SpanStatusCode.ERROR, message });
  }

  private endSpans({ exported, own }: StartedSpans): void {
    this.runtime.openOperations.delete(this);
    for (const guard of this.gate.holds) if (guard.ended) quietly(() => guard.ended?.(this));
    const endTime = toHrTime(now());
    quietly(() => own.end(endTime));
    if (exported !== own) quietly(() => exported.end(endTime));
    for (const guard of this.enforcement.guards) quietly(() => guard.onEnd(own));
    for (const guard of this.addedGuards) quietly(() => guard.onEnd(own));
  }
}

/** One failing processor, the app's or a guard, must not keep a span from the others. */
function quietly(step: () => void): void {
  try {
    step();
  } catch (error) {
    reportFault("end a span", error);
  }
}
