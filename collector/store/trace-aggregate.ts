import * as attr from "../../core/attributes.ts";
import { sessionIdOf } from "../ids.ts";
import { type SpanRecord, USER_ATTRIBUTES } from "../span.ts";
import { addFigures, entryOf, FIGURE_NAMES, type Figures, noFigures, type Sign } from "./figures.ts";
import type { TraceRow } from "./rows.ts";
import { labelOf, nameOf, type SpanFacts } from "./span-facts.ts";

export const ATTR_FRAMEWORK = "belay.framework";

/** The span that gave a label: whether it has a parent, its start, its end and its id. */
type Source = [number, number, number, string];
type Label = "name" | "agent" | "session" | "user" | "tenant";
type PackedCalls = [name: string, ...figures: number[]][];

interface State {
  sources: Partial<Record<Label, Source>>;
  framework?: string;
  awaited: string[];
  models: PackedCalls;
  tools: PackedCalls;
  /** What `tools` is made from, where the trace has decisions. */
  sides?: [traced: PackedCalls, decided: PackedCalls];
}

function userOf(attributes: SpanRecord["attributes"]): unknown {
  return USER_ATTRIBUTES.map((name) => attributes[name]).find((id) => id != null);
}

/** What a trace takes from a span, besides its figures. */
export function outlineOf(span: SpanRecord) {
  const { traceId, spanId, parentSpanId, name, startMs, endMs, resource, attributes } = span;
  const [agent, session] = [attributes[attr.ATTR_AGENT_NAME], attributes[attr.ATTR_CONVERSATION_ID]];
  const user = userOf(attributes) ?? userOf(resource);
  const tenant = attributes[attr.ATTR_TENANT_ID] ?? resource[attr.ATTR_TENANT_ID];
  const framework = attributes[ATTR_FRAMEWORK] ?? resource[ATTR_FRAMEWORK] ?? span.scope;
  return { traceId, spanId, parentSpanId, name, startMs, endMs, resource, agent, session, user, tenant, framework };
}

export type Outline = ReturnType<typeof outlineOf>;

function isOuter({ parentSpanId, startMs, endMs, spanId }: Outline, known: Source | undefined): boolean {
  if (!known) return true;
  const order = Number(parentSpanId !== null) - known[0] || startMs - known[1] || known[2] - endMs;
  return order === 0 ? spanId <= known[3] : order < 0;
}

function unpack(calls: PackedCalls = []): Map<string, Figures> {
  const figuresOf = (values: number[]): Figures =>
    Object.fromEntries(FIGURE_NAMES.map((name, place) => [name, values[place]])) as Figures;
  return new Map(calls.map(([name, ...values]) => [name, figuresOf(values)]));
}

function pack(calls: ReadonlyMap<string, Figures>): PackedCalls {
  return [...calls].filter(([, { spans }]) => spans > 0).map(([name, figures]) => [name, ...Object.values(figures)]);
}

/** The running summary of one trace. It comes out the same in whatever order the spans arrive. */
export class TraceAggregate {
  readonly row: TraceRow;
  readonly models: Map<string, Figures>;
  /** Spans that have not arrived, and hold a counted model span: `role:id`. */
  readonly awaited: Set<string>;
  framework: string | undefined;
  private readonly sources: State["sources"];
  private readonly traced: Map<string, Figures>;
  private readonly decided: Map<string, Figures>;

  constructor(row: TraceRow) {
    const state: State | undefined = row.state ? JSON.parse(row.state) : undefined;
    this.row = row;
    this.models = unpack(state?.models);
    this.traced = unpack(state?.sides?.[0] ?? state?.tools);
    this.decided = unpack(state?.sides?.[1]);
    this.awaited = new Set(state?.awaited);
    this.sources = state?.sources ?? {};
    this.framework = state?.framework;
  }

  /** A call that both its framework and the decision endpoint recorded counts once. */
  get tools(): ReadonlyMap<string, Figures> {
    if (this.decided.size === 0) return this.traced;
    const tools = new Map(this.traced);
    for (const [name, decided] of this.decided) {
      const traced = tools.get(name) ?? noFigures();
      const vetoes = Math.max(traced.vetoes, decided.vetoes);
      tools.set(name, { ...(traced.spans > decided.spans ? traced : decided), vetoes });
    }
    return tools;
  }

  get hasRoot(): boolean {
    return this.sources.name?.[0] === 0;
  }

  /** Its model calls. An embedding has no output, and is no step. */
  get steps(): number {
    return [...this.models.values()].reduce((steps, calls) => steps + (calls.output_tokens > 0 ? calls.spans : 0), 0);
  }

  static empty(id: number, traceId: string): TraceAggregate {
    return new TraceAggregate({
      id,
      trace_id: traceId,
      name: "",
      agent: "",
      service: null,
      version: null,
      session: null,
      session_id: null,
      run_id: null,
      user_id: null,
      tenant: null,
      start_ms: Infinity,
      end_ms: 0,
      opened_ms: 0,
      received_ms: 0,
      state: "",
      ...noFigures(),
    });
  }

  /** Takes the trace's bounds from a span, and each label if this is the outermost span that has it. */
  describe(span: Outline): void {
    const { row } = this;
    const { resource, agent, session, user, tenant } = span;
    row.start_ms = Math.min(row.start_ms, span.startMs);
    row.end_ms = Math.max(row.end_ms, span.endMs);
    row.run_id ??= labelOf(resource[attr.ATTR_RUN_ID]) ?? null;
    if (this.claim("name", span)) {
      row.name = labelOf(span.name) ?? "";
      row.service = nameOf(resource[attr.ATTR_SERVICE_NAME]) ?? null;
      row.version = nameOf(resource["service.version"]) ?? null;
      this.framework = nameOf(span.framework);
    }
    if (agent && this.claim("agent", span)) row.agent = nameOf(agent) ?? "unknown";
    if (session && this.claim("session", span)) row.session = labelOf(session) ?? null;
    if (user != null && this.claim("user", span)) row.user_id = labelOf(user) ?? null;
    if (tenant != null && this.claim("tenant", span)) row.tenant = labelOf(tenant) ?? null;
  }

  count(facts: SpanFacts, sign: Sign): void {
    addFigures(this.row, facts.own, sign);
    if (facts.isAgentWork) this.row.runs = 1;
    if (facts.role === "boundary" && facts.callee) {
      addFigures(entryOf(facts.isDecision ? this.decided : this.traced, facts.callee, noFigures), facts.own, sign);
    }
  }

  countModelCall({ own, usage, model = "" }: SpanFacts, sign: Sign): void {
    const calls = addFigures(entryOf(this.models, model, noFigures), own, sign);
    if (usage) for (const sum of [calls, this.row]) addFigures(sum, usage, sign);
  }

  /** Completes the row for storing. */
  toRow(receivedMs: number): TraceRow {
    const { row, sources, framework } = this;
    if (!sources.agent) row.agent = row.service ?? "unknown";
    row.session_id = row.session === null ? null : sessionIdOf(row.agent, row.session);
    row.micros = Math.round((row.end_ms - row.start_ms) * 1000);
    row.opened_ms ||= receivedMs;
    row.received_ms = receivedMs;
    const [models, tools] = [pack(this.models), pack(this.tools)];
    const sides: State["sides"] = this.decided.size > 0 ? [pack(this.traced), pack(this.decided)] : undefined;
    row.state = JSON.stringify({
      sources,
      framework,
      awaited: [...this.awaited],
      models,
      tools,
      sides,
    } satisfies State);
    return row;
  }

  private claim(label: Label, span: Outline): boolean {
    if (!isOuter(span, this.sources[label])) return false;
    this.sources[label] = [Number(span.parentSpanId !== null), span.startMs, span.endMs, span.spanId];
    return true;
  }
}
