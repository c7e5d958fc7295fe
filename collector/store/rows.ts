/** The records that every back end keeps. */
import type { TraceLabels } from "../api-types.ts";
import type { Figures } from "./figures.ts";

export interface TraceRow extends TraceLabels, Figures {
  /** Spans are keyed by this rising number, so that their index grows at its end. */
  id: number;
  run_id: string | null;
  user_id: string | null;
  tenant: string | null;
  /** When its first span was stored, and its last. */
  opened_ms: number;
  received_ms: number;
  state: string;
}

export type ModelRole = "chat" | "embeddings";
/**
 * How a span bears on counting usage once. A tool or an agent is a boundary between two calls. A total, such as an
 * agent's usage, counts only while no span inside it has any.
 */
export type SpanRole = ModelRole | "total" | "boundary" | "plain";

export interface AgentRow extends Figures {
  id: string;
  name: string;
  framework: string | null;
  start_ms: number;
  end_ms: number;
  sessions: number;
}

export interface SessionRow extends Figures {
  id: string;
  agent: string;
  name: string;
  start_ms: number;
  end_ms: number;
}

export interface MimoriEventRow {
  trace_id: string;
  sequence_number: number;
  event_type: string;
  time_ms: number;
  /** For a start, the number of its end, or the highest there is while it has none. Else 0. */
  open_until: number;
  findings: string;
  payload: string;
}

export interface SpanKey {
  trace_id: string;
  span_id: string;
}

/** A log record that carries one of a span's messages. */
export interface MessageEventRow extends SpanKey {
  id: string;
  /** Its place in the request that brought it. */
  place: number;
  received_ms: number;
  body: string;
}
