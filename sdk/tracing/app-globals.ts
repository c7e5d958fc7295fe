import type { ContextManager, MeterProvider, TextMapPropagator, TracerProvider } from "@opentelemetry/api";

export interface GlobalSlots {
  trace?: TracerProvider;
  context?: ContextManager;
  propagation?: TextMapPropagator;
  metrics?: MeterProvider;
}

const GLOBALS = Symbol.for("opentelemetry.js.api.1");

/** What the app has registered. Read directly, since the API hides what another minor version of it registered. */
export function appGlobals(): GlobalSlots | undefined {
  return (globalThis as { [GLOBALS]?: GlobalSlots })[GLOBALS];
}
