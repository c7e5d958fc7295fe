/**
 * What the collector asks of the store that holds spans. `test/collector/conformance` holds every back end to these comments.
 *
 * Findings and their status, webhook deliveries and the live channel's revisions are in the control store, whichever
 * back end holds the spans. A trace store writes the findings of its spans there, and removes them with their traces.
 *
 * For every method: the caller owns what is returned, a store that cannot be reached rejects, and what is not found is
 * left out or undefined unless the comment says otherwise.
 */

import type { Spent } from "../../guards/policy.ts";
import type {
  Agent,
  GroupSort,
  Overview,
  Session,
  SessionPage,
  Sort,
  SpanPage,
  Stats,
  TextPage,
  TotalsBy,
  TotalsPage,
  TotalsSort,
  TraceDetail,
  TracePage,
  TraceSummary,
} from "../api-types.ts";
import type { FeedbackFilter } from "../feedback/types.ts";
import type { SpanRecord } from "../span.ts";
import type { Entry, NewFinding } from "./entry.ts";
import type { MessageEventRow, MimoriEventRow, SpanKey } from "./rows.ts";

export interface TraceStore extends TraceReader, TraceWriter {
  /** Does some of the work that writes put off, such as indexing. Answers whether more is waiting. */
  maintain(): Promise<boolean>;
  /** Leaves the control store's database open. */
  close(): Promise<void>;
}

/** A read sees every write that has resolved, at any collector. A trace with an agent's work in it is a run. */
export interface TraceReader {
  /**
   * Pages never repeat or skip a trace that has not changed. A search may answer a short page with `next` set.
   * Rejects with a `Refusal` if the cursor is not this list's, or if `trace` or `session_id` names nothing.
   */
  findTraces(filter: TraceFilter, page: PageQuery): Promise<TracePage>;
  /** `prefix` is hexadecimal, in either case. */
  findByIdPrefix(prefix: string, limit: number): Promise<TraceSummary[]>;
  /**
   * Packed spans, a few megabytes at a time. A trace's spans come together, in order of start, the longer first, and
   * then by id. Rejects with a `Refusal` if the cursor is not a page's `next`.
   */
  getSpans(traceIds: readonly string[], cursor?: string): Promise<SpanPage>;
  /** The texts that packed spans and other texts refer to. An id never comes to name another text. */
  getTexts(ids: readonly string[]): Promise<TextPage>;
  /** Whole traces, in the order of their ids in `traceIds`. It is `readTraces` over the two methods above. */
  getTraces(traceIds: readonly string[]): Promise<TraceDetail[]>;

  /** The first 1,000 in that order. */
  findAgents(sort?: GroupSort): Promise<Agent[]>;
  getAgent(id: string): Promise<Agent | undefined>;
  findSessions(filter: SessionFilter, page: PageQuery<GroupSort>): Promise<SessionPage>;
  getSession(id: string): Promise<Session | undefined>;

  getStats(): Promise<Stats>;
  /** A run counts, with all its spans, in the bucket in which it started. */
  getOverview(period: PeriodQuery): Promise<Overview>;
  /** Covers the same runs as the overview of that period. Groups are sorted before any is left out. */
  getTotals(query: TotalsQuery): Promise<TotalsPage>;
  /** `steps` is counted only for a session with no `since`, and is otherwise 0. */
  getSpent(query: SpentQuery): Promise<Spent>;

  /** In order of number. */
  getMimoriEvents(traceId: string): Promise<MimoriEventRow[]>;
  /** The log records that carry these spans' messages, in order of arrival. The spans need not be stored. */
  getMessageEvents(spans: readonly SpanKey[]): Promise<MessageEventRow[]>;
}

/** A write that resolves is durable, with its findings. One that rejects may be repeated, and counts once. */
export interface TraceWriter {
  /**
   * Answers with the spans that were not stored before. A stored span is never replaced. A trace's summary is the same
   * in whatever order, and at whichever collectors, its spans arrive.
   */
  append(entries: readonly Entry[]): Promise<Entry[]>;
  /** Runs `work` while no collector edits these traces. It may touch no others. If it throws, nothing is written. */
  edit<Result>(traceIds: readonly string[], work: (editor: TraceEditor) => Promise<Result>): Promise<Result>;
  /**
   * Removes some traces that have had no new span since `cutoffMs`, with their findings and all that was counted of
   * them. Answers whether more may be due. A back end may keep a trace for up to a day longer.
   */
  expire(cutoffMs: number): Promise<boolean>;
  /**
   * Removes every trace with a span that names the subject, as `expire` would, and answers with their ids. Their texts
   * go too, and their part of the index, but for texts that another trace has. Spans that arrive later are stored.
   */
  erase(subject: Subject): Promise<{ traces: string[] }>;
}

/**
 * A session is given by its conversation id, or by the id of one agent's `Session`. A trace's id is whole.
 * With a `tenant` beside it, a user or a session is only that tenant's.
 */
export type Subject =
  { user: string; tenant?: string } | { session: string; tenant?: string } | { tenant: string } | { trace: string };

/** Changes that depend on what is stored. Reads need not see this edit's own changes. */
export interface TraceEditor {
  /** As `append`. */
  add(entries: readonly Entry[]): Promise<Entry[]>;
  /** Takes spans out, to make way for fuller ones. Their findings stay. Call it before `add`. */
  remove(traceId: string, spanIds: readonly string[]): Promise<void>;
  getSpan(key: SpanKey): Promise<SpanRecord | undefined>;
  /** Gives a stored span more content. What was counted of it stays, and the entry's findings are not stored. */
  amend(entry: Entry): Promise<void>;
  /** Adds a finding to a trace. Does nothing if the trace is not stored. */
  flag(traceId: string, finding: NewFinding): Promise<void>;
  /** Lists a session and its agent before they have a span, as MIMORI does. */
  listSession(session: EmptySession): void;

  /** Keeps the first record of each id. */
  addMessageEvents(rows: readonly MessageEventRow[]): Promise<void>;
  getMessageEvents(spans: readonly SpanKey[]): Promise<MessageEventRow[]>;

  /** The events from number `first` on, and the last `maxOpen` of the earlier starts that were still open there. */
  getMimoriEventsFrom(traceId: string, first: number, maxOpen: number): Promise<MimoriEventRow[]>;
  /** An event that is stored already takes the new `open_until`. */
  putMimoriEvents(rows: readonly MimoriEventRow[]): Promise<void>;
}

export interface PageQuery<Order = Sort> {
  limit: number;
  /** The last page's `next`. */
  cursor?: string;
  /** By time if left out. */
  sort?: Order;
}

/** A back end passes over the fields of `FeedbackFilter`, which `withFeedback` turns into `ids`. */
export interface TraceFilter extends FeedbackFilter {
  /** The start of a trace id. */
  trace?: string;
  /** Whole trace ids. */
  ids?: readonly string[];
  q?: string;
  /** Also the traces that are no agent's work. A search for a text always covers them. */
  all?: boolean;
  agent?: string;
  session?: string;
  session_id?: string;
  user?: string;
  tenant?: string;
  service?: string;
  version?: string;
  run?: string;
  tool?: string;
  model?: string;
  has?: "errors" | "vetoes" | "findings";
  /** Bounds on the trace's start. `to` is excluded. */
  from?: number;
  to?: number;
  min_ms?: number;
  min_usd?: number;
}

/** A session is a user's or a tenant's if one of its traces is. */
export type SessionFilter = Pick<TraceFilter, "agent" | "user" | "tenant">;

export interface TotalsQuery extends PeriodQuery {
  by: TotalsBy;
  sort: TotalsSort;
  limit: number;
}

export interface PeriodQuery {
  from: number;
  to: number;
  agent?: string;
}

/**
 * One trace, with the traces of its session and of its owner. A session's trace that names no user or tenant counts,
 * since a framework's spans may name the session alone. A user's traces count only within that user's tenant.
 */
export interface SpentQuery {
  traceId: string;
  per: "session" | "user" | "tenant" | "all";
  session?: string;
  user?: string;
  tenant?: string;
  /** Leaves out other traces that began before this. */
  since?: number;
}

export interface EmptySession {
  traceId: string;
  agent: string;
  session: string;
  framework?: string;
}
