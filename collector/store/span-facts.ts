/** What the store counts and indexes of one span. */
import * as attr from "../../core/attributes.ts";
import { type SpanRecord, STATUS_ERROR } from "../span.ts";
import { type Figures, NANOS_PER_USD, noFigures } from "./figures.ts";
import type { SpanRole } from "./tables.ts";

export const ATTR_MIMORI_SEQUENCES = "mimori.sequence_numbers";

const MAX_LABEL_CHARS = 500;
const MAX_TOKENS = 1e10;
const MAX_USD = 1e5;
const BOUNDARIES: ReadonlySet<unknown> = new Set(["execute_tool", "invoke_agent", "invoke_workflow", "retrieval"]);

export interface SpanFacts {
  readonly role: SpanRole;
  /** Counted whatever the span's place in the trace. */
  readonly own: Figures;
  /** Counted only for the innermost of nested model spans. */
  readonly usage: Figures | undefined;
  /** The name of the model or tool that it called. */
  readonly callee: string | undefined;
  /** It is the decision endpoint's span of a tool call, which the framework may have traced too. */
  readonly isDecision?: boolean;
}

/** A value as a column that both databases can hold and index. */
export function labelOf(value: unknown, maxChars = MAX_LABEL_CHARS): string | undefined {
  if (typeof value !== "string" && typeof value !== "number") return undefined;
  return (
    String(value)
      .slice(0, maxChars)
      .replace(/[\0\p{Cs}]/gu, "\ufffd") || undefined
  );
}

/** Names of agents, models and tools share one index entry, which PostgreSQL limits to about 2,700 bytes. */
export const nameOf = (value: unknown): string | undefined => labelOf(value, 200);

function amount(value: unknown, most: number): number | undefined {
  const number = typeof value === "string" && value !== "" ? Number(value) : value;
  return typeof number === "number" && number >= 0 && number <= most ? number : undefined;
}

export const tokensOf = (value: unknown): number | undefined => amount(value, MAX_TOKENS);

export function isVetoed({ attributes }: SpanRecord): boolean {
  return attributes[attr.ATTR_GUARD_ACTION] === "deny";
}

function usageOf({ attributes }: SpanRecord): Figures | undefined {
  const input = tokensOf(attributes[attr.ATTR_INPUT_TOKENS]);
  const output = tokensOf(attributes[attr.ATTR_OUTPUT_TOKENS]);
  const cost = amount(attributes[attr.ATTR_COST_USD], MAX_USD);
  if (!input && !output && !cost) return undefined;
  const usage = noFigures();
  usage.input_tokens = Math.round(input ?? 0);
  usage.output_tokens = Math.round(output ?? 0);
  usage.nano_usd = Math.round((cost ?? 0) * NANOS_PER_USD);
  usage.unpriced = Number(cost === undefined);
  return usage;
}

/** In MIMORI's terms a span is a start and an end, unless it was made from one event alone. */
function eventCountOf({ attributes }: SpanRecord): number {
  const sequences = attributes[ATTR_MIMORI_SEQUENCES];
  return Array.isArray(sequences) ? sequences.length : 2;
}

export function factsOf(span: SpanRecord): SpanFacts {
  const { attributes } = span;
  const operation = attributes[attr.ATTR_OPERATION];
  const own = noFigures();
  own.spans = 1;
  own.events = eventCountOf(span);
  own.vetoes = Number(isVetoed(span));
  own.errors = Number(span.status.code === STATUS_ERROR && !own.vetoes);
  own.micros = Math.round((span.endMs - span.startMs) * 1000);
  if (attr.MODEL_OPERATIONS.has(operation)) {
    const callee = nameOf(attributes[attr.ATTR_REQUEST_MODEL] ?? attributes[attr.ATTR_RESPONSE_MODEL]) ?? "unknown";
    return { role: operation === "embeddings" ? "embeddings" : "chat", own, usage: usageOf(span), callee };
  }
  const isCall = operation === "execute_tool" && !attributes[attr.ATTR_DECISION_UNMATCHED];
  const isDecision = attributes[attr.ATTR_DECISION_ID] !== undefined;
  const callee = isCall ? (nameOf(attributes[attr.ATTR_TOOL_NAME]) ?? "unknown") : undefined;
  return { role: BOUNDARIES.has(operation) ? "boundary" : "plain", own, usage: undefined, callee, isDecision };
}
