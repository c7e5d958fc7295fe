import { hrTimeToMilliseconds } from "@opentelemetry/core";
import type { ReadableSpan, SpanProcessor } from "@opentelemetry/sdk-trace-node";
import { ATTR_GUARD_ACTION, ATTR_INCOMPLETE, ATTR_SERVICE_NAME } from "../../core/attributes.ts";
import { errorMessage, warn, warnOnce } from "../../core/log.ts";
import type { Ingest } from "../ingest/index.ts";
import type { SpanRecord } from "../span.ts";

/** A commit costs several decisions' time, so spans share one. */
const BATCH_MS = 200;
const MAX_UNSTORED = 50_000;
const RESOURCE = { [ATTR_SERVICE_NAME]: "belay-decisions" };

function recordOf(span: ReadableSpan): SpanRecord {
  const { traceId, spanId } = span.spanContext();
  const unfinished = span.ended ? undefined : { [ATTR_GUARD_ACTION]: "allow", [ATTR_INCOMPLETE]: "unreported" };
  return {
    traceId,
    spanId,
    parentSpanId: span.parentSpanContext?.spanId ?? null,
    name: span.name,
    // OTLP counts the kinds from one.
    kind: span.kind + 1,
    startMs: hrTimeToMilliseconds(span.startTime),
    endMs: hrTimeToMilliseconds(span.endTime),
    status: { ...span.status },
    attributes: { ...unfinished, ...span.attributes },
    events: span.events.map(({ name, time, attributes }) => ({
      name,
      timeMs: hrTimeToMilliseconds(time),
      attributes: { ...attributes },
    })),
    scope: span.instrumentationScope.name,
    resource: RESOURCE,
  };
}

/** Stores decisions' spans in batches. An allowed call is stored while it still runs, and again when it ends. */
export class SpanStore implements SpanProcessor {
  private readonly ingest: Ingest;
  private unstored = new Set<ReadableSpan>();
  private readonly drafted = new WeakSet<ReadableSpan>();
  private timer: NodeJS.Timeout | undefined;
  private storing: Promise<void> = Promise.resolve();
  private dropped = 0;

  constructor(ingest: Ingest) {
    this.ingest = ingest;
  }

  onStart(): void {}

  onEnd(span: ReadableSpan): void {
    this.add(span);
  }

  add(span: ReadableSpan): void {
    if (this.unstored.size < MAX_UNSTORED) this.unstored.add(span);
    else this.dropped++;
    this.timer ??= setTimeout(() => this.forceFlush(), BATCH_MS).unref();
  }

  /** Resolves once all that came before is stored, or has failed and waits for another try. */
  forceFlush(): Promise<void> {
    this.storing = this.storing.then(() => this.store());
    return this.storing;
  }

  async shutdown(): Promise<void> {
    await this.forceFlush();
    clearTimeout(this.timer);
    this.dropped += this.unstored.size;
    this.reportDrops();
  }

  private async store(): Promise<void> {
    const spans = [...this.unstored];
    this.unstored = new Set();
    clearTimeout(this.timer);
    this.timer = undefined;
    if (spans.length === 0) return;
    const [drafts, final, outdated] = [[], [], []] as [SpanRecord[], SpanRecord[], SpanRecord[]];
    for (const span of spans) {
      const record = recordOf(span);
      (span.ended ? final : drafts).push(record);
      if (this.drafted.has(span)) outdated.push(record);
      if (!span.ended) this.drafted.add(span);
    }
    try {
      await this.ingest.revise({ drafts, final, outdated });
      this.reportDrops();
    } catch (error) {
      warnOnce(`could not store decisions' spans, and will try again: ${errorMessage(error)}`);
      for (const span of spans) this.add(span);
    }
  }

  private reportDrops(): void {
    if (this.dropped > 0) warn(`dropped ${this.dropped} spans of decisions, which the store did not take.`);
    this.dropped = 0;
  }
}
