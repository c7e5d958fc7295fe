/** What the collector's API answers with. Each schema gives a type and an entry in OpenAPI. The dashboard imports only the types. */
import { z } from "zod";
import { MeanScore, RunFeedback } from "./feedback/types.ts";
import type { SpanRecord } from "./span.ts";
import type { Template } from "./texts/template.ts";
import type { PackedSpan } from "./texts/unpack.ts";

export type { SpanEvent, SpanRecord } from "./span.ts";

export const Severity = z.enum(["low", "medium", "high", "critical"]);
export type Severity = z.infer<typeof Severity>;

const attributes = z.record(z.string(), z.unknown());
const spanKey = { traceId: z.string(), spanId: z.string() };
const span = z.object({
  ...spanKey,
  parentSpanId: z.string().nullable(),
  name: z.string(),
  kind: z.number().describe("As in OTLP: 1 internal, 2 server, 3 client, 4 producer, 5 consumer"),
  startMs: z.number(),
  endMs: z.number(),
  status: z.object({ code: z.number(), message: z.string().optional() }),
  attributes,
  events: z.array(z.object({ name: z.string(), timeMs: z.number(), attributes })),
  links: z.array(z.object({ ...spanKey, attributes })).optional(),
  scope: z.string().optional().describe("The name of the library that made it"),
  resource: attributes,
});
export const Span: z.ZodType<SpanRecord> = span;

const packedSpan: z.ZodType<PackedSpan> = span.extend({
  slots: z
    .array(z.tuple([z.enum(["text", "json", "flattened", "events"]), z.string()]))
    .optional()
    .describe("The attributes that hold a template in place of their value"),
  refs: z.array(z.string()).optional().describe("The ids of the texts for the templates' holes, in order"),
});
const template: z.ZodType<Template> = z.object({ text: z.string(), refs: z.array(z.string()) });

export const ApiError = z
  .object({ message: z.string(), error: z.object({ code: z.string(), message: z.string() }) })
  .describe("Every refusal. `error` repeats the message in MIMORI's shape");
export type ApiError = z.infer<typeof ApiError>;

export const Totals = z.object({
  spans: z.number(),
  input_tokens: z.number(),
  output_tokens: z.number(),
  cost_usd: z.number(),
  unpriced: z
    .number()
    .describe("Model calls that reported tokens and have no price, and so are missing from `cost_usd`"),
  errors: z.number().describe("Failed spans. A veto is not counted as an error"),
  vetoes: z.number(),
  findings: z.number(),
});
export type Totals = z.infer<typeof Totals>;

export const Stats = Totals.extend({ traces: z.number() });
export type Stats = z.infer<typeof Stats>;

export const Period = Totals.extend({
  runs: z.number(),
  p50_ms: z.number().nullable().describe("Run durations, from a histogram. Null where there were no runs"),
  p95_ms: z.number().nullable(),
});
export type Period = z.infer<typeof Period>;

export const TotalsBy = z.enum(["agent", "model", "tool", "user", "tenant"]);
export type TotalsBy = z.infer<typeof TotalsBy>;

export const TotalsSort = z
  .enum(["cost", "tokens", "duration", "calls"])
  .describe("The largest first. `duration` is the mean");
export type TotalsSort = z.infer<typeof TotalsSort>;

export const Breakdown = Totals.extend({
  name: z.string().describe("Empty for the runs that name no user, or no tenant"),
  tenant: z.string().nullable().optional().describe("Of a user. The same id in two tenants is two users"),
  calls: z.number().describe("Calls of a model or tool, and otherwise runs"),
  mean_ms: z.number(),
}).describe("One agent, model, tool, user or tenant over a period");
export type Breakdown = z.infer<typeof Breakdown>;

export const TotalsPage = z.object({
  from_ms: z.number().describe("The period asked for, widened as the overview's is"),
  to_ms: z.number(),
  rows: z.array(Breakdown),
  omitted: z.number().describe("How many more rows there are past the limit"),
});
export type TotalsPage = z.infer<typeof TotalsPage>;

export const Overview = z.object({
  from_ms: z.number().describe("The period asked for, widened to whole buckets"),
  to_ms: z.number(),
  bucket_ms: z.number(),
  totals: Period,
  series: z.array(Period.extend({ start_ms: z.number() })).describe("Every bucket, empty ones included, oldest first"),
  models: z.array(Breakdown),
  tools: z.array(Breakdown),
  agents: z.array(Breakdown),
  open_findings: z.record(Severity, z.number()).describe("Over all time and all agents"),
});
export type Overview = z.infer<typeof Overview>;

export const Page = z
  .object({ next: z.string().nullable() })
  .describe("Pass `next` as `cursor` for the following page. It is null on the last one");
export type Page = z.infer<typeof Page>;

export const Sort = z
  .enum(["time", "cost", "duration", "tokens"])
  .describe("The order of a list: the largest or the newest first");
export type Sort = z.infer<typeof Sort>;

export const GroupSort = z
  .enum([...Sort.options, "runs"])
  .describe("For sessions and agents. `time` is their last activity, and `duration` the time that their runs took");
export type GroupSort = z.infer<typeof GroupSort>;

export const FindingSort = z.enum(["time", "severity"]);
export type FindingSort = z.infer<typeof FindingSort>;

export const Agent = Totals.extend({
  id: z.string(),
  name: z.string(),
  framework: z.string().nullable(),
  runs: z.number(),
  session_count: z.number(),
  start_ms: z.number(),
  end_ms: z.number(),
  last_seen_at: z.string(),
  event_count: z.number(),
});
export type Agent = z.infer<typeof Agent>;

export const Session = Totals.extend({
  id: z.string(),
  agent: z.string(),
  external_session_id: z.string().describe("The conversation id that the app gave"),
  runs: z.number(),
  start_ms: z.number(),
  end_ms: z.number(),
  started_at: z.string(),
  ended_at: z.string(),
  event_count: z.number(),
  detection_count: z.number(),
});
export type Session = z.infer<typeof Session>;

export const SessionPage = Page.extend({ sessions: z.array(Session) });
export type SessionPage = z.infer<typeof SessionPage>;

export const TraceLabels = z.object({
  trace_id: z.string(),
  name: z.string(),
  agent: z.string().describe("The outermost agent's name, else the service's"),
  service: z.string().nullable(),
  version: z.string().nullable(),
  session: z.string().nullable().describe("The conversation id, and the id of its `Session`"),
  session_id: z.string().nullable(),
  start_ms: z.number(),
  end_ms: z.number(),
});
export type TraceLabels = z.infer<typeof TraceLabels>;

export const TraceSummary = TraceLabels.extend({
  ...Totals.shape,
  user: z.string().nullable(),
  tenant: z.string().nullable(),
  open: z.boolean().describe("No root span has arrived: the run is in progress, or its root is kept elsewhere"),
  models: z.array(z.string()),
  tools: z.array(z.string()),
  hit: z.string().optional().describe("In the answer to a search, the id of the earliest span that has the text"),
  feedback: z.array(RunFeedback).optional().describe("Oldest first. Absent where there is none"),
});
export type TraceSummary = z.infer<typeof TraceSummary>;

export const TracePage = Page.extend({ traces: z.array(TraceSummary) }).describe(
  "A search may answer a short or empty page with `next` set: it ran out of time, and goes on from there",
);
export type TracePage = z.infer<typeof TracePage>;

export const FindingSource = z
  .enum(["guard", "collector", "judge"])
  .describe("A guard in the agent's process, the collector's rules, or a model's review");
export type FindingSource = z.infer<typeof FindingSource>;

export const StoredFinding = z.object({
  id: z.string(),
  trace_id: z.string(),
  span_id: z.string(),
  span_name: z.string(),
  agent: z.string(),
  session: z.string().nullable(),
  time_ms: z.number(),
  rule: z.string(),
  category: z.string(),
  severity: Severity,
  surface: z.string(),
  source: FindingSource,
  stopped: z.boolean().describe("Whether its span was vetoed"),
  resolved_ms: z.number().nullable(),
});
export type StoredFinding = z.infer<typeof StoredFinding>;

export const TraceDetail = z.object({
  trace: TraceSummary,
  spans: z.array(Span).describe("In order of start. A parent may be missing"),
  findings: z.array(StoredFinding),
  uncounted: z
    .array(z.string())
    .describe("Ids of model spans left out of the totals, because a span inside them reports the same call"),
});
export type TraceDetail = z.infer<typeof TraceDetail>;

export const SpanPage = Page.extend({
  traces: z.array(TraceSummary),
  findings: z.array(StoredFinding),
  spans: z.array(packedSpan),
  uncounted: z.array(z.object(spanKey)),
}).describe(
  "Some spans of the traces asked for, with the summaries and findings of the traces that begin on this page",
);
export type SpanPage = z.infer<typeof SpanPage>;

export const TextPage = z
  .object({ texts: z.record(z.string(), template) })
  .describe("Texts by id. Where all that were asked for would be too much, some are left out");
export type TextPage = z.infer<typeof TextPage>;

export const FindingPage = Page.extend({ findings: z.array(StoredFinding) });
export type FindingPage = z.infer<typeof FindingPage>;

export const RuleSummary = z.object({
  id: z.string(),
  name: z.string(),
  description: z.string(),
  category: z.string(),
  severity: Severity,
  surfaces: z.array(z.string()),
  origin: z.enum(["built-in", "policy"]),
  enabled: z
    .boolean()
    .describe("Whether the collector applies it. Guards in an agent's process follow their own policy"),
  findings: z.number(),
});
export type RuleSummary = z.infer<typeof RuleSummary>;

export const QuotaUse = z
  .object({
    name: z.string(),
    per: z.string(),
    user: z.string().nullable(),
    tenant: z.string().nullable(),
    measure: z.enum(["calls", "sum", "usd", "tokens"]),
    used: z.number(),
    partial: z.boolean().describe("Calls with no price are missing from `used`"),
    max: z.number(),
    resets_ms: z.number(),
  })
  .describe("What one owner has used of one limit, in the window that is open now");
export type QuotaUse = z.infer<typeof QuotaUse>;

export const TrialMatch = z.object({
  rule: z.string(),
  category: z.string(),
  severity: Severity,
  surface: z.string().describe("The first of `surfaces`"),
  surfaces: z.array(z.string()),
});
export type TrialMatch = z.infer<typeof TrialMatch>;

export const RuleTrial = z.object({
  findings: z.array(TrialMatch),
  switched_off: z.array(TrialMatch).describe("Rules that match and are off at the collector. Agents still raise them"),
});
export type RuleTrial = z.infer<typeof RuleTrial>;

export const IngestKey = z.object({
  id: z.string(),
  name: z.string(),
  prefix: z.string(),
  spans_per_minute: z.number(),
  created_ms: z.number(),
  expires_ms: z.number().nullable(),
  last_used_ms: z.number().nullable(),
  revoked_ms: z.number().nullable(),
});
export type IngestKey = z.infer<typeof IngestKey>;

export const CreatedKey = IngestKey.extend({ key: z.string() }).describe("The only time that the key itself is shown");
export type CreatedKey = z.infer<typeof CreatedKey>;

export const DiffStatus = z.enum(["clear", "review", "high_risk"]);
export type DiffStatus = z.infer<typeof DiffStatus>;

export const DiffFigures = z.object({
  runs: z.number(),
  spans: z.number(),
  errors: z.number(),
  vetoes: z.number(),
  unpriced: z.number().describe("Model calls with no price, which `cost_usd` leaves out"),
  cost_usd: z.number().describe("Means for one run"),
  tokens: z.number(),
  p50_ms: z.number(),
  p95_ms: z.number(),
  feedback: z.array(MeanScore),
});
export type DiffFigures = z.infer<typeof DiffFigures>;

export const DiffSide = DiffFigures.extend({
  selector: z.string(),
  partial: z.boolean().describe("Older runs were left unread, because of the limit"),
});
export type DiffSide = z.infer<typeof DiffSide>;

export const ToolCounts = z
  .object({
    name: z.string(),
    baseline: z.number(),
    candidate: z.number(),
  })
  .describe("All calls of a tool on each side");
export type ToolCounts = z.infer<typeof ToolCounts>;

export const AgentDiff = z.object({
  agent: z.string(),
  baseline: DiffFigures,
  candidate: DiffFigures,
  tools: z.array(ToolCounts),
});
export type AgentDiff = z.infer<typeof AgentDiff>;

export const DiffChange = z.object({
  agent: z.string(),
  kind: z.enum([
    "agent",
    "tool",
    "model",
    "arguments",
    "order",
    "finding",
    "veto",
    "error",
    "cost",
    "latency",
    "feedback",
  ]),
  change: z.enum(["added", "removed", "increased", "decreased", "changed"]),
  subject: z.string().describe("The tool, model or rule"),
  description: z.string().describe("One sentence"),
  status: DiffStatus,
  trace_id: z.string().nullable().describe("A trace that shows it, and the span where there is one"),
  span_id: z.string().nullable(),
});
export type DiffChange = z.infer<typeof DiffChange>;

export const Diff = z.object({
  status: DiffStatus,
  summary: z.string(),
  baseline: DiffSide,
  candidate: DiffSide,
  tools: z.array(ToolCounts),
  agents: z.array(AgentDiff).describe("Each agent of the candidate, against its own runs in the baseline"),
  changes: z.array(DiffChange).describe("The gravest first"),
  warnings: z.array(z.string()),
});
export type Diff = z.infer<typeof Diff>;

export const LiveUpdate = z
  .object({ topics: z.array(z.string()) })
  .describe("The data of each event on /api/live: `traces`, `findings`, `approvals`, `keys` or `rules`");
export type LiveUpdate = z.infer<typeof LiveUpdate>;
