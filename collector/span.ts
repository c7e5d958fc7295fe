export type Attributes = Record<string, unknown>;

export interface SpanEvent {
  name: string;
  timeMs: number;
  attributes: Attributes;
}

/** A span as the collector stores and serves it: hex ids, flat attributes, and times in epoch milliseconds. */
export interface SpanRecord {
  traceId: string;
  spanId: string;
  parentSpanId: string | null;
  name: string;
  startMs: number;
  endMs: number;
  status: { code: number; message?: string };
  attributes: Attributes;
  events: SpanEvent[];
  resource: Attributes;
}

export interface Totals {
  spans: number;
  input_tokens: number;
  output_tokens: number;
  cost_usd: number;
}

export interface TraceSummary extends Totals {
  trace_id: string;
  name: string;
  service: string | null;
  start_ms: number;
  end_ms: number;
  vetoes: number;
}
