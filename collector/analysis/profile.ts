import * as attr from "../../core/attributes.ts";
import type { Severity, TraceDetail, TraceSummary } from "../api-types.ts";
import { withDecisionsMerged } from "../decisions/merge.ts";
import { isObject, type SpanRecord } from "../span.ts";
import { entryOf } from "../store/figures.ts";
import { ATTR_MIMORI_SEQUENCES, factsOf } from "../store/span-facts.ts";
import { structureIn } from "../texts/structure.ts";

const MAX_SHAPE_DEPTH = 4;
/** Past this, keys are taken to be data, as in a map by customer id. */
const MAX_FIELDS = 200;
const MAX_ORDERED_TOOLS = 50;

export interface Example {
  readonly traceId: string;
  readonly spanId: string | null;
}

/** How often something was seen, and one span that shows it. */
export interface Occurrence extends Example {
  count: number;
}

export type Occurrences = Map<string, Occurrence>;

function addOccurrence(occurrences: Occurrences, name: string, { traceId, spanId }: Example): void {
  entryOf(occurrences, name, () => ({ count: 0, traceId, spanId })).count++;
}

export function typeOf(value: unknown): string {
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}

/** Each place in a value with its type, such as `items[].id (string)`. */
function* shapesOf(value: unknown, path = "", depth = 0): Generator<string> {
  if (path || !isObject(value)) yield `${path || "the argument"} (${typeOf(value)})`;
  if (depth === MAX_SHAPE_DEPTH) return;
  if (Array.isArray(value)) for (const item of value) yield* shapesOf(item, `${path}[]`, depth + 1);
  if (!isObject(value)) return;
  for (const [key, field] of Object.entries(value)) yield* shapesOf(field, path ? `${path}.${key}` : key, depth + 1);
}

/** MIMORI's events have whole milliseconds, so their sequence numbers settle a tie. */
type Moment = readonly [ms: number, sequence: number];

const compare = (a: Moment, b: Moment): number => a[0] - b[0] || a[1] - b[1];

function momentsOf({ startMs, endMs, attributes }: SpanRecord): { start: Moment; end: Moment } {
  const sequences = attributes[ATTR_MIMORI_SEQUENCES];
  const [first = 0, last = first] = Array.isArray(sequences) ? sequences.map(Number) : [];
  return { start: [startMs, first], end: [endMs, last] };
}

/** One of the two sets of runs that a diff compares. */
export interface Side {
  readonly selector: string;
  readonly agents: ReadonlyMap<string, Profile>;
  /** The selector names older runs too, which were not read. */
  readonly isPartial: boolean;
}

export async function profilesOf(runs: AsyncIterable<TraceDetail>): Promise<Map<string, Profile>> {
  const agents = new Map<string, Profile>();
  for await (const run of runs) entryOf(agents, run.trace.agent, () => new Profile()).add(run);
  return agents;
}

/** What one agent's runs did, without what they said. */
export class Profile {
  unpricedTokens = 0;
  readonly runs: TraceSummary[] = [];
  readonly tools: Occurrences = new Map();
  readonly models: Occurrences = new Map();
  readonly vetoes: Occurrences = new Map();
  readonly errors: Occurrences = new Map();
  readonly findings: Occurrences = new Map();
  readonly severities = new Map<string, Severity>();
  /** By tool, for the tools whose arguments were captured. */
  readonly shapes = new Map<string, Occurrences>();
  /** The first call of each tool, by conversation. */
  private readonly firstCalls = new Map<string, Map<string, Example & { start: Moment; end: Moment }>>();

  /** Pairs of tools, as the JSON of `[a, b]`, where a's first call had ended before b's began. */
  orderings(): Occurrences {
    const pairs: Occurrences = new Map();
    for (const calls of this.firstCalls.values()) {
      for (const [a, earlier] of calls) {
        for (const [b, later] of calls) {
          const isBefore = compare(earlier.end, later.start) <= 0 && compare(earlier.start, later.start) < 0;
          if (isBefore) addOccurrence(pairs, JSON.stringify([a, b]), later);
        }
      }
    }
    return pairs;
  }

  add({ trace, spans, findings, uncounted }: TraceDetail): void {
    const { trace_id: traceId } = trace;
    const skipped = new Set(uncounted);
    this.runs.push(trace);
    for (const span of withDecisionsMerged(spans).filter(({ spanId }) => !skipped.has(spanId))) {
      const { role, callee, own, usage } = factsOf(span);
      if (usage?.unpriced) this.unpricedTokens += usage.input_tokens + usage.output_tokens;
      if (own.vetoes) addOccurrence(this.vetoes, callee ?? span.name, span);
      if (own.errors) addOccurrence(this.errors, callee ?? span.name, span);
      if (callee === undefined) continue;
      if (role === "boundary") this.addCall(callee, span, trace.session ?? traceId);
      else addOccurrence(this.models, callee, span);
    }
    for (const { rule, severity, span_id } of findings) {
      const name = `${rule} (${severity})`;
      addOccurrence(this.findings, name, { traceId, spanId: span_id });
      this.severities.set(name, severity);
    }
  }

  private addCall(tool: string, span: SpanRecord, conversation: string): void {
    const { traceId, spanId, attributes } = span;
    addOccurrence(this.tools, tool, span);
    const calls = entryOf(this.firstCalls, conversation, () => new Map());
    const [known, call] = [calls.get(tool), { traceId, spanId, ...momentsOf(span) }];
    if (known ? compare(call.start, known.start) < 0 : calls.size < MAX_ORDERED_TOOLS) calls.set(tool, call);
    const args = attributes[attr.ATTR_TOOL_ARGUMENTS];
    if (args === undefined) return;
    const shapes = entryOf(this.shapes, tool, () => new Map());
    for (const shape of shapesOf(structureIn(args))) {
      if (shapes.size < MAX_FIELDS || shapes.has(shape)) addOccurrence(shapes, shape, span);
    }
  }
}
