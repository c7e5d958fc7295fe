import { readFileSync } from "node:fs";
import { parseKeyPairsIntoRecord } from "@opentelemetry/core";
import { ConfigurationError } from "../../core/errors.ts";
import { warnOnce } from "../../core/log.ts";
import { envText } from "../../core/settings.ts";
import type { Destination } from "../delivery/types.ts";

export const DEFAULT_TIMEOUT_MS = 10_000;
const MAX_TIMER_MS = 2 ** 31 - 1;

export type Signal = "TRACES" | "METRICS";

/** A number from an OTEL_* variable. The specification says to warn of a bad one and go on without it. */
export function otelNumber(name: string, least = 1): number | undefined {
  const text = envText(name);
  if (text === undefined) return undefined;
  if (/^\d+$/.test(text) && Number(text) >= least) return Math.min(Number(text), MAX_TIMER_MS);
  warnOnce(`${name} is ignored: "${text}" is not a whole number of ${least} or more.`);
  return undefined;
}

/** A timeout from an OTEL_* variable, where zero means no limit. */
function otelTimeout(name: string): number | undefined {
  const ms = otelNumber(name, 0);
  return ms === 0 ? MAX_TIMER_MS : ms;
}

/** The names in a variable such as OTEL_TRACES_EXPORTER. */
export function exporterNames(signal: Signal): string[] {
  return (envText(`OTEL_${signal}_EXPORTER`) ?? "otlp").split(",").map((name) => name.trim().toLowerCase());
}

export function endpointUrl(variable: string, text: string, path?: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new ConfigurationError(`${variable} is not an HTTP address. Write it like http://localhost:4318.`);
  }
  if (path) url.pathname = url.pathname.replace(/\/$/, "") + path;
  return url.href;
}

function fileNamedBy(variable: string): string | undefined {
  const file = envText(variable);
  try {
    return file && readFileSync(file, "utf8");
  } catch (error) {
    throw new ConfigurationError(
      `${variable} names a file that cannot be read (${(error as NodeJS.ErrnoException).code}).`,
    );
  }
}

function headersIn(variable: string): [string, string][] {
  return Object.entries(parseKeyPairsIntoRecord(envText(variable))).map(([name, value]) => [name.toLowerCase(), value]);
}

/** Where the OTEL_* variables say that a signal goes. Throws a ConfigurationError if Belay cannot send it there. */
export function destinationFromEnv(signal: Signal): Destination {
  const variable = (name: string): string => {
    const own = `OTEL_EXPORTER_OTLP_${signal}_${name}`;
    return envText(own) ? own : `OTEL_EXPORTER_OTLP_${name}`;
  };
  const protocol = envText(variable("PROTOCOL"))?.toLowerCase() ?? "http/protobuf";
  if (protocol !== "http/protobuf" && protocol !== "http/json") {
    throw new ConfigurationError(`${variable("PROTOCOL")} is "${protocol}". Use http/protobuf or http/json.`);
  }
  const compression = envText(variable("COMPRESSION"))?.toLowerCase() ?? "none";
  if (compression !== "gzip" && compression !== "none") {
    warnOnce(`${variable("COMPRESSION")} is ignored: "${compression}" is neither gzip nor none.`);
  }
  const endpoint = variable("ENDPOINT");
  const path = endpoint === "OTEL_EXPORTER_OTLP_ENDPOINT" ? `/v1/${signal.toLowerCase()}` : undefined;
  const files = { ca: "CERTIFICATE", cert: "CLIENT_CERTIFICATE", key: "CLIENT_KEY" };
  const tls = Object.entries(files).map(([option, name]) => [option, fileNamedBy(variable(name))]);
  const exportTimeout = otelTimeout(signal === "TRACES" ? "OTEL_BSP_EXPORT_TIMEOUT" : "OTEL_METRIC_EXPORT_TIMEOUT");
  return {
    url: endpointUrl(endpoint, envText(endpoint) ?? "http://localhost:4318", path),
    protocol,
    headers: Object.fromEntries([...headersIn("OTEL_EXPORTER_OTLP_HEADERS"), ...headersIn(variable("HEADERS"))]),
    gzip: compression === "gzip",
    tls: Object.fromEntries(tls.filter(([, text]) => text)),
    timeoutMs: Math.min(otelTimeout(variable("TIMEOUT")) ?? DEFAULT_TIMEOUT_MS, exportTimeout ?? Infinity),
    implicit: envText(endpoint) === undefined,
    bestEffort: signal === "METRICS",
  };
}

/** The `belay serve` that BELAY_COLLECTOR_URL names. */
export function collectorFromEnv(): Destination | undefined {
  const base = envText("BELAY_COLLECTOR_URL");
  if (!base) return undefined;
  const key = envText("BELAY_INGEST_KEY");
  return {
    url: endpointUrl("BELAY_COLLECTOR_URL", base, "/v1/traces"),
    protocol: "http/protobuf",
    headers: key ? { authorization: `Bearer ${key}` } : {},
    timeoutMs: DEFAULT_TIMEOUT_MS,
  };
}
