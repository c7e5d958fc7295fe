import { type Context, defaultTextMapGetter, ROOT_CONTEXT, trace } from "@opentelemetry/api";
import { W3CTraceContextPropagator } from "@opentelemetry/core";

const propagator = new W3CTraceContextPropagator();

/** What is known of a request beside its body. */
export interface Caller {
  /** The ingest key that it showed. */
  readonly keyId: string | undefined;
  readonly context: Context;
  readonly traceId: string | undefined;
}

/** A `traceparent` that cannot be read starts a new trace, as W3C Trace Context says. */
export function callerOf(keyId: string | undefined, traceparent: string | undefined): Caller {
  const context = propagator.extract(ROOT_CONTEXT, { traceparent }, defaultTextMapGetter);
  return { keyId, context, traceId: trace.getSpanContext(context)?.traceId };
}
