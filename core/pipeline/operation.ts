import { randomUUID } from "node:crypto";
import { type Attributes, type Context, type HrTime, SpanKind, SpanStatusCode } from "@opentelemetry/api";
import * as attr from "../attributes.ts";
import type { ContentRecorder } from "../capture/recorder.ts";
import { VetoError } from "../errors.ts";
import { ANONYMOUS, type Identity, namedSessionKey, ownerOf, type User, withFallback } from "../identity.ts";
import { errorMessage, errorType, reportFault } from "../log.ts";
import type { Prices } from "../pricing/index.ts";
import { redact } from "../redaction/index.ts";
import { type Runtime, runtime, scopes, type Tracing } from "../runtime.ts";
import { perRuntime } from "../runtime-state.ts";
import type { ServerRequest } from "../server-request.ts";
import { ContextWith, SPAN_KEY } from "../tracing/context-with.ts";
import { type Fields, type Mirror, notifyEach, notifyEnd, type OperationSpan } from "../tracing/operation-span.ts";
import { now, toHrTime } from "./clock.ts";
import { failedClosed, Gate } from "./gate.ts";
import { type Guard, type GuardDefinition, OPERATION_KEY } from "./guard.ts";
import type { OpenPlace } from "./open-operations.ts";
import type { Decision, Denial, Finding } from "./verdict.ts";
import { recordedReason } from "./verdict.ts";

export type OperationKind = "agent" | "model" | "tool" | "task" | "other";

/** The identity here is the framework's own. An enclosing `session()` outranks it. */
export interface OperationOptions extends Identity {
  /** The parent, where it is not the active context: a remote caller, for one. */
  readonly context?: Context;
  readonly spanKind?: SpanKind;
  readonly attributes?: Attributes;
  /** Default: the enclosing operation's, or else the SDK's. */
  readonly runtime?: Runtime;
  /** The `sessionKey` of a call with no session id, where a server knows better than to use its process's. */
  readonly anonymousKey?: string;
}

/** The start of a span's attributes. The rest are assigned too: V8 builds a literal with computed keys in its slow runtime. */
export function attributesOf(operationName: string): Attributes {
  const attributes: Attributes = {};
  attributes[attr.ATTR_OPERATION] = operationName;
  return attributes;
}

export function spanName(operationName: string, subject: string | undefined): string {
  return subject ? `${operationName} ${subject}` : operationName;
}

const NO_GUARDS: readonly Guard[] = [];
const processKeyOf = perRuntime(() => `process:${randomUUID()}`);

/** One unit of an agent's work, with its span and its gate. Nothing here throws into the app. */
export class Operation {
  readonly kind: OperationKind;
  readonly runtime: Runtime;
  readonly parent: Operation | undefined;
  /** The outermost enclosing agent, model or tool operation, or this one. */
  readonly root: Operation;
  readonly identity: Identity;
  readonly gate: Gate;
  readonly startedAt: number = now();
  /** The OpenTelemetry context with this operation's span active. */
  context: Context;
  ended = false;
  failure: { readonly error: unknown } | undefined;
  /** Set once it has a span. */
  place: OpenPlace | undefined;
  /** Where the code that runs as part of it is. */
  protected scope: { operation: Operation | undefined; identity: Identity; context: Context } | undefined;
  /** Its span's attributes, while it has an open one. */
  protected fields: Fields | undefined;
  readonly recorder: ContentRecorder | undefined;
  private readonly name: string;
  private readonly spanKind: SpanKind;
  private readonly enforcement: Runtime["enforcement"];
  private addedGuards: readonly Guard[] = NO_GUARDS;
  private span: OperationSpan | undefined;
  private mirror: Mirror | undefined;
  private readonly givenKey: string | undefined;
  private runKey: string | undefined;
  private key: string | undefined;
  /** The context around it. */
  private readonly outerContext: Context;

  constructor(kind: OperationKind, name: string, options: OperationOptions) {
    const scope = scopes.getStore();
    this.runtime = options.runtime ?? scope?.operation?.runtime ?? runtime;
    this.runtime.startup?.beforeOperation(kind);
    this.enforcement = this.runtime.enforcement;
    this.givenKey = options.anonymousKey;
    this.kind = kind;
    this.name = name;
    // A shared queue may start one job in the context of an earlier one, whose run is over.
    const enclosing = scope?.operation;
    const endedRun = enclosing?.root.kind === "agent" && enclosing.root.ended ? enclosing.root : undefined;
    this.parent = endedRun ? endedRun.parent : enclosing;
    const outermost = this.parent?.root;
    // An agent's run inside a task is a run of its own.
    this.root = outermost && outermost.kind !== "task" && outermost.kind !== "other" ? outermost : this;
    const identity = withFallback(scope?.identity ?? ANONYMOUS, options);
    const { defaultSessionId } = this.runtime;
    const takesDefault = defaultSessionId !== undefined && identity.mcpSessionId === undefined;
    this.identity = takesDefault ? withFallback(identity, { sessionId: defaultSessionId }) : identity;
    this.spanKind = options.spanKind ?? SpanKind.INTERNAL;
    this.gate = new Gate(this.enforcement.mode, name);
    this.recorder = this.runtime.recorder;
    const active = options.context ?? endedRun?.outerContext ?? (this.runtime.tracing as Tracing).activeContext();
    this.context = this.parent && !active.getValue(SPAN_KEY) ? this.parent.context : active;
    this.outerContext = this.context;
  }

  get sessionId(): string | undefined {
    return this.identity.sessionId ?? this.identity.mcpSessionId;
  }

  get user(): User | undefined {
    return this.identity.user;
  }

  get tenant(): string | undefined {
    return this.identity.tenant;
  }

  /** The request that this process is serving. Absent in a script or a queue's worker. */
  get serverRequest(): ServerRequest | undefined {
    return this.identity.serverRequest;
  }

  /**
   * What per-session state is kept under: the session id, else the outermost run, else the server's request, else the
   * process. It differs by user and tenant. It is never a guess, but a key that starts with `process:` may serve many.
   */
  get sessionKey(): string {
    this.key ??= namedSessionKey(this.identity) ?? this.anonymousKey + ownerOf(this.identity);
    return this.key;
  }

  /** What `sessionKey` starts with where there is no session id. */
  get anonymousKey(): string {
    const { root } = this;
    if (root.kind === "agent") root.runKey ??= root.givenKey ?? `run:${randomUUID()}`;
    return root.runKey ?? root.givenKey ?? this.serverRequest?.key ?? processKeyOf(this.runtime);
  }

  /** The run or request that `sessionKey` names. The session's state lasts as long as this object does. */
  get sessionOwner(): object | undefined {
    if (this.sessionId !== undefined) return undefined;
    const { root, serverRequest } = this;
    if (root.kind === "agent" && root.givenKey === undefined) return root;
    return this.anonymousKey === serverRequest?.key ? serverRequest : undefined;
  }

  /** The policy's own words for refusing a tool. */
  protected messageFor(toolName: string): string | undefined {
    return this.enforcement.messagesOf?.(toolName).at(-1);
  }

  get prices(): Prices | undefined {
    return this.enforcement.prices;
  }

  get policyHash(): string | undefined {
    return this.enforcement.policyHash;
  }

  /** Opens the span and lets each guard join the gate. Call it once, when the operation can be read. */
  start(attributes: Attributes): this {
    if (this.sessionId !== undefined) attributes[attr.ATTR_CONVERSATION_ID] = this.sessionId;
    if (this.user) attributes[attr.ATTR_USER_ID] = this.user.id;
    if (this.tenant !== undefined) attributes[attr.ATTR_TENANT_ID] = this.tenant;
    if (this.policyHash !== undefined) attributes[attr.ATTR_POLICY_HASH] = this.policyHash;
    const options = { kind: this.spanKind, attributes, startTime: toHrTime(this.startedAt) };
    const { context, enforcement } = this;
    const { exported, own } = (this.runtime.tracing as Tracing).startSpans(this.name, options, context);
    // Only now, since starting a span can reveal guards on the app's provider.
    this.addedGuards = this.runtime.addedGuards;
    this.span = own;
    this.fields = own.fields;
    if (exported !== own) this.mirror = { span: exported, copied: { ...attributes } };
    this.context = new ContextWith(context, SPAN_KEY, exported);
    this.place = this.runtime.openOperations.add(this);
    if (!enforcement.idle || this.addedGuards.length > 0)
      this.meetGuards(own, new ContextWith(context, OPERATION_KEY, this));
    return this;
  }

  private meetGuards(span: OperationSpan, context: Context): void {
    const { mode, modeIsDefault, guards } = this.enforcement;
    this.startGuards(guards, span, context);
    if (this.addedGuards.length === 0) return;
    const fromPolicy = this.gate.activeGuards.length;
    const added = mode === "off" ? this.addedGuards.filter((guard) => guard.binding) : this.addedGuards;
    this.startGuards(added, span, context);
    if (modeIsDefault) this.gate.alwaysEnforced = this.gate.activeGuards.slice(fromPolicy);
  }

  private startGuards(guards: readonly Guard[], span: OperationSpan, context: Context): void {
    for (const guard of guards) {
      try {
        guard.onStart(span, context);
      } catch (error) {
        const check = () => failedClosed(error, guard.name);
        const { name, binding } = guard;
        this.activate({ name, binding, tool: { rules: check }, model: { input: check }, agent: { input: check } });
      }
    }
  }

  activate(guard: GuardDefinition): void {
    this.gate.activeGuards.push(guard);
    guard.started?.(this);
  }

  /** The denial, enforced on `gate`, if an operator has stopped this call's user, session or agent. */
  stopped(gate: Gate = this.gate): Decision | undefined {
    const denial = this.runtime.stops?.denialOf(this);
    return denial && gate.enforce(denial);
  }

  /** Runs code as part of this operation, so that whatever it starts becomes a child. */
  enter<Result>(run: () => Result): Result {
    this.scope ??= { operation: this, identity: this.identity, context: this.context };
    return (this.runtime.tracing as Tracing).enter(this.scope, run);
  }

  setAttributes(attributes: Attributes): void {
    if (!this.fields) return;
    this.span?.setAttributes(attributes);
    if (this.mirror) this.span?.copyTo(this.mirror);
  }

  addEvent(name: string, attributes: Attributes): void {
    if (!this.fields) return;
    this.span?.addEvent(name, attributes);
    this.mirror?.span.addEvent(name, attributes);
  }

  report(finding: Finding): void {
    const { rule, category, severity, surface } = finding;
    this.addEvent(attr.EVENT_FINDING, { rule, category, severity, surface });
  }

  /** Records content, if capture is on. */
  protected capture(write: (fields: Fields, recorder: ContentRecorder, operation: this) => void): void {
    if (!this.recorder || !this.fields) return;
    try {
      write(this.fields, this.recorder, this);
      if (this.mirror) this.span?.copyTo(this.mirror);
    } catch (error) {
      reportFault("record content", error);
    }
  }

  /** Ends the operation as denied, and returns the error to throw or to turn into a refusal. */
  veto(outcome: string, { guard, verdict }: Decision, message?: string): VetoError {
    const error = new VetoError(outcome, guard, verdict as Denial, message);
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
      if (this.gate.proposed || this.kind === "tool") this.describeDecision();
      if (this.failure) this.describeFailure(this.failure.error);
    } catch (error) {
      reportFault("describe an operation", error);
    }
    if (this.span) this.endSpan(this.span);
    this.ended = true;
  }

  /** Puts on the span the guards' verdicts so far. */
  describeDecision(): void {
    if (this.fields) this.gate.describe(this.fields);
  }

  protected describeOutcome(): void {}

  private describeFailure(error: unknown): void {
    // An error's message can quote the prompt or the arguments, so it counts as content.
    const message =
      error instanceof VetoError ? redact(recordedReason(error.denial)) : this.recorder?.text(errorMessage(error));
    this.setAttributes({ [attr.ATTR_ERROR_TYPE]: errorType(error) });
    this.span?.setStatus({ code: SpanStatusCode.ERROR, message });
    this.mirror?.span.setStatus({ code: SpanStatusCode.ERROR, message });
  }

  private endSpan(span: OperationSpan): void {
    const { activeGuards } = this.gate;
    this.runtime.openOperations.remove(this.place as OpenPlace);
    if (activeGuards.length > 0) notifyEach(activeGuards, notifyEnded, this);
    const endTime = toHrTime(now());
    if (this.mirror) endMirror(this.mirror, span, endTime);
    this.fields = undefined;
    span.end(endTime);
    if (!this.enforcement.idle) notifyEach(this.enforcement.guards, notifyEnd, span);
    if (this.addedGuards.length > 0) notifyEach(this.addedGuards, notifyEnd, span);
  }
}

const notifyEnded = (guard: GuardDefinition, operation: Operation): void => guard.ended?.(operation);

function endMirror(mirror: Mirror, own: OperationSpan, endTime: HrTime): void {
  own.copyTo(mirror);
  try {
    mirror.span.end(endTime);
  } catch (error) {
    reportFault("end a span", error);
  }
}
