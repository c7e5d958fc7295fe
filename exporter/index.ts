import type { SpanProcessor } from "@opentelemetry/sdk-trace-node";
import { envFlag, envText } from "../core/settings.ts";
import { collectorFromEnv, destinationFromEnv } from "./otlp/destination.ts";
import { OtlpProcessor } from "./otlp/processor.ts";

export interface Exporters {
  /** Serve while Belay owns the tracer provider. */
  readonly all: readonly SpanProcessor[];
  /** Those of them that still serve once the app has registered a provider of its own. */
  readonly besideApp: readonly SpanProcessor[];
}

export function exportersFromEnv(): Exporters {
  if (envFlag("OTEL_SDK_DISABLED")) return { all: [], besideApp: [] };
  const collector = collectorFromEnv();
  const besideApp = collector ? [new OtlpProcessor(collector)] : [];
  if (envText("OTEL_TRACES_EXPORTER")?.toLowerCase() === "none") return { all: besideApp, besideApp };
  const named = envText("OTEL_EXPORTER_OTLP_ENDPOINT") ?? envText("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT");
  const otlp = destinationFromEnv();
  const redundant = collector && (!named || collector.url.href === otlp.url.href);
  return { all: redundant ? besideApp : [new OtlpProcessor(otlp), ...besideApp], besideApp };
}
