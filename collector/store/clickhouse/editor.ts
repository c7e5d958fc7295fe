import { ATTR_SERVICE_NAME } from "../../../core/attributes.ts";
import type { FindingsHook } from "../../control/finding-writes.ts";
import { type Database, touch } from "../../database/database.ts";
import type { SpanRecord } from "../../span.ts";
import { contentOfSpan } from "../../texts/content.ts";
import { fold } from "../../texts/fold.ts";
import type { Entry, NewFinding } from "../entry.ts";
import { entryOf } from "../figures.ts";
import type { MessageEventRow, MimoriEventRow, SpanKey } from "../rows.ts";
import { nameOf } from "../span-facts.ts";
import type { EmptySession, TraceEditor } from "../trace-store.ts";
import type { ClickHouse } from "./connection.ts";
import { fromNumber, NewEvents, readMessageEvents, readMimoriEvents } from "./events.ts";
import { type Flagged, saveFlagged, saveLabels } from "./flagged.ts";
import { dayOf, hourOf, microsOf } from "./schema.ts";
import { readSpan } from "./spans.ts";
import {
  type FactsRow,
  FINDINGS_ROW,
  factsText,
  isSpan,
  SESSION_ROW,
  type StoredTrace,
  type StoredTraces,
  summarise,
  summaryRows,
  versionOf,
} from "./stored-trace.ts";
import { NewSubjects, ownerColumns } from "./subjects.ts";
import { storable, writeTexts } from "./texts.ts";

export interface Writing {
  readonly house: ClickHouse;
  readonly db: Database;
  readonly stored: StoredTraces;
  readonly onFindings: FindingsHook | undefined;
}

function contentColumns({ span, body, refs, resource }: Entry): object {
  const content = contentOfSpan(Object.assign(JSON.parse(body), { spanId: span.spanId }));
  return {
    start_us: microsOf(span.startMs),
    end_us: microsOf(span.endMs),
    ...ownerColumns(span),
    body,
    refs: refs.map(({ digest }) => digest),
    resource: resource.text,
    content: storable(`${content}\0${fold(nameOf(span.resource[ATTR_SERVICE_NAME]) ?? "")}`),
  };
}

/** Gathers one write's changes in memory. `save` stores them, in an order that lets a failed write be repeated. */
export class ClickHouseEditor implements TraceEditor {
  private readonly writing: Writing;
  private readonly house: ClickHouse;
  private readonly now = Date.now();
  /** As they will be once this is saved. */
  private readonly traces: Map<string, StoredTrace>;
  /** New rows of `spans`, with the entry of each that is a span. */
  private readonly rows = new Map<FactsRow, Entry | undefined>();
  private readonly findings = new Map<string, NewFinding[]>();
  private readonly subjects = new NewSubjects();
  private readonly events: NewEvents;

  constructor(writing: Writing, traces: Map<string, StoredTrace>) {
    this.writing = writing;
    this.house = writing.house;
    this.traces = traces;
    this.events = new NewEvents(writing.house, this.subjects);
  }

  async add(entries: readonly Entry[]): Promise<Entry[]> {
    return entries.filter((entry) => {
      const { traceId, spanId } = entry.span;
      if (this.trace(traceId).get(spanId)?.facts) return false;
      this.put(traceId, spanId, factsText(entry), entry);
      for (const finding of entry.findings) entryOf(this.findings, traceId, () => []).push(finding);
      return true;
    });
  }

  async remove(traceId: string, spanIds: readonly string[]): Promise<void> {
    for (const spanId of spanIds) if (this.trace(traceId).get(spanId)?.facts) this.put(traceId, spanId, "");
  }

  getSpan(key: SpanKey): Promise<SpanRecord | undefined> {
    return readSpan(this.house, key);
  }

  async amend(entry: Entry): Promise<void> {
    const { traceId, spanId } = entry.span;
    const facts = this.trace(traceId).get(spanId)?.facts;
    if (facts) this.put(traceId, spanId, facts, entry);
  }

  async flag(traceId: string, finding: NewFinding): Promise<void> {
    if ([...this.trace(traceId).values()].some(isSpan)) entryOf(this.findings, traceId, () => []).push(finding);
  }

  listSession({ traceId, agent, session, framework }: EmptySession): void {
    if (this.trace(traceId).has(SESSION_ROW)) return;
    this.put(traceId, SESSION_ROW, JSON.stringify({ agent, session, framework })).hours = [hourOf(this.now)];
  }

  async addMessageEvents(rows: readonly MessageEventRow[]): Promise<void> {
    for (const row of rows) this.events.addMessage(row);
  }

  getMessageEvents(spans: readonly SpanKey[]): Promise<MessageEventRow[]> {
    return readMessageEvents(this.house, spans);
  }

  getMimoriEventsFrom(traceId: string, first: number, maxOpen: number): Promise<MimoriEventRow[]> {
    return readMimoriEvents(this.house, traceId, fromNumber(traceId, first, maxOpen));
  }

  async putMimoriEvents(rows: readonly MimoriEventRow[]): Promise<void> {
    for (const traceId of new Set(rows.map(({ trace_id }) => trace_id))) {
      await this.events.putMimori(
        traceId,
        rows.filter(({ trace_id }) => trace_id === traceId),
      );
    }
  }

  /**
   * A repeat skips a span or an event that is stored, so all that goes with one is stored before it. Summaries come
   * after spans, and a repeat makes them again even if it has nothing new.
   */
  async save(): Promise<void> {
    const { house } = this;
    const day = dayOf(this.now);
    const spans = [...this.rows].flatMap(([{ trace_id, span_id }, entry]) =>
      entry ? { trace_id, span_id, start_us: microsOf(entry.span.startMs), refs: entry.refs } : [],
    );
    const users = [...spans, ...this.events.textUsers];
    if (this.findings.size > 0 || users.some(({ refs }) => refs.length > 0)) await this.subjects.save(house, day);
    await writeTexts(house, day, users);
    await this.saveFindings();
    await house.insert(
      "spans",
      [...this.rows].map(([row, entry]) => ({ day, ...row, ...(entry && contentColumns(entry)) })),
    );
    await this.saveSummaries();
    await this.events.save(day);
    await touch(this.writing.db, "traces");
  }

  private trace(traceId: string): StoredTrace {
    const trace = this.traces.get(traceId);
    if (!trace) throw new Error(`the edit did not name trace ${traceId}`);
    return trace;
  }

  private put(trace_id: string, span_id: string, facts: string, entry?: Entry): FactsRow {
    const trace = this.trace(trace_id);
    const last = trace.get(span_id);
    const hours = [...new Set([...(last?.hours ?? []), ...(entry ? [hourOf(entry.span.startMs)] : [])])];
    const row = { trace_id, span_id, revision: (last?.revision ?? 0) + 1, received_ms: this.now, hours, facts };
    if (last) this.rows.delete(last);
    if (entry) this.subjects.note(trace_id, entry.span);
    this.rows.set(row, entry);
    trace.set(span_id, row);
    return row;
  }

  private async saveFindings(): Promise<void> {
    if (this.findings.size === 0) return;
    const flagged = [];
    for (const [traceId, findings] of this.findings) {
      const trace = this.trace(traceId);
      const { row } = (await summarise(traceId, trace)).aggregate;
      flagged.push({ row, version: versionOf(trace), findings });
    }
    for (const { trace_id, count } of await saveFlagged(this.writing.db, flagged, this.writing.onFindings)) {
      if (count > (this.trace(trace_id).get(FINDINGS_ROW)?.revision ?? 0))
        this.put(trace_id, FINDINGS_ROW, "").revision = count;
    }
  }

  private async saveSummaries(): Promise<void> {
    const traces = this.rows.size > 0 ? await this.writing.stored.withOthersRows(this.traces) : this.traces;
    const rows: object[] = [];
    const flagged: Flagged[] = [];
    for (const [traceId, trace] of traces) {
      if (trace.size === 0) continue;
      const { aggregate } = await summarise(traceId, trace);
      for (const row of summaryRows(aggregate, trace)) rows.push(row);
      if (aggregate.row.findings > 0) flagged.push({ row: aggregate.row, version: versionOf(trace) });
    }
    await this.house.insert("traces", rows);
    await saveLabels(this.writing.db, flagged);
  }
}
