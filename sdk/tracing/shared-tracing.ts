import {
  type Context,
  isSpanContextValid,
  type Span,
  type SpanContext,
  type SpanOptions,
  type Tracer,
  type TracerProvider,
} from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import {
  CompositePropagator,
  unsuppressTracing,
  W3CBaggagePropagator,
  W3CTraceContextPropagator,
} from "@opentelemetry/core";
import {
  AlwaysOnSampler,
  NodeTracerProvider,
  RandomIdGenerator,
  type Span as RecordingSpan,
  type SpanProcessor,
} from "@opentelemetry/sdk-trace-node";
import { reportFault } from "../../core/log.ts";
import type { StartedSpans, Tracing } from "../../core/runtime.ts";
import { NAME, VERSION } from "../../core/version.ts";
import type { Exporters } from "../../exporter/index.ts";
import { appGlobals, type GlobalSlots } from "./app-globals.ts";
import { followingTracer } from "./following-tracer.ts";
import { processResource } from "./resource.ts";

/** Sends spans to the app's tracer provider whenever it has one, and to Belay's own otherwise. */
export class SharedTracing implements Tracing {
  /** What the OpenTelemetry API answers with for each slot that the app has not filled. */
  readonly fallbacks: GlobalSlots;
  /** Set through the standard Instrumentation interface. It outranks the global provider. */
  assignedProvider: TracerProvider | undefined;
  private readonly contexts = new AsyncLocalStorageContextManager();
  private readonly ownTracer: Tracer;
  private readonly mirrorTracer: Tracer;
  private readonly silentTracer: Tracer;
  private idsToCopy: SpanContext | undefined;

  constructor(exporters: Exporters) {
    const resource = processResource();
    const { unsampled = [] } = exporters;
    const own = new NodeTracerProvider({ resource, spanProcessors: [...exporters.all, ...unsampled] });
    const random = new RandomIdGenerator();
    const privateTracer = (spanProcessors: SpanProcessor[]): Tracer =>
      new NodeTracerProvider({
        resource,
        spanProcessors,
        sampler: new AlwaysOnSampler(),
        idGenerator: {
          generateTraceId: () => this.idsToCopy?.traceId ?? random.generateTraceId(),
          generateSpanId: () => this.idsToCopy?.spanId ?? random.generateSpanId(),
        },
      }).getTracer(NAME, VERSION);
    this.ownTracer = own.getTracer(NAME, VERSION);
    this.mirrorTracer = privateTracer([...exporters.besideApp, ...unsampled]);
    this.silentTracer = privateTracer([...unsampled]);
    this.fallbacks = {
      trace: { getTracer: (...scope) => followingTracer(this, () => (appGlobals()?.trace ?? own).getTracer(...scope)) },
      context: this.contexts,
      propagation: new CompositePropagator({
        propagators: [new W3CTraceContextPropagator(), new W3CBaggagePropagator()],
      }),
    };
  }

  activeContext(): Context {
    return (appGlobals()?.context ?? this.contexts).active();
  }

  withContext<Result>(context: Context, run: () => Result): Result {
    return (appGlobals()?.context ?? this.contexts).with(context, run);
  }

  startSpans(name: string, options: SpanOptions, parent: Context): StartedSpans {
    const appProvider = this.assignedProvider ?? appGlobals()?.trace;
    let exported: Span | undefined;
    try {
      exported = (appProvider?.getTracer(NAME, VERSION) ?? this.ownTracer).startSpan(name, options, parent);
    } catch (error) {
      reportFault("start a span on the app's tracer provider", error);
    }
    if (!appProvider && exported?.isRecording()) return { exported, own: exported as RecordingSpan };

    const ids = exported?.spanContext();
    this.idsToCopy = ids && isSpanContextValid(ids) ? ids : undefined;
    const tracer = appProvider ? this.mirrorTracer : this.silentTracer;
    const own = tracer.startSpan(name, options, unsuppressTracing(parent)) as RecordingSpan;
    return { exported: exported ?? own, own };
  }
}
