import type { TracerProvider } from "@opentelemetry/api";
import { ATTR_SERVICE_NAME } from "../core/attributes.ts";
import { ContentRecorder } from "../core/capture/recorder.ts";
import { ConfigurationError } from "../core/errors.ts";
import { exitMisconfigured, warn } from "../core/log.ts";
import type { OperationKind } from "../core/pipeline/operation.ts";
import { type Runtime, runtime, type Startup } from "../core/runtime.ts";
import { captureFromEnv, envText } from "../core/settings.ts";
import { delivery } from "../exporter/delivery/batch-processor.ts";
import { type Exporters, exportersFromEnv } from "../exporter/index.ts";
import { collectorFromEnv } from "../exporter/otlp/destination.ts";
import { awaitsEnvFile } from "../policy/env-files.ts";
import { describeSearch } from "../policy/find.ts";
import { flushOnExit } from "./lifecycle.ts";
import { recheckUnguarded } from "./loader/unguarded.ts";
import { applyPolicy, hasPolicy } from "./policy.ts";
import { isNextStandalone, PolicySearch, searchStarts } from "./policy-search.ts";
import { scopeRequests } from "./requests/index.ts";
import type { StopListener } from "./stops.ts";
import { appGlobals, type GlobalSlots } from "./tracing/app-globals.ts";
import { delegatingTracer } from "./tracing/delegating-tracer.ts";
import { processResource } from "./tracing/resource.ts";
import { SharedTracing } from "./tracing/shared-tracing.ts";

const TELEMETRY_SETTING = /^(?:BELAY_|OTEL_|MIMORI_|XDG_STATE_HOME$)/;

function problemOf(configure: () => void): string | undefined {
  try {
    return void configure();
  } catch (error) {
    if (error instanceof ConfigurationError) return error.message;
    throw error;
  }
}

/**
 * Belay as the environment configures it. An app sets variables as it starts, with dotenv or in code, so they are read
 * at start and again at the first operation, and hold from then on.
 */
export class Sdk implements Startup {
  readonly runtime: Runtime = runtime;
  private readonly search = new PolicySearch();
  private env: NodeJS.ProcessEnv | undefined;
  private telemetry:
    | { readonly exporters: Exporters; readonly tracing: SharedTracing; hasAppSpans: boolean }
    | undefined;
  private stops: StopListener | undefined;
  private isSettled = false;

  constructor() {
    runtime.startup = this;
    this.readSettings();
    scopeRequests(runtime);
    const problem = problemOf(flushOnExit);
    if (problem) exitMisconfigured(problem);
  }

  get tracing(): SharedTracing {
    return runtime.tracing as SharedTracing;
  }

  /** What the OpenTelemetry API answers with for each slot that the app has not filled. */
  fallback(slot: keyof GlobalSlots): GlobalSlots[keyof GlobalSlots] {
    return slot === "trace" && !this.isSettled ? this.earlyProvider : this.tracing.fallbacks[slot];
  }

  /** A setting or policy that cannot be used ends the process. */
  readSettings(isFinal = false): void {
    if (this.isSettled) return;
    this.isSettled = isFinal;
    const [before, now] = [this.env, { ...process.env }];
    const changed = Object.keys({ ...before, ...now }).filter((name) => before?.[name] !== now[name]);
    this.env = now;
    const policyProblem = problemOf(() => applyPolicy(() => this.search.file(), changed));
    if (policyProblem && !this.mayBeMended(policyProblem)) exitMisconfigured(policyProblem);
    if (!policyProblem) this.requirePolicyInBuild();
    if (before && !changed.some((name) => TELEMETRY_SETTING.test(name))) return;
    const problem = problemOf(() => this.startTelemetry());
    if (problem) exitMisconfigured(problem);
  }

  /** A standalone build of Next.js leaves the policy behind unless it is told otherwise. */
  private requirePolicyInBuild(): void {
    if (hasPolicy() || envText("BELAY_MODE") || !isNextStandalone()) return;
    const problem = `${describeSearch(searchStarts())}. Build with withBelay() from belay-otel/next, name a policy in BELAY_CONFIG, or set BELAY_MODE to run without one.`;
    if (!this.mayBeMended(problem)) exitMisconfigured(problem);
  }

  mayBeMended(problem: string): boolean {
    return !this.isSettled && awaitsEnvFile(searchStarts(), problem);
  }

  beforeOperation(kind: OperationKind): void {
    if (!this.isSettled) {
      this.readSettings(true);
      recheckUnguarded();
    }
    if (kind !== "tool") return;
    runtime.startup = undefined;
    if (hasPolicy() || envText("BELAY_MODE")) return;
    warn(
      `${describeSearch(searchStarts())}, so no policy applies. Name one in BELAY_CONFIG, or set BELAY_MODE to hide this.`,
    );
  }

  private startTelemetry(): void {
    const capture = captureFromEnv();
    runtime.recorder = capture.content ? new ContentRecorder(capture.maxChars) : undefined;
    runtime.defaultSessionId = envText("BELAY_SESSION_ID");
    const replaced = this.telemetry;
    // Spans that the app has begun still end in the exporters that they began with.
    if (replaced && !replaced.hasAppSpans) {
      const { all, unsampled = [] } = replaced.exporters;
      for (const processor of [...all, ...unsampled]) processor.shutdown().catch(() => {});
    }
    const exporters = exportersFromEnv(appGlobals);
    const tracing = new SharedTracing(exporters);
    tracing.assignedProvider = replaced?.tracing.assignedProvider;
    this.telemetry = { exporters, tracing, hasAppSpans: false };
    runtime.tracing = delivery.contexts = tracing;
    this.listenForStops();
  }

  private listenForStops(): void {
    this.stops?.close();
    const collector = collectorFromEnv();
    const listener = (): typeof import("./stops.ts") => require("./stops.ts");
    this.stops =
      collector && new (listener().StopListener)(collector, String(processResource().attributes[ATTR_SERVICE_NAME]));
    runtime.stops = this.stops?.list;
  }

  /** For a tracer that the app takes before its settings are in place. */
  private readonly earlyProvider: TracerProvider = {
    getTracer: (...scope) =>
      delegatingTracer(this.tracing, () => {
        if (!this.telemetry?.hasAppSpans) this.readSettings();
        if (this.telemetry) this.telemetry.hasAppSpans = true;
        return (this.tracing.fallbacks.trace as TracerProvider).getTracer(...scope);
      }),
  };
}

let sdk: Sdk | undefined;

/** Starts Belay from the environment, once a process. */
export function start(): Sdk {
  sdk ??= new Sdk();
  return sdk;
}
