import * as attr from "../../core/attributes.ts";
import { reportFault } from "../../core/log.ts";
import type { Finding } from "../../core/pipeline/verdict.ts";
import { costOf } from "../../core/pricing/index.ts";
import type { PolicyRules } from "../../guards/schema.ts";
import { type Feedback, isFeedback } from "../feedback/store.ts";
import { dropGarbage } from "../garbage.ts";
import type { Stores } from "../services.ts";
import type { LogRecord, SpanRecord } from "../span.ts";
import { type Entry, entryFor, findingFor, wholeSpan } from "../store/entry.ts";
import { messageEventIds } from "../store/message-event-ids.ts";
import type { SpanKey } from "../store/rows.ts";
import type { TraceWriter } from "../store/trace-store.ts";
import { Histories } from "../texts/histories.ts";
import { charsOf } from "../texts/pack.ts";
import { Splitter } from "../texts/split.ts";
import type { Batch } from "./batch.ts";
import { Detector } from "./detector.ts";
import { maskEarlier, maskOnce } from "./masker.ts";
import { MessageEvents, spansThatMayHaveLogs } from "./message-events.ts";
import { normalise, type Pricer } from "./normalise.ts";
import { RequestedCalls } from "./requested-calls.ts";
import { scrub } from "./scrub.ts";

/** 2^64 nanoseconds, the last time that OTLP can express. */
const MAX_TIME_MS = 2 ** 64 / 1e6;
/** After each step of work on such a span, its copies are dropped, and the rules do not keep its texts. */
const LARGE_SPAN_CHARS = 250_000;

const isTraceId = (id: string): boolean => /^(?!0+$)[\da-f]{32}$/.test(id);
const isSpanId = (id: string): boolean => /^(?!0+$)[\da-f]{16}$/.test(id);
const isTime = (ms: number): boolean => ms > 0 && ms <= MAX_TIME_MS;

/** A span with a missing time or a parent of zeros is still worth having. */
function repairIdsAndTimes(span: SpanRecord): void {
  if (span.parentSpanId === span.spanId || !isSpanId(span.parentSpanId ?? "")) span.parentSpanId = null;
  if (!isTime(span.startMs)) span.startMs = isTime(span.endMs) ? span.endMs : Date.now();
  if (!isTime(span.endMs) || span.endMs < span.startMs) span.endMs = span.startMs;
  for (const event of span.events) if (!isTime(event.timeMs)) event.timeMs = span.startMs;
}

/** Meets masked spans as they are stored, and again if they are sent again. */
type SpansHook = (spans: readonly SpanRecord[]) => Promise<void>;

/** What happens to a span between its decoding and the store: normalise, detect, redact. */
export class Ingest {
  readonly detector: Detector;
  readonly price: Pricer = (model, usage) => costOf(model, usage, this.prices);
  readonly entryFor = (span: SpanRecord): Entry => entryFor(span, this.splitter);
  readonly histories = new Histories();
  private readonly splitter = new Splitter(this.histories);
  readonly mask = maskOnce(this.histories);
  private prices: PolicyRules["prices"];
  private readonly writer: TraceWriter;
  private readonly feedback: Feedback;
  private readonly onSpans: SpansHook | undefined;
  private readonly messageEvents: MessageEvents;
  private requestedCalls = new RequestedCalls();
  private readonly listeners: ((spans: readonly SpanRecord[]) => void)[] = [];

  constructor({ traces, control }: Stores, policy: PolicyRules, onSpans?: SpansHook) {
    this.feedback = control.feedback;
    this.onSpans = onSpans;
    this.writer = traces;
    this.detector = new Detector(control, policy);
    this.messageEvents = new MessageEvents(traces, this.detector, this);
    this.prices = policy.prices;
  }

  usePolicy(policy: PolicyRules): void {
    this.detector.usePolicy(policy);
    this.prices = policy.prices;
    this.histories.clear();
  }

  /** Drops what is remembered of recent conversations, as an erasure must. */
  forget(): void {
    this.histories.clear();
    this.detector.forget();
    this.requestedCalls = new RequestedCalls();
  }

  /** Resolves once the spans are durable, with the number that were left out for want of valid ids. */
  async spans(decoded: readonly SpanRecord[]): Promise<number> {
    await this.detector.refresh();
    const valid = decoded.filter(({ traceId, spanId }) => isTraceId(traceId) && isSpanId(spanId));
    const spans = valid.filter((span) => !isFeedback(span));
    if (spans.length < valid.length) await this.feedback.addSpans(valid.filter(isFeedback));
    this.prepare(spans);
    const hooked = this.onSpans?.(spans);
    // Not awaited here, which would keep the decoded spans alive.
    const stored = this.store(spans.map(this.entryFor), spansThatMayHaveLogs(spans), decoded.length - valid.length);
    return hooked ? Promise.all([stored, hooked]).then(([rejected]) => rejected) : stored;
  }

  private async store(entries: readonly Entry[], bare: readonly SpanKey[], rejected: number): Promise<number> {
    const added = entries.length > 0 ? await this.writer.append(entries) : [];
    if (this.listeners.length > 0) this.announce(added.map(wholeSpan));
    await this.messageEvents.joinTo(bare);
    return rejected;
  }

  /** For the collector's own spans. Listeners hear only of `final` ones. Those also in `outdated` replace a draft. */
  async revise({ drafts, final, outdated }: Record<"drafts" | "final" | "outdated", SpanRecord[]>): Promise<void> {
    await this.detector.refresh();
    const entries = this.prepare([...drafts, ...final]).map(this.entryFor);
    const traceIds = [...drafts, ...final, ...outdated].map(({ traceId }) => traceId);
    await this.writer.edit(traceIds, async (editor) => {
      for (const { traceId, spanId } of outdated) await editor.remove(traceId, [spanId]);
      await editor.add(entries);
    });
    await this.onSpans?.(final);
    this.announce(final);
  }

  private prepare(spans: readonly SpanRecord[]): readonly SpanRecord[] {
    const large = new Set<SpanRecord>();
    for (const span of spans) {
      repairIdsAndTimes(span);
      if (charsOf(span) > LARGE_SPAN_CHARS) large.add(span);
      if (large.has(span)) dropGarbage();
      normalise(span, this.price);
    }
    this.requestedCalls.complete(spans);
    for (const span of spans) {
      const pause = large.has(span) ? dropGarbage : undefined;
      pause?.();
      // Before masking, which would hide a leaked secret from the rules.
      this.detector.inspect(span);
      if (pause) this.detector.forget();
      pause?.();
      scrub(span, this.mask);
      maskEarlier(this.histories, span.attributes);
      pause?.();
    }
    return spans;
  }

  logs(batch: Batch<LogRecord>): Promise<unknown> {
    const idOf = messageEventIds();
    let count = 0;
    return batch.storeWith(async (records) => {
      const firstPlace = count;
      count += records.length;
      await this.feedback.addLogs(records.filter(({ traceId }) => isTraceId(traceId)));
      await this.messageEvents.add(
        records.filter(({ traceId, spanId }) => isTraceId(traceId) && isSpanId(spanId)),
        idOf,
        firstPlace,
      );
      return 0;
    });
  }

  /** Hears of each span once, redacted, after this collector has committed it. The listener must not wait. */
  onStored(listener: (spans: readonly SpanRecord[]) => void): void {
    this.listeners.push(listener);
  }

  announce(spans: readonly SpanRecord[]): void {
    for (const listener of spans.length > 0 ? this.listeners : []) {
      try {
        listener(spans);
      } catch (error) {
        reportFault("pass on stored spans", error);
      }
    }
  }

  /** Records what a review found in a stored span. It is counted, shown and sent to webhooks like any other finding. */
  flag(span: SpanRecord, finding: Finding): Promise<void> {
    const event = { name: attr.EVENT_FINDING, timeMs: span.endMs, attributes: { ...finding, source: "judge" } };
    return this.writer.edit([span.traceId], (editor) => editor.flag(span.traceId, findingFor(span, event)));
  }
}
