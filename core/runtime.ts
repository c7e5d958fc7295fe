import { AsyncLocalStorage } from "node:async_hooks";
import type { Context, Span, SpanOptions } from "@opentelemetry/api";
import type { ContentRecorder } from "./capture/recorder.ts";
import { ANONYMOUS, type Identity, type IdentityHeaders, withFallback } from "./identity.ts";
import type { Guard } from "./pipeline/guard.ts";
import { OpenOperations } from "./pipeline/open-operations.ts";
import type { Operation } from "./pipeline/operation.ts";
import type { StopList } from "./pipeline/stops.ts";
import type { Prices } from "./pricing/index.ts";
import type { RuntimeState } from "./runtime-state.ts";
import type { Mode } from "./settings.ts";
import type { OperationSpan } from "./tracing/operation-span.ts";

/** Where the running code is. An app that resets or suppresses the OpenTelemetry context changes only `context`. */
export interface Scope {
  readonly operation?: Operation;
  readonly identity?: Identity;
  readonly context?: Context;
  /** Whether the framework method that is running takes a tool through its own gate. */
  readonly gatesTool?: (name: string) => boolean;
  /** Set by `sendUnjudged`. */
  readonly unjudged?: boolean;
}

/** A policy as the pipeline sees it. Replaced whole, so that no operation meets half of one. */
export interface Enforcement {
  readonly mode: Mode;
  /** Nobody chose the mode. It then governs the default guards only, and guards added in code enforce. */
  readonly modeIsDefault?: boolean;
  readonly guards: readonly Guard[];
  /** Its guards only answer other guards, so they have nothing to hold until one is added in code. */
  readonly idle?: boolean;
  readonly policyHash?: string;
  readonly prices?: Prices;
  readonly identityHeaders?: IdentityHeaders;
  /** The policy's own words for refusing a tool. The last one counts. */
  readonly messagesOf?: (toolName: string) => readonly string[];
}

export interface StartedSpans {
  /** The span on whichever provider the process has. It may not be recording. */
  readonly exported: Span;
  /** An always-recording span of Belay's own, for guards. In the usual case it is the exported span itself. */
  readonly own: OperationSpan;
}

export interface Tracing {
  activeContext(): Context;
  withContext<Result>(context: Context, run: () => Result): Result;
  /** Runs code in a scope, and in its context on the app's context manager too. */
  enter<Result>(scope: Scope & { context: Context }, run: () => Result): Result;
  /** Belay's own span keeps `options.attributes` as its `fields`. */
  startSpans(name: string, options: SpanOptions, parent: Context): StartedSpans;
}

/** The time before the first tool call, in which an app may still be loading its settings. */
export interface Startup {
  /** Takes in what the app has set by now. */
  readSettings(): void;
  /** Whether a `.env` file that the app has yet to load may mend this problem. */
  mayBeMended(problem: string): boolean;
  beforeOperation(kind: Operation["kind"]): void;
}

/** All that operations need. The SDK, the decision endpoint, replay and the gateway each have one. */
export interface Runtime {
  readonly state: RuntimeState;
  readonly openOperations: OpenOperations;
  enforcement: Enforcement;
  /** Guards added in code, which are asked after the policy's and outlast it. Replaced whole. */
  addedGuards: readonly Guard[];
  /** Set before any operation starts. */
  tracing: Tracing | undefined;
  /** Undefined while content capture is off. */
  recorder: ContentRecorder | undefined;
  defaultSessionId: string | undefined;
  startup?: Startup;
  /** Absent where no collector is named. */
  stops?: StopList;
}

export function createRuntime(tracing?: Tracing): Runtime {
  return {
    state: new Map(),
    openOperations: new OpenOperations(),
    enforcement: { mode: "off", guards: [] },
    addedGuards: [],
    tracing,
    recorder: undefined,
    defaultSessionId: undefined,
  };
}

/** The SDK's runtime, for calls that come from an app: a patched framework cannot be passed one. */
export const runtime: Runtime = createRuntime();

export const scopes: AsyncLocalStorage<Scope> = new AsyncLocalStorage();

export function currentOperation(): Operation | undefined {
  return scopes.getStore()?.operation;
}

export function currentIdentity(): Identity {
  return scopes.getStore()?.identity ?? ANONYMOUS;
}

/** What `identity` leaves out stays as it is. */
export function withIdentity<Result>(identity: Identity, run: () => Result): Result {
  return scopes.run({ ...scopes.getStore(), identity: withFallback(identity, currentIdentity()) }, run);
}
