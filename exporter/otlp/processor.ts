import { context, ROOT_CONTEXT } from "@opentelemetry/api";
import { suppressTracing } from "@opentelemetry/core";
import type { ReadableSpan, SpanProcessor } from "@opentelemetry/sdk-trace-node";
import { errorMessage, warnOnce } from "../../core/log.ts";
import { envText } from "../../core/settings.ts";
import type { OtlpDestination } from "./destination.ts";
import { ProtobufBatch } from "./protobuf-spans.ts";

const MAX_BATCH_SPANS = 512;
const MAX_BATCH_BYTES = 1_000_000;

interface Batch {
  readonly count: number;
  readonly size: number;
  add(span: ReadableSpan): void;
  finish(): Uint8Array;
}

class JsonBatch implements Batch {
  readonly size = 0;
  private readonly spans: ReadableSpan[] = [];

  get count(): number {
    return this.spans.length;
  }

  add(span: ReadableSpan): void {
    this.spans.push(span);
  }

  finish(): Uint8Array {
    const transformer: typeof import("@opentelemetry/otlp-transformer") = require("@opentelemetry/otlp-transformer");
    return transformer.JsonTraceSerializer.serializeRequest(this.spans) as Uint8Array;
  }
}

function post({ url, protocol, headers, gzip, timeoutMs }: OtlpDestination, body: Uint8Array): Promise<void> {
  const { request } = process.getBuiltinModule(
    url.protocol === "https:" ? "node:https" : "node:http",
  ) as typeof import("node:http");
  const sent = {
    ...headers,
    "content-type": protocol === "http/json" ? "application/json" : "application/x-protobuf",
    ...(gzip && { "content-encoding": "gzip" }),
  };
  return new Promise((resolve, reject) => {
    request(url, { method: "POST", headers: sent, signal: AbortSignal.timeout(timeoutMs) }, (response) => {
      response.on("error", reject).resume();
      if (response.statusCode && response.statusCode < 300) resolve();
      else reject(new Error(`HTTP ${response.statusCode}`));
    })
      .on("error", reject)
      .end(gzip ? process.getBuiltinModule("node:zlib").gzipSync(body) : body);
  });
}

/** Batches ended spans and posts them to one OTLP endpoint. */
export class OtlpProcessor implements SpanProcessor {
  private readonly destination: OtlpDestination;
  private readonly delayMs = Number(envText("OTEL_BSP_SCHEDULE_DELAY")) || 1000;
  private readonly sending = new Set<Promise<void>>();
  private batch: Batch | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(destination: OtlpDestination) {
    this.destination = destination;
  }

  onStart(): void {}

  onEnd(span: ReadableSpan): void {
    if (!this.batch) {
      this.batch = this.destination.protocol === "http/json" ? new JsonBatch() : new ProtobufBatch();
      this.timer = setTimeout(() => this.send(), this.delayMs).unref();
    }
    this.batch.add(span);
    if (this.batch.count >= MAX_BATCH_SPANS || this.batch.size >= MAX_BATCH_BYTES) this.send();
  }

  async forceFlush(): Promise<void> {
    this.send();
    await Promise.all(this.sending);
  }

  shutdown(): Promise<void> {
    return this.forceFlush();
  }

  private send(): void {
    const { batch, destination } = this;
    if (!batch) return;
    this.batch = undefined;
    clearTimeout(this.timer);
    const sending = context
      .with(suppressTracing(ROOT_CONTEXT), async () => post(destination, batch.finish()))
      .catch((error) => warnOnce(`dropped spans for ${destination.url.origin}: ${error.code ?? errorMessage(error)}`))
      .finally(() => this.sending.delete(sending));
    this.sending.add(sending);
  }
}
