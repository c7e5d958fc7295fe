import type { Agent, ClientRequest, IncomingMessage } from "node:http";
import type { ReadableSpan } from "@opentelemetry/sdk-trace-node";
import { lazy } from "../../core/lazy.ts";
import { NAME, VERSION } from "../../core/version.ts";
import type { Batch } from "../delivery/batch-processor.ts";
import { clientFor, replyOf, supervise, wasStale } from "../delivery/http.ts";
import type { Destination, Reply } from "../delivery/types.ts";

const SPAN_OVERHEAD_BYTES = 1000;

/** The official packages, which only a process that sends JSON loads. */
const serializers = lazy((): typeof import("@opentelemetry/otlp-transformer") =>
  require("@opentelemetry/otlp-transformer"),
);
const exporters = (): typeof import("@opentelemetry/exporter-trace-otlp-http") =>
  require("@opentelemetry/exporter-trace-otlp-http");

/**
 * The official exporter's transport, beneath its retries. Its `export` would not take spooled bytes, hides a partial
 * success, and waits on timers that hold an exit up. The package is bundled, so its version is the tested one.
 */
interface ExporterInternals {
  _delegate: { _transport: { _transport: { send(body: Uint8Array, timeoutMs: number): Promise<Sent> } } };
}

interface Sent {
  readonly data?: Buffer;
  readonly error?: NodeJS.ErrnoException & { readonly data?: string };
}

type AddRequest = (request: ClientRequest, options: object) => void;

/** Makes one request with the official exporter, through the global agent, which holds the app's proxy settings. */
export async function postJson(destination: Destination, body: Uint8Array, signal: AbortSignal): Promise<Reply> {
  const { url, headers, gzip, tls, timeoutMs } = destination;
  const globalAgent = clientFor(url).globalAgent as unknown as Agent & { addRequest: AddRequest };
  let request: ClientRequest | undefined;
  let response: IncomingMessage | undefined;
  const addRequest: AddRequest = (added, options) => {
    request = added.on("response", (message) => (response = message));
    supervise(request, destination, signal);
    globalAgent.addRequest(request, { ...options, ...tls });
    if (signal.aborted) request.destroy(signal.reason);
  };
  const exporter = new (exporters().OTLPTraceExporter)({
    url,
    headers,
    compression: (gzip ? "gzip" : "none") as never,
    userAgent: `${NAME}/${VERSION}`,
    httpAgentOptions: () => Object.assign(Object.create(globalAgent), { addRequest }),
  });
  const { data, error } = await (exporter as unknown as ExporterInternals)._delegate._transport._transport.send(
    body,
    timeoutMs,
  );
  if (response) return replyOf(response, data ?? Buffer.from(error?.data ?? ""));
  if (error && wasStale(request, error)) return postJson(destination, body, signal);
  throw error;
}

/** A payload of JSON holds one request a line. */
export class JsonBatch implements Batch<ReadableSpan> {
  size = 0;
  private readonly spans: ReadableSpan[] = [];

  get count(): number {
    return this.spans.length;
  }

  add(span: ReadableSpan): void {
    this.spans.push(span);
    this.size += SPAN_OVERHEAD_BYTES;
    for (const value of Object.values(span.attributes)) if (typeof value === "string") this.size += value.length;
  }

  finish(): Uint8Array {
    const request = serializers().JsonTraceSerializer.serializeRequest(this.spans) as Uint8Array;
    return Buffer.concat([request, Buffer.from("\n")]);
  }
}
