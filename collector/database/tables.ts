import type { Generated } from "kysely";
import type { Severity } from "../../core/pipeline/verdict.ts";
import type { FindingSource } from "../api-types.ts";
import type { Figures } from "../store/figures.ts";
import type { AgentRow, MessageEventRow, MimoriEventRow, SessionRow, SpanRole, TraceRow } from "../store/rows.ts";

export interface SpanRow {
  id: number;
  trace: number;
  span_id: string;
  parent_id: string | null;
  role: SpanRole;
  /** Set on a span whose usage is not counted, because one inside it is. */
  covered: number;
  start_ms: number;
  /** Negated, so that the longer of two spans that start together comes first. */
  minus_end_ms: number;
  /** The id of a text. */
  resource: number;
  /** The ids of the texts for the holes in `body`, as JSON. */
  refs: string | null;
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
  spans: SpanRow;
  texts: { id: number; digest: string; size: number; refs: string | null; body: Uint8Array };
  text_uses: { text: number; owner: number };
  /** The users, tenants and sessions of a trace whose spans name more than one. */
  trace_subjects: { kind: "user" | "tenant" | "session"; name: string; trace: number };
  pending_sums: { id: Generated<number>; changes: string };
  /** These two are what an earlier Belay stored, until it has been moved. */
  unmoved_spans: Omit<SpanRow, "start_ms" | "minus_end_ms" | "resource" | "refs"> & { resource: string };
  resources: { id: string; attributes: string };
  /** `parts` is 0 until it has a filter. The figures are the highest of its traces'. */
  text_blocks: Record<"id" | "parts" | "weight" | "made_ms" | "micros" | "nano_usd", number> &
    Record<"traces" | "spans" | "texts", string>;
  text_filters: { id: number; bits: Uint8Array };
  rollups: RollupRow;
  agents: AgentRow;
  sessions: SessionRow;
  findings: FindingRow;
  /** Stands in for `traces` where those are in ClickHouse. `findings` is only above zero, and is no count. */
  flagged_traces: Pick<TraceRow, "trace_id" | "agent" | "session" | "findings" | "received_ms"> & {
    id: Generated<number>;
    version: number;
  };
  leases: { name: string; holder: string; expires_ms: number };
  finding_counts: { rule: string; severity: Severity; total: number; unresolved: number };
  deliveries: {
    id: string;
    target: string;
    finding: string;
    approval?: string | null;
    /** A `Notice` as JSON. */
    notice?: string | null;
    attempts: number;
    due_ms: number;
  };
  disabled_rules: { name: string };
  mimori_events: MimoriEventRow & { refs: string | null };
  message_events: MessageEventRow & { refs: string | null };
  ingest_keys: KeyRow;
}
