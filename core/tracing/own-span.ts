import {
  type Attributes,
  type AttributeValue,
  type Exception,
  type HrTime,
  type Link,
  type SpanContext,
  SpanKind,
  type SpanOptions,
  type SpanStatus,
  SpanStatusCode,
  type TimeInput,
} from "@opentelemetry/api";
import { hrTimeDuration, isAttributeValue } from "@opentelemetry/core";
import type { ReadableSpan, Span, SpanProcessor, TimedEvent } from "@opentelemetry/sdk-trace-node";
import { errorType } from "../log.ts";
import { now, toHrTime } from "../pipeline/clock.ts";

/** What all the spans that go one way have in common. */
export interface SpanRoute {
  readonly resource: ReadableSpan["resource"];
  readonly scope: ReadableSpan["instrumentationScope"];
  readonly processors: readonly SpanProcessor[];
  readonly maxValueLength: number | undefined;
  readonly maxEvents: number;
}

export const DEFAULT_MAX_EVENTS = 128;
const UNSET: SpanStatus = { code: SpanStatusCode.UNSET };

function usable(given: Attributes | undefined, maxLength: number | undefined): Attributes {
  const attributes: Attributes = {};
  for (const key in given) {
    const value = given[key];
    if (typeof value === "string") attributes[key] = maxLength ? value.slice(0, maxLength) : value;
    else if (typeof value === "number" || (value != null && isAttributeValue(value))) attributes[key] = value;
  }
  return attributes;
}

/**
 * The span of one of Belay's operations. The SDK's own checks and copies each attribute three times, into an object
 * that V8 then stores as a hash table. On a small call that is a third of all that Belay may cost.
 */
export class OwnSpan implements Span {
  name: string;
  readonly kind: SpanKind;
  readonly parentSpanContext: SpanContext | undefined;
  readonly attributes: Attributes;
  readonly events: TimedEvent[] = [];
  readonly links: Link[] = [];
  readonly startTime: HrTime;
  endTime: HrTime;
  status: SpanStatus = UNSET;
  ended = false;
  droppedEventsCount = 0;
  readonly droppedAttributesCount = 0;
  readonly droppedLinksCount = 0;
  private readonly ids: SpanContext;
  private readonly route: SpanRoute;

  constructor(name: string, options: SpanOptions, ids: SpanContext, parent: SpanContext | undefined, route: SpanRoute) {
    this.name = name;
    this.kind = options.kind ?? SpanKind.INTERNAL;
    this.parentSpanContext = parent;
    this.attributes = usable(options.attributes, route.maxValueLength);
    this.startTime = options.startTime as HrTime;
    this.endTime = this.startTime;
    this.ids = ids;
    this.route = route;
  }

  get resource(): ReadableSpan["resource"] {
    return this.route.resource;
  }

  get instrumentationScope(): ReadableSpan["instrumentationScope"] {
    return this.route.scope;
  }

  get duration(): HrTime {
    return hrTimeDuration(this.startTime, this.endTime);
  }

  spanContext(): SpanContext {
    return this.ids;
  }

  isRecording(): boolean {
    return !this.ended;
  }

  setAttribute(key: string, value?: AttributeValue): this {
    return this.setAttributes({ [key]: value });
  }

  setAttributes(attributes: Attributes): this {
    if (!this.ended) Object.assign(this.attributes, usable(attributes, this.route.maxValueLength));
    return this;
  }

  addEvent(name: string, given?: Attributes | TimeInput): this {
    if (this.ended) return this;
    const attributes = usable(
      given?.constructor === Object ? (given as Attributes) : undefined,
      this.route.maxValueLength,
    );
    if (this.events.length < this.route.maxEvents) this.events.push({ name, attributes, time: toHrTime(now()) });
    else this.droppedEventsCount++;
    return this;
  }

  addLink(link: Link): this {
    return this.addLinks([link]);
  }

  addLinks(links: Link[]): this {
    if (!this.ended) this.links.push(...links);
    return this;
  }

  setStatus(status: SpanStatus): this {
    if (!this.ended) this.status = status;
    return this;
  }

  updateName(name: string): this {
    if (!this.ended) this.name = name;
    return this;
  }

  /** Only the type: a message is content, and this may be called by code that knows nothing of the capture setting. */
  recordException(exception: Exception): void {
    this.addEvent("exception", { "exception.type": errorType(exception) });
  }

  end(time?: TimeInput): void {
    if (this.ended) return;
    this.ended = true;
    this.endTime = Array.isArray(time) ? time : toHrTime(now());
    if (this.duration[0] < 0) this.endTime = this.startTime;
    for (const processor of this.route.processors) processor.onEnd(this);
  }
}
