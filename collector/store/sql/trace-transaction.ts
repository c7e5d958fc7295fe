import { saveFindings } from "../../control/finding-writes.ts";
import { among, insertRows, replacing, spanKeys } from "../../database/bulk.ts";
import type { Database } from "../../database/database.ts";
import type { FindingRow, SpanRow } from "../../database/tables.ts";
import { sessionIdOf } from "../../ids.ts";
import type { SpanRecord } from "../../span.ts";
import { type Entry, type NewFinding, spanFrom } from "../entry.ts";
import { discountOuterUsage, type SpanNode, type SpanTree } from "../nested-usage.ts";
import type { MessageEventRow, MimoriEventRow, SpanKey } from "../rows.ts";
import { factsOf, type SpanFacts } from "../span-facts.ts";
import { TraceAggregate } from "../trace-aggregate.ts";
import type { EmptySession, TraceEditor } from "../trace-store.ts";
import { resourcesOf } from "./details.ts";
import { messageEventsOf, mimoriEventsFrom } from "./events.ts";
import { Rollups } from "./rollups.ts";

const TRACE_COLUMNS = Object.keys(TraceAggregate.empty(0, "").row).filter(
  (name) => name !== "id" && name !== "trace_id",
);
const REPLACE_TRACE = replacing("id", TRACE_COLUMNS);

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
}

/** One transaction's changes to traces. The caller holds the write lock, and ends with `save`. */
export class TraceTransaction implements TraceEditor {
  readonly db: Database;
  readonly rollups = new Rollups();
  private readonly traces = new Map<string, OpenTrace>();
  private readonly spans: SpanRow[] = [];
  private readonly resources = new Map<string, string>();
  private readonly findings: FindingRow[] = [];
  private lastId: number | undefined;

  constructor(db: Database) {
    this.db = db;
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

  async getSpan({ trace_id, span_id }: SpanKey): Promise<SpanRecord | undefined> {
    const { db } = this;
    const trace = db.selectFrom("traces").select("id").where("trace_id", "=", trace_id);
    const query = db.selectFrom("spans").selectAll().where("trace", "=", trace).where("span_id", "=", span_id);
    const row = await query.executeTakeFirst();
    if (!row) return undefined;
    const resource = (await resourcesOf(db, [row.resource])).get(row.resource) ?? {};
    return spanFrom(row.body, { traceId: trace_id, spanId: span_id, parentSpanId: row.parent_id, resource });
  }

  async amend({ span, body }: Entry): Promise<void> {
    const { db } = this;
    const trace = db.selectFrom("traces").select("id").where("trace_id", "=", span.traceId);
    // Stored anew, with a later id, so that the text index comes to it again.
    const removal = db.deleteFrom("spans").where("trace", "=", trace).where("span_id", "=", span.spanId);
    const rows = (await removal.returningAll().execute()).map(({ id: _, ...row }) => ({ ...row, body }));
    await insertRows(db, "spans", rows);
  }

  listSession({ agent, session, framework }: EmptySession): void {
    const now = Date.now();
    this.rollups.agent(agent, framework, now, now);
    this.rollups.session(sessionIdOf(agent, session), agent, session, now, now);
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

  putMimoriEvents(rows: readonly MimoriEventRow[]): Promise<void> {
    return insertRows(this.db, "mimori_events", rows, replacing("trace_id, sequence_number", ["open_until"]));
  }

  /** Writes everything, and answers with the findings that are new. */
  async save(): Promise<FindingRow[]> {
    const findings = await saveFindings(this.db, this.findings);
    const byId = new Map([...this.traces.values()].map((trace) => [trace.aggregate.row.id, trace]));
    for (const { trace } of findings) this.edit(byId.get(trace) as OpenTrace).row.findings++;
    const now = Date.now();
    const changed = [...this.traces.values()].filter((trace) => trace.changed);
    const rows = changed.map(({ aggregate }) => aggregate.toRow(now));
    for (const { aggregate } of changed) this.rollups.count(aggregate, 1);
    // What has to read comes first, so that the bulk is written with no answer to wait for.
    await this.rollups.save(this.db);
    await insertRows(this.db, "traces", rows, REPLACE_TRACE);
    const resources = [...this.resources].map(([id, attributes]) => ({ id, seen_ms: now, attributes }));
    await insertRows(this.db, "resources", resources, replacing("id", ["seen_ms"]));
    await insertRows(this.db, "spans", this.spans);
    return findings;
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
    const newest = this.db.selectFrom("traces").select("id").orderBy("id", "desc").limit(1);
    this.lastId ??= (await newest.executeTakeFirst())?.id ?? 0;
    for (const id of wanted) {
      const aggregate = TraceAggregate.empty(++this.lastId, id);
      this.traces.set(id, { aggregate, isStored: false, nodes: new Map(), changed: false });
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
    if (!trace.changed && trace.isStored) this.rollups.count(trace.aggregate, -1);
    trace.changed = true;
    return trace.aggregate;
  }

  private place(trace: OpenTrace, { span, facts, body, resource, findings }: Entry): void {
    const aggregate = this.edit(trace);
    const row: SpanRow = {
      trace: aggregate.row.id,
      span_id: span.spanId,
      parent_id: span.parentSpanId,
      role: facts.role,
      covered: 0,
      resource: resource.id,
      body,
    };
    trace.nodes.set(span.spanId, { row, facts });
    this.spans.push(row);
    this.resources.set(resource.id, resource.attributes);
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
