export type Attributes = Record<string, unknown>;

export interface SpanEvent {
  name: string;
  timeMs: number;
  attributes: Attributes;
}

export interface SpanLink {
  traceId: string;
  spanId: string;
  attributes: Attributes;
}

/** A span as the collector stores and serves it: hex ids, flat attributes, and times in epoch milliseconds. */
export interface SpanRecord {
  traceId: string;
  spanId: string;
  parentSpanId: string | null;
  name: string;
  /** As in OTLP: 1 internal, 2 server, 3 client, 4 producer, 5 consumer. */
  kind: number;
  startMs: number;
  endMs: number;
  status: { code: number; message?: string };
  attributes: Attributes;
  events: SpanEvent[];
  links?: SpanLink[];
  /** The name of the library that made it. */
  scope?: string;
  resource: Attributes;
}

export const STATUS_ERROR = 2;

export function isObject(value: unknown): value is Attributes {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
