import type { TracerProvider } from "@opentelemetry/api";
import type { Resource } from "@opentelemetry/resources";
import { NodeTracerProvider, type SpanProcessor } from "@opentelemetry/sdk-trace-node";

/** The SDK's provider, as the OTEL_* variables configure it, built when it is first asked for a tracer. */
export function sdkProvider(resource: Resource, processors: readonly SpanProcessor[]): TracerProvider {
  let provider: TracerProvider | undefined;
  return {
    getTracer(...scope) {
      provider ??= new NodeTracerProvider({ resource, spanProcessors: [...processors] });
      return provider.getTracer(...scope);
    },
  };
}
