import { saveFindings } from "../../control/finding-writes.ts";
import { among, insertRows, replacing, spanKeys } from "../../database/bulk.ts";
import type { Database } from "../../database/database.ts";
import type { FindingRow, Tables } from "../../database/tables.ts";
import type { SpanRecord } from "../../span.ts";
import type { Piece } from "../../texts/histories.ts";
import { MIN_STRING_CHARS, type Splitter } from "../../texts/split.ts";
import type { Template } from "../../texts/template.ts";
import type { Entry, NewFinding } from "../entry.ts";
import { discountOuterUsage, type SpanNode, type SpanTree } from "../nested-usage.ts";
import type { MessageEventRow, MimoriEventRow, SpanKey } from "../rows.ts";
import { factsOf, labelOf, type SpanFacts } from "../span-facts.ts";
import { TraceAggregate } from "../trace-aggregate.ts";
import type { EmptySession, TraceEditor } from "../trace-store.ts";
import { JOINED, messageEventsOf, mimoriEventsFrom } from "./events.ts";
import { newRowIds, newTraceIds } from "./row-ids.ts";
import { readSpan } from "./spans.ts";
import { type Changes, saveChanges } from "./sums.ts";
import { queueForIndex } from "./text-blocks.ts";
import { TextWrites } from "./texts.ts";

const TRACE_COLUMNS = Object.keys(TraceAggregate.empty(0, "").row).filter(
  (name) => name !== "id" && name !== "trace_id",
);
const REPLACE_TRACE = replacing("id", TRACE_COLUMNS);
const SUBJECT_COLUMNS = [
  ["user", "user_id"],
  ["tenant", "tenant"],
  ["session", "session"],
] as const;

/** A span's place in its trace. `facts` is there if the span is new, and so still to be inserted. */
interface Node {
  readonly row: SpanNode;
  readonly facts?: SpanFacts;
}

interface OpenTrace {
  readonly aggregate: TraceAggregate;
  readonly isStored: boolean;
  /** Null for an id that is known not to be stored. */
  readonly nodes: Map<string, Node | null>;
  changed: boolean;
  /** As it was stored, once it has changed. */
  before?: TraceAggregate;
  /** Set where a change is no arrival of a span. */
  receivedMs?: number;
}

/** One transaction's changes to traces. The caller has locked them, and ends with `save`. */
export class TraceTransaction implements TraceEditor {
  private readonly db: Database;
  private readonly splitter: Splitter;
  private readonly traces = new Map<string, OpenTrace>();
  private readonly spans: { readonly trace: number; readonly row: SpanNode; readonly entry: Entry }[] = [];
  private readonly texts = new TextWrites();
  /** Writes that need the ids of texts. */
  private readonly deferred: (() => Promise<void>)[] = [];
  private readonly findings: FindingRow[] = [];
  private readonly subjects = new Map<string, Tables["trace_subjects"]>();
  private readonly sessions: Changes["sessions"] = [];
  private lastId: number | undefined;

  constructor(db: Database, splitter: Splitter) {
    this.db = db;
    this.splitter = splitter;
  }

  async add(entries: readonly Entry[]): Promise<Entry[]> {
    await this.open(entries.map(({ span }) => span.traceId));
    await this.loadNodes(entries);
    const added: [OpenTrace, Entry][] = [];
    for (const entry of entries) {
      const trace = this.traces.get(entry.span.traceId) as OpenTrace;
      if (trace.nodes.get(entry.span.spanId)) continue;
      this.place(trace, entry);
      added.push([trace, entry]);
    }
    for (const [trace, { span, facts }] of added) {
      if (facts.usage || trace.aggregate.awaited.size > 0) await discountOuterUsage(this.treeOf(trace), span, facts);
    }
    return added.map(([, entry]) => entry);
  }

  async remove(traceId: string, spanIds: readonly string[]): Promise<void> {
    if (spanIds.length === 0) return;
    await this.open([traceId]);
    const trace = this.traces.get(traceId) as OpenTrace;
    const query = this.db
      .deleteFrom("spans")
      .where("trace", "=", trace.aggregate.row.id)
      .returning(["body", "covered"]);
    for (const { body, covered } of await query.where(among(this.db, "span_id", spanIds)).execute()) {
      const facts = factsOf(JSON.parse(body));
      this.edit(trace).count(facts, -1);
      if (facts.model && !covered) trace.aggregate.countModelCall(facts, -1);
    }
  }

  async flag(traceId: string, finding: NewFinding): Promise<void> {
    await this.open([traceId]);
    const trace = this.traces.get(traceId) as OpenTrace;
    if (trace.isStored) this.findings.push({ ...finding, trace: trace.aggregate.row.id });
  }

  /** Stores spans that were counted before, as those of an earlier format were. Their traces learn whose they are. */
  async restore(spans: readonly [Entry, SpanNode][]): Promise<void> {
    await this.open(spans.map(([{ span }]) => span.traceId));
    for (const [entry, row] of spans) {
      const trace = this.traces.get(entry.span.traceId) as OpenTrace;
      const { user, tenant } = entry.span;
      trace.receivedMs = trace.aggregate.row.received_ms;
      this.noteSubjects(trace, entry.span);
      if ((user ?? tenant) != null) this.edit(trace).describe(entry.span);
      this.insert(trace, entry, row);
    }
  }

  getSpan(key: SpanKey): Promise<SpanRecord | undefined> {
    return readSpan(this.db, key);
  }

  async amend(entry: Entry): Promise<void> {
    const { db } = this;
    const { traceId: trace_id, spanId: span_id } = entry.span;
    await this.open([trace_id]);
    const trace = this.traces.get(trace_id) as OpenTrace;
    // Stored anew, so that the text index comes to it again.
    const removal = db.deleteFrom("spans").where("trace", "=", trace.aggregate.row.id).where("span_id", "=", span_id);
    const row = await removal.returning(["parent_id", "role", "covered"]).executeTakeFirst();
    if (!row) return;
    this.insert(trace, entry, row);

    const events = await messageEventsOf(db, [{ trace_id, span_id }]);
    if (!events[0]) return;
    await db.deleteFrom("message_events").where("trace_id", "=", trace_id).where("span_id", "=", span_id).execute();
    const { text: body, refs } = this.share(trace, `[${events.map((event) => event.body)}]`);
    const list = { ...events[0], id: JOINED + span_id, body };
    this.deferred.push(() => insertRows(db, "message_events", [{ ...list, refs: this.texts.columnFor(refs) }]));
  }

  listSession(session: EmptySession): void {
    this.sessions.push({ ...session, timeMs: Date.now() });
  }

  addMessageEvents(rows: readonly MessageEventRow[]): Promise<void> {
    return insertRows(this.db, "message_events", rows, "ON CONFLICT DO NOTHING");
  }

  getMessageEvents(spans: readonly SpanKey[]): Promise<MessageEventRow[]> {
    return messageEventsOf(this.db, spans);
  }

  getMimoriEventsFrom(traceId: string, first: number, maxOpen: number): Promise<MimoriEventRow[]> {
    return mimoriEventsFrom(this.db, traceId, first, maxOpen);
  }

  async putMimoriEvents(rows: readonly MimoriEventRow[]): Promise<void> {
    await this.open(rows.map(({ trace_id }) => trace_id));
    const shared = rows.map((row) => ({ row, ...this.share(this.traces.get(row.trace_id) as OpenTrace, row.payload) }));
    this.deferred.push(() => {
      const stored = shared.map(({ row, text, refs }) => ({ ...row, payload: text, refs: this.texts.columnFor(refs) }));
      return insertRows(this.db, "mimori_events", stored, replacing("trace_id, sequence_number", ["open_until"]));
    });
  }

  /** Writes everything, and answers with the findings that are new. */
  async save(): Promise<FindingRow[]> {
    const { db, texts } = this;
    const findings = await saveFindings(db, this.findings);
    const byId = new Map([...this.traces.values()].map((trace) => [trace.aggregate.row.id, trace]));
    for (const { trace } of findings) this.edit(byId.get(trace) as OpenTrace).row.findings++;
    const now = Date.now();
    const changed = [...this.traces.values()].filter((trace) => trace.changed);
    const rows = changed.map(({ aggregate, receivedMs }) => aggregate.toRow(receivedMs ?? now));
    // What has to read comes first, so that the bulk is written with no answer to wait for.
    await texts.find(db);
    const ids = await newRowIds(db, this.spans.length + texts.added.length);
    texts.number(ids.slice(this.spans.length));
    await saveChanges(db, {
      traces: changed.map(({ before, aggregate }) => [before ?? null, aggregate]),
      sessions: this.sessions,
      findings: this.findings.length > 0,
    });
    await insertRows(db, "traces", rows, REPLACE_TRACE);
    await insertRows(db, "trace_subjects", [...this.subjects.values()], "ON CONFLICT DO NOTHING");
    await this.saveSpans(ids);
    await texts.save(db);
    for (const write of this.deferred) await write();
    return findings;
  }

  private async saveSpans(ids: readonly number[]): Promise<void> {
    const { db, texts } = this;
    const rows = this.spans.map(({ trace, row, entry }, place) => ({
      id: ids[place] as number,
      trace,
      span_id: entry.span.spanId,
      parent_id: row.parent_id,
      role: row.role,
      covered: row.covered,
      start_ms: entry.span.startMs,
      minus_end_ms: -entry.span.endMs,
      resource: texts.idOf(entry.resource),
      refs: texts.columnFor(entry.refs),
      body: entry.body,
    }));
    await insertRows(db, "spans", rows);
    await queueForIndex(db, [
      ...rows.map(({ id, trace, body }) => ({ id, trace, chars: body.length })),
      ...texts.added.map((piece) => ({ id: texts.idOf(piece), chars: piece.text.length })),
    ]);
  }

  private async open(traceIds: readonly string[]): Promise<void> {
    const wanted = new Set(traceIds.filter((id) => !this.traces.has(id)));
    if (wanted.size === 0) return;
    const query = this.db.selectFrom("traces").selectAll();
    for (const row of await query.where(among(this.db, "trace_id", wanted)).execute()) {
      this.traces.set(row.trace_id, {
        aggregate: new TraceAggregate(row),
        isStored: true,
        nodes: new Map(),
        changed: false,
      });
      wanted.delete(row.trace_id);
    }
    const numbers = await newTraceIds(this.db, wanted.size, this.lastId);
    for (const [place, id] of [...wanted].entries()) {
      this.lastId = numbers[place] as number;
      this.traces.set(id, {
        aggregate: TraceAggregate.empty(this.lastId, id),
        isStored: false,
        nodes: new Map(),
        changed: false,
      });
    }
  }

  /** Finds which of these spans are stored, and the parents that will be asked for. */
  private loadNodes(entries: readonly Entry[]): Promise<void> {
    const wanted: [OpenTrace, string][] = [];
    for (const { span, facts } of entries) {
      const trace = this.traces.get(span.traceId) as OpenTrace;
      if (!trace.isStored) continue;
      wanted.push([trace, span.spanId]);
      if (facts.usage && span.parentSpanId) wanted.push([trace, span.parentSpanId]);
    }
    return this.lookUp(wanted);
  }

  private async lookUp(wanted: readonly [OpenTrace, string][]): Promise<void> {
    const byId = new Map<number, OpenTrace>();
    const keys: [number, string][] = [];
    for (const [trace, spanId] of wanted) {
      if (trace.nodes.has(spanId)) continue;
      trace.nodes.set(spanId, null);
      byId.set(trace.aggregate.row.id, trace);
      keys.push([trace.aggregate.row.id, spanId]);
    }
    if (keys.length === 0) return;
    const rows = await this.db
      .selectFrom(spanKeys(this.db, keys).as("wanted"))
      .crossJoin("spans")
      .whereRef("spans.trace", "=", "wanted.trace")
      .whereRef("spans.span_id", "=", "wanted.span_id")
      .select(["spans.trace", "spans.span_id", "parent_id", "role", "covered"])
      .execute();
    for (const row of rows) byId.get(row.trace)?.nodes.set(row.span_id, { row });
  }

  private edit(trace: OpenTrace): TraceAggregate {
    if (!trace.changed && trace.isStored) trace.before = new TraceAggregate({ ...trace.aggregate.row });
    trace.changed = true;
    return trace.aggregate;
  }

  private share(trace: OpenTrace, text: string): Template<Piece> {
    const template = (text.length >= MIN_STRING_CHARS && this.splitter.split(text)) || { text, refs: [] };
    this.texts.use(trace.aggregate.row.id, template.refs);
    return template;
  }

  private insert({ aggregate }: OpenTrace, entry: Entry, row: SpanNode): void {
    this.spans.push({ trace: aggregate.row.id, row, entry });
    this.texts.use(aggregate.row.id, [entry.resource, ...entry.refs]);
  }

  /** A trace's row has one user, tenant and session. An erasure must also find it by any other that a span names. */
  private noteSubjects({ aggregate: { row } }: OpenTrace, span: Entry["span"]): void {
    for (const [kind, column] of SUBJECT_COLUMNS) {
      const [known, given] = [row[column], span[kind]];
      const other = known === null || given === known ? undefined : labelOf(given);
      if (other === undefined || other === known) continue;
      for (const name of [known as string, other])
        this.subjects.set(`${row.id} ${kind} ${name}`, { kind, name, trace: row.id });
    }
  }

  private place(trace: OpenTrace, entry: Entry): void {
    const { span, facts, findings } = entry;
    const aggregate = this.edit(trace);
    const row: SpanNode = { parent_id: span.parentSpanId, role: facts.role, covered: 0 };
    trace.nodes.set(span.spanId, { row, facts });
    this.insert(trace, entry, row);
    this.noteSubjects(trace, span);
    aggregate.describe(span);
    aggregate.count(facts, 1);
    if (facts.model) aggregate.countModelCall(facts, 1);
    for (const finding of findings) this.findings.push({ ...finding, trace: trace.aggregate.row.id });
  }

  private treeOf(trace: OpenTrace): SpanTree {
    const { aggregate, isStored, nodes } = trace;
    return {
      aggregate,
      nodeOf: async (id) => {
        if (isStored && !nodes.has(id)) await this.lookUp([[trace, id]]);
        return nodes.get(id)?.row;
      },
      markCovered: (id) => nodes.get(id)?.facts ?? this.coverStored(trace, id),
    };
  }

  private async coverStored({ aggregate }: OpenTrace, spanId: string): Promise<SpanFacts> {
    const span = this.db.updateTable("spans").where("trace", "=", aggregate.row.id).where("span_id", "=", spanId);
    const { body } = await span.set({ covered: 1 }).returning("body").executeTakeFirstOrThrow();
    return factsOf(JSON.parse(body));
  }
}
