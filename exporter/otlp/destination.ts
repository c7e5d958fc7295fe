import { parseKeyPairsIntoRecord } from "@opentelemetry/core";
import { ConfigurationError } from "../../core/errors.ts";
import { envText } from "../../core/settings.ts";

export interface OtlpDestination {
  readonly url: URL;
  readonly protocol: "http/protobuf" | "http/json";
  readonly headers: Readonly<Record<string, string>>;
  readonly gzip: boolean;
  readonly timeoutMs: number;
}

const DEFAULT_TIMEOUT_MS = 10_000;

function parseUrl(variable: string, text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  throw new ConfigurationError(`${variable} is not an HTTP address. Write it like http://localhost:4318.`);
}

function tracesUrl(variable: string, base: string): URL {
  const url = parseUrl(variable, base);
  url.pathname = `${url.pathname.replace(/\/$/, "")}/v1/traces`;
  return url;
}

function setting(name: string): string | undefined {
  return envText(`OTEL_EXPORTER_OTLP_TRACES_${name}`) ?? envText(`OTEL_EXPORTER_OTLP_${name}`);
}

/** Where the OTEL_* variables say that spans go. */
export function destinationFromEnv(): OtlpDestination {
  const exact = envText("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT");
  const protocol = setting("PROTOCOL")?.toLowerCase() ?? "http/protobuf";
  if (protocol !== "http/protobuf" && protocol !== "http/json") {
    throw new ConfigurationError(`the OTLP protocol "${protocol}" is not supported. Use http/protobuf or http/json.`);
  }
  return {
    url: exact
      ? parseUrl("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", exact)
      : tracesUrl("OTEL_EXPORTER_OTLP_ENDPOINT", envText("OTEL_EXPORTER_OTLP_ENDPOINT") ?? "http://localhost:4318"),
    protocol,
    headers: {
      ...parseKeyPairsIntoRecord(envText("OTEL_EXPORTER_OTLP_HEADERS")),
      ...parseKeyPairsIntoRecord(envText("OTEL_EXPORTER_OTLP_TRACES_HEADERS")),
    },
    gzip: setting("COMPRESSION")?.toLowerCase() === "gzip",
    timeoutMs: Number(setting("TIMEOUT")) || DEFAULT_TIMEOUT_MS,
  };
}

/** The `belay serve` that BELAY_COLLECTOR_URL names. */
export function collectorFromEnv(): OtlpDestination | undefined {
  const base = envText("BELAY_COLLECTOR_URL");
  if (!base) return undefined;
  const key = envText("BELAY_INGEST_KEY");
  return {
    url: tracesUrl("BELAY_COLLECTOR_URL", base),
    protocol: "http/protobuf",
    headers: key ? { authorization: `Bearer ${key}` } : {},
    gzip: false,
    timeoutMs: DEFAULT_TIMEOUT_MS,
  };
}
