import type { Generated } from "kysely";
import type { Severity } from "../../core/pipeline/verdict.ts";
import type { FindingSource } from "../api-types.ts";
import type { Figures } from "../store/figures.ts";
import type { AgentRow, MessageEventRow, MimoriEventRow, SessionRow, SpanRole, TraceRow } from "../store/rows.ts";

export interface SpanRow {
  trace: number;
  span_id: string;
  parent_id: string | null;
  role: SpanRole;
  /** Set on a span whose usage is not counted, because one inside it is. */
  covered: number;
  resource: string;
  body: string;
}

export type Dimension = "total" | "latency" | "model" | "tool";

export interface RollupRow extends Figures {
  /** The bucket's length in minutes. */
  grain: number;
  /** Empty for all agents together. */
  agent: string;
  dimension: Dimension;
  bucket: number;
  name: string;
}

export interface FindingRow {
  id: string;
  trace: number;
  span_id: string;
  span_name: string;
  /** The MIMORI event that it was found in. */
  sequence_number: number | null;
  time_ms: number;
  rule: string;
  category: string;
  severity: Severity;
  surface: string;
  source: FindingSource;
  stopped: number;
  /** Whether its span only quotes the tool call that it was found in. */
  quoted: number;
  resolved_ms: number | null;
}

export interface KeyRow {
  id: string;
  name: string;
  prefix: string;
  digest: string;
  spans_per_minute: number;
  created_ms: number;
  expires_ms: number | null;
  last_used_ms: number | null;
  revoked_ms: number | null;
}

export interface Tables {
  revisions: { topic: string; revision: number };
  traces: TraceRow;
  resources: { id: string; seen_ms: number; attributes: string };
  spans: SpanRow & { id: Generated<number> };
  /** The spans after `after_id`, up to `id`. `traces` lists theirs as JSON, and the figures are the highest of those. */
  text_blocks: { id: number; after_id: number; parts: number; micros: number; nano_usd: number; traces: string };
  text_filters: { id: number; bits: Uint8Array };
  rollups: RollupRow;
  agents: AgentRow;
  sessions: SessionRow;
  findings: FindingRow;
  finding_counts: { rule: string; severity: Severity; total: number; unresolved: number };
  deliveries: {
    id: string;
    target: string;
    finding: string;
    approval?: string | null;
    attempts: number;
    due_ms: number;
  };
  disabled_rules: { name: string };
  mimori_events: MimoriEventRow;
  message_events: MessageEventRow;
  ingest_keys: KeyRow;
}
