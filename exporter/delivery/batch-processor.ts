import { join } from "node:path";
import { isMainThread } from "node:worker_threads";
import { ROOT_CONTEXT } from "@opentelemetry/api";
import { suppressTracing } from "@opentelemetry/core";
import { reportFault, warn } from "../../core/log.ts";
import { REDACTED } from "../../core/redaction/index.ts";
import type { Tracing } from "../../core/runtime.ts";
import { envCount } from "../../core/settings.ts";
import { appStateDir } from "../../core/state-dir.ts";
import { otelNumber } from "../settings.ts";
import { RetryQueue } from "./retry-queue.ts";
import { Spool, type SpoolSettings } from "./spool.ts";
import type { Destination, Payload, Post, SendFailure } from "./types.ts";

/** Encodes items as they come. */
export interface Batch<Item> {
  readonly count: number;
  /** About how many bytes it holds. */
  readonly size: number;
  add(item: Item): void;
  finish(): Uint8Array;
  /** Takes back the memory of a body that nothing refers to any more. */
  recycle?(body: Uint8Array): void;
}

/** What the last moments of a process need from a processor. */
export type OpenProcessor = Omit<BatchProcessor<never>, "onEnd">;

export const delivery = {
  open: new Set<OpenProcessor>(),
  /** Goes up with each span that a processor takes. */
  activity: 0,
  /** Called as each span starts and ends, since the process then has one that it could lose. */
  onSpan: undefined as (() => void) | undefined,
  /** Called before a flush or the last send, to add what is not a span. */
  beforeFlush: undefined as (() => void) | undefined,
  /** Called once no span waits. Sends the metrics if it may, and answers whether any are still unsent. */
  onIdle: undefined as (() => boolean) | undefined,
  /** Where the app's instrumentations look for their context, so that they trace no export. */
  contexts: undefined as Pick<Tracing, "withContext"> | undefined,
  onDropped: undefined as ((destination: Destination, count: number) => void) | undefined,
};

const DEFAULT_DELAY_MS = 1000;
const DEFAULT_BATCH_SPANS = 512;
const MAX_BATCH_BYTES = 1_000_000;
const DEFAULT_SPOOL_MB = 1024;
/** Many apps never run anything on the default endpoint, and should not pay for it in disk. */
const IMPLICIT_SPOOL_MB = 32;
const NO_SUCH_ROUTE = /^(HTTP (404|405|501)|gRPC status 12)\b/;
const REPORT_AFTER_MS = 60_000;
const RECOVER_EVERY_MS = 180_000;
const MAX_FLUSH_MS = 30_000;

export function untraced<Result>(send: () => Result): Result {
  return delivery.contexts ? delivery.contexts.withContext(suppressTracing(ROOT_CONTEXT), send) : send();
}

function spoolRoot(): string | undefined {
  try {
    return join(appStateDir(process.cwd()), "spool");
  } catch {
    // A process can have neither a working directory nor a home.
    return undefined;
  }
}

/** Batches what has ended for one destination. For spans, it is a SpanProcessor. */
export class BatchProcessor<Item> {
  readonly destination: Destination;
  readonly queue: RetryQueue;
  readonly spool: Spool | undefined;
  readonly spoolSettings: SpoolSettings | undefined;
  droppedSpans = 0;
  /** Metrics only: the backend has no route for them. */
  routeMissing = false;
  private readonly newBatch: () => Batch<Item>;
  private readonly delayMs = otelNumber("OTEL_BSP_SCHEDULE_DELAY", 0) ?? DEFAULT_DELAY_MS;
  private readonly maxBatchSpans: number;
  private batch: Batch<Item>;
  private timer: NodeJS.Timeout | undefined;
  private recoveryTimer: NodeJS.Timeout | undefined;
  private hasWarned = false;
  private dropReason = "";
  private hasReportedDrops = false;
  private hasFailed = false;

  constructor(destination: Destination, newBatch: () => Batch<Item>, post?: Post) {
    const maxQueueSpans = otelNumber("OTEL_BSP_MAX_QUEUE_SIZE");
    const batchSpans = otelNumber("OTEL_BSP_MAX_EXPORT_BATCH_SIZE") ?? DEFAULT_BATCH_SPANS;
    this.destination = destination;
    this.newBatch = newBatch;
    this.batch = newBatch();
    this.maxBatchSpans = Math.min(batchSpans, maxQueueSpans ?? Infinity);
    const root = destination.bestEffort ? undefined : spoolRoot();
    const megabytes = envCount("BELAY_SPOOL_MAX_MB") ?? (destination.implicit ? IMPLICIT_SPOOL_MB : DEFAULT_SPOOL_MB);
    this.spoolSettings = root ? { root, maxBytes: megabytes * 2 ** 20, maxFileSpans: this.maxBatchSpans } : undefined;
    this.spool = this.spoolSettings && new Spool(this.spoolSettings, destination);
    this.queue = new RetryQueue({
      destination,
      maxQueueSpans,
      spool: this.spool,
      post,
      warned: (message) => this.warned(message),
      around: untraced,
      dropped: (count, reason) => this.dropped(count, reason),
      failed: (failure) => this.failed(failure),
      settled: ({ body }) => this.batch.recycle?.(body),
    });
    delivery.open.add(this);
    if (this.spool) this.recoverIn(DEFAULT_DELAY_MS);
  }

  /** Whether a last send would deliver anything. Nothing may ever listen on the default endpoint, so its spool can wait. */
  get hasPendingSpans(): boolean {
    const { destination, queue } = this;
    if (destination.bestEffort) return false;
    if (this.batch.count > 0) return true;
    return destination.implicit && queue.lastFailure ? queue.spansInMemory > 0 : queue.hasWork;
  }

  onStart(): void {
    if (!this.destination.bestEffort) delivery.onSpan?.();
  }

  onEnd(item: Item): void {
    delivery.activity++;
    this.onStart();
    try {
      this.batch.add(item);
    } catch (error) {
      reportFault("encode a span", error);
      return void this.dropped(1, "it could not be encoded");
    }
    // A worker thread can be stopped with no notice, so its spans go to disk as they end.
    if (!isMainThread && this.spool) this.closeBatch(true);
    if (this.batch.count >= this.maxBatchSpans || this.batch.size >= MAX_BATCH_BYTES) this.closeBatch();
    else this.timer ??= setTimeout(() => this.send(), this.delayMs).unref();
  }

  forceFlush(timeoutMs = Math.min(this.destination.timeoutMs, MAX_FLUSH_MS)): Promise<void> {
    this.closeBatch();
    return this.queue.drain(timeoutMs);
  }

  async shutdown(): Promise<void> {
    clearTimeout(this.recoveryTimer);
    await this.forceFlush();
    const { payloads, spoolError } = this.queue.persist();
    this.dropUnsent(payloads, spoolError);
    this.reportDrops();
    delivery.open.delete(this);
  }

  dropUnsent(payloads: readonly Pick<Payload, "count">[], spoolError = "there is no spool"): void {
    const count = payloads.reduce((sum, payload) => sum + payload.count, 0);
    if (count > 0) this.dropped(count, spoolError);
  }

  /** Drops are reported at exit, or sooner in a process that lives on, since it may be killed. */
  dropped(count: number, reason: string): void {
    if (this.destination.bestEffort) this.routeMissing ||= NO_SUCH_ROUTE.test(reason);
    if (count === 0 || this.destination.bestEffort) return;
    delivery.onDropped?.(this.destination, count);
    const first = this.droppedSpans === 0;
    this.droppedSpans += count;
    this.dropReason = reason;
    if (first)
      setTimeout(
        () => this.reportDrops(" Further drops are counted only in belay.spans.dropped."),
        REPORT_AFTER_MS,
      ).unref();
  }

  /** Writes one line at most, in the life of the process. */
  reportDrops(more = ""): void {
    const { destination, droppedSpans } = this;
    if (droppedSpans === 0 || this.hasReportedDrops) return;
    this.hasReportedDrops = true;
    // Every run of an app that has no backend would otherwise end with this line.
    if (destination.implicit && this.hasFailed && this.spool?.isFirstToReport() === false) return;
    warn(
      `dropped ${droppedSpans} span${droppedSpans === 1 ? "" : "s"} for ${this.origin}: ${this.masked(this.dropReason)}.${more}`,
    );
  }

  private get origin(): string {
    return new URL(this.destination.url).origin;
  }

  failed({ reason, retryAfterMs }: SendFailure): void {
    if (this.hasFailed || retryAfterMs !== undefined) return;
    this.hasFailed = true;
    if (this.destination.implicit) return;
    warn(`cannot send to ${this.origin} (${this.masked(reason)}). Spans are kept for another try.`);
  }

  warned(message: string): void {
    if (this.hasWarned || this.destination.bestEffort) return;
    this.hasWarned = true;
    warn(`${this.origin} took the spans, with a warning: ${this.masked(message)}`);
  }

  /** A server's reason can quote the key that it refused. */
  private masked(reason: string): string {
    const secrets = Object.values(this.destination.headers).flatMap((value) => value.match(/\S{8,}/g) ?? []);
    return secrets.reduce((text, secret) => text.replaceAll(secret, REDACTED), reason);
  }

  /** Looks for spans that other processes have left behind, now and then. */
  private recoverIn(delayMs: number): void {
    this.recoveryTimer = setTimeout(() => {
      this.spool?.adoptRotated();
      this.queue.scheduleSend(0);
      const expired = this.spool?.sweep();
      if (expired) warn(`dropped ${expired} spans that waited for 7 days for a destination that is no longer set.`);
      this.recoverIn(RECOVER_EVERY_MS);
    }, delayMs).unref();
  }

  private send(): void {
    this.timer = undefined;
    this.closeBatch();
    this.queue.scheduleSend(0);
  }

  /** Hands the open batch to the queue. */
  closeBatch(durable = false): void {
    const { batch } = this;
    if (batch.count === 0) return;
    const body = batch.finish();
    if (!this.queue.add({ body, count: batch.count }, durable)) batch.recycle?.(body);
    this.batch = this.newBatch();
  }
}
