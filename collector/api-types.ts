/** What the collector's API answers with. Only types live here, so that the dashboard can import them. */

import type { Severity } from "../core/pipeline/verdict.ts";
import type { MeanScore, RunFeedback } from "./feedback/types.ts";
import type { SpanRecord } from "./span.ts";
import type { Template } from "./texts/template.ts";
import type { PackedSpan } from "./texts/unpack.ts";

export type { SpanEvent, SpanRecord } from "./span.ts";
export type { Severity };

/** Every refusal. `error` repeats the message in MIMORI's shape. */
export interface ApiError {
  message: string;
  error: { code: string; message: string };
}

export interface Totals {
  spans: number;
  input_tokens: number;
  output_tokens: number;
  cost_usd: number;
  /** Model calls that reported tokens and have no price, and so are missing from `cost_usd`. */
  unpriced: number;
  /** Failed spans. A veto is not counted as an error. */
  errors: number;
  vetoes: number;
  findings: number;
}

export interface Stats extends Totals {
  traces: number;
}

export interface Period extends Totals {
  runs: number;
  /** Run durations, from a histogram. Null where there were no runs. */
  p50_ms: number | null;
  p95_ms: number | null;
}

export type TotalsBy = "agent" | "model" | "tool" | "user" | "tenant";
/** The largest first. `duration` is the mean. */
export type TotalsSort = "cost" | "tokens" | "duration" | "calls";

export interface TotalsPage {
  /** The period asked for, widened as the overview's is. */
  from_ms: number;
  to_ms: number;
  rows: Breakdown[];
  /** How many more rows there are past the limit. */
  omitted: number;
}

/** One agent, model, tool, user or tenant over a period. */
export interface Breakdown extends Totals {
  /** Empty for the runs that name no user, or no tenant. */
  name: string;
  /** Of a user. The same id in two tenants is two users. */
  tenant?: string | null;
  /** Calls of a model or tool, and otherwise runs. */
  calls: number;
  mean_ms: number;
}

export interface Overview {
  /** The period asked for, widened to whole buckets. */
  from_ms: number;
  to_ms: number;
  bucket_ms: number;
  totals: Period;
  /** Every bucket, empty ones included, oldest first. */
  series: (Period & { start_ms: number })[];
  models: Breakdown[];
  tools: Breakdown[];
  agents: Breakdown[];
  /** Over all time and all agents. */
  open_findings: Record<Severity, number>;
}

/** Pass `next` as `cursor` for the following page. It is null on the last one. */
export interface Page {
  next: string | null;
}

/** The order of a list: the largest or the newest first. */
export type Sort = "time" | "cost" | "duration" | "tokens";
/** For sessions and agents. `time` is their last activity, and `duration` the time that their runs took. */
export type GroupSort = Sort | "runs";
export type FindingSort = "time" | "severity";

export interface Agent extends Totals {
  id: string;
  name: string;
  framework: string | null;
  runs: number;
  session_count: number;
  start_ms: number;
  end_ms: number;
  last_seen_at: string;
  event_count: number;
}

export interface Session extends Totals {
  id: string;
  agent: string;
  /** The conversation id that the app gave. */
  external_session_id: string;
  runs: number;
  start_ms: number;
  end_ms: number;
  started_at: string;
  ended_at: string;
  event_count: number;
  detection_count: number;
}

export interface SessionPage extends Page {
  sessions: Session[];
}

export interface TraceLabels {
  trace_id: string;
  name: string;
  /** The outermost agent's name, else the service's. */
  agent: string;
  service: string | null;
  version: string | null;
  /** The conversation id, and the id of its `Session`. */
  session: string | null;
  session_id: string | null;
  start_ms: number;
  end_ms: number;
}

export interface TraceSummary extends TraceLabels, Totals {
  user: string | null;
  tenant: string | null;
  /** No root span has arrived: the run is in progress, or its root is kept elsewhere. */
  open: boolean;
  models: string[];
  tools: string[];
  /** In the answer to a search, the id of the earliest span that has the text. */
  hit?: string;
  /** Oldest first. Absent where there is none. */
  feedback?: RunFeedback[];
}

/** A search may answer a short or empty page with `next` set: it ran out of time, and goes on from there. */
export interface TracePage extends Page {
  traces: TraceSummary[];
}

export interface TraceDetail {
  trace: TraceSummary;
  /** In order of start. A parent may be missing. */
  spans: SpanRecord[];
  findings: StoredFinding[];
  /** Ids of model spans left out of the totals, because a span inside them reports the same call. */
  uncounted: string[];
}

/** Some spans of the traces asked for, with the summaries and findings of the traces that begin on this page. */
export interface SpanPage extends Page {
  traces: TraceSummary[];
  findings: StoredFinding[];
  spans: PackedSpan[];
  uncounted: Pick<SpanRecord, "traceId" | "spanId">[];
}

/** Texts by id. Where all that were asked for would be too much, some are left out. */
export interface TextPage {
  texts: Record<string, Template>;
}

/** A guard in the agent's process, the collector's rules, or a model's review. */
export type FindingSource = "guard" | "collector" | "judge";

export interface StoredFinding {
  id: string;
  trace_id: string;
  span_id: string;
  span_name: string;
  agent: string;
  session: string | null;
  time_ms: number;
  rule: string;
  category: string;
  severity: Severity;
  surface: string;
  source: FindingSource;
  /** Whether its span was vetoed. */
  stopped: boolean;
  resolved_ms: number | null;
}

export interface FindingPage extends Page {
  findings: StoredFinding[];
}

export interface RuleSummary {
  id: string;
  name: string;
  description: string;
  category: string;
  severity: Severity;
  surfaces: readonly string[];
  origin: "built-in" | "policy";
  /** Whether the collector applies it. Guards in an agent's process follow their own policy. */
  enabled: boolean;
  findings: number;
}

/** What one owner has used of one limit, in the window that is open now. */
export interface QuotaUse {
  name: string;
  per: string;
  user: string | null;
  tenant: string | null;
  measure: "calls" | "sum" | "usd" | "tokens";
  used: number;
  /** Calls with no price are missing from `used`. */
  partial: boolean;
  max: number;
  resets_ms: number;
}

export interface RuleTrial {
  /** One for each rule and surface. `enabled` is false where the collector has the rule switched off. */
  findings: { rule: string; category: string; severity: Severity; surface: string; enabled: boolean }[];
}

export interface IngestKey {
  id: string;
  name: string;
  prefix: string;
  spans_per_minute: number;
  created_ms: number;
  expires_ms: number | null;
  last_used_ms: number | null;
  revoked_ms: number | null;
}

/** The only time that the key itself is shown. */
export interface CreatedKey extends IngestKey {
  key: string;
}

export type DiffStatus = "clear" | "review" | "high_risk";

export interface DiffFigures {
  runs: number;
  spans: number;
  errors: number;
  vetoes: number;
  /** Model calls with no price, which `cost_usd` leaves out. */
  unpriced: number;
  /** Means for one run. */
  cost_usd: number;
  tokens: number;
  p50_ms: number;
  p95_ms: number;
  feedback: MeanScore[];
}

export interface DiffSide extends DiffFigures {
  selector: string;
  /** Older runs were left unread, because of the limit. */
  partial: boolean;
}

/** All calls of a tool on each side. */
export interface ToolCounts {
  name: string;
  baseline: number;
  candidate: number;
}

export interface AgentDiff {
  agent: string;
  baseline: DiffFigures;
  candidate: DiffFigures;
  tools: ToolCounts[];
}

export interface DiffChange {
  agent: string;
  kind:
    | "agent"
    | "tool"
    | "model"
    | "arguments"
    | "order"
    | "finding"
    | "veto"
    | "error"
    | "cost"
    | "latency"
    | "feedback";
  change: "added" | "removed" | "increased" | "decreased" | "changed";
  /** The tool, model or rule. */
  subject: string;
  /** One sentence. */
  description: string;
  status: DiffStatus;
  /** A trace that shows it, and the span where there is one. */
  trace_id: string | null;
  span_id: string | null;
}

export interface Diff {
  status: DiffStatus;
  summary: string;
  baseline: DiffSide;
  candidate: DiffSide;
  tools: ToolCounts[];
  /** Each agent of the candidate, against its own runs in the baseline. */
  agents: AgentDiff[];
  /** The gravest first. */
  changes: DiffChange[];
  warnings: string[];
}

/** The data of each event on /api/live: `traces`, `findings`, `approvals`, `keys` or `rules`. */
export interface LiveUpdate {
  topics: string[];
}
