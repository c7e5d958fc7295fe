import { warn } from "../core/log.ts";
import { envText } from "../core/settings.ts";
import { type MimoriExporter, mimoriFromEnv } from "../exporter/mimori/exporter.ts";
import { isLoopback } from "./access/middleware.ts";
import type { Ingest } from "./ingest/index.ts";
import { MIMORI_SCOPE } from "./mimori/spans.ts";

/** Passes the spans that come over OTLP on to the MIMORI server that the environment names, if any. */
export function forwardToMimori(ingest: Ingest, ownPort: number): MimoriExporter | undefined {
  const named = envText("MIMORI_API_URL") ?? "";
  const target = URL.canParse(named) ? new URL(named) : undefined;
  // The same variable points MIMORI's handlers at this collector, and may be set in the shell that starts it.
  if (target && isLoopback(target.hostname) && Number(target.port) === ownPort) {
    warn("MIMORI_API_URL names this collector, so nothing is forwarded.");
    return undefined;
  }
  const mimori = mimoriFromEnv();
  if (mimori) ingest.onStored((spans) => mimori.forward(spans.filter(({ scope }) => scope !== MIMORI_SCOPE)));
  return mimori;
}
