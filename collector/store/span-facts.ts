/** What the store counts and indexes of one span. */
import * as attr from "../../core/attributes.ts";
import { type Attributes, hasFailed, isVetoed, type SpanRecord } from "../span.ts";
import { type Figures, NANOS_PER_USD, noFigures } from "./figures.ts";
import type { ModelRole, SpanRole } from "./rows.ts";

export const ATTR_MIMORI_SEQUENCES = "mimori.sequence_numbers";
/** The sender named no operation, so the span may as well be a parent that holds totals. */
export const ATTR_OPERATION_INFERRED = "belay.operation.inferred";

const MAX_LABEL_CHARS = 500;
const MAX_TOKENS = 1e10;
const MAX_USD = 1e5;
const AGENT_OPERATIONS: ReadonlySet<unknown> = new Set(["invoke_agent", "invoke_workflow"]);

export interface SpanFacts {
  readonly role: SpanRole;
  /** Counted whatever the span's place in the trace. */
  readonly own: Figures;
  /** Counted unless a span inside it has the same call's usage. */
  readonly usage: Figures | undefined;
  /** The model that it counts under, for a model call or for totals. */
  readonly model?: string;
  /** The role of the spans around it that describe the same call. */
  readonly callRole?: ModelRole;
  /** It makes its trace a run, as the span of an HTTP request or a query does not. */
  readonly isAgentWork: boolean;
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

export function amountOf(value: unknown, most: number = MAX_TOKENS): number | undefined {
  const number = typeof value === "string" && value !== "" ? Number(value) : value;
  return typeof number === "number" && number >= 0 && number <= most ? number : undefined;
}

export const tokensOf = (value: unknown): number | undefined => amountOf(value);

export function hasUsage(attributes: Attributes): boolean {
  return (
    (attributes[attr.ATTR_INPUT_TOKENS] ?? attributes[attr.ATTR_OUTPUT_TOKENS] ?? attributes[attr.ATTR_COST_USD]) !==
    undefined
  );
}

export function mayHoldUsage(operation: unknown): boolean {
  return operation === undefined || attr.MODEL_OPERATIONS.has(operation) || AGENT_OPERATIONS.has(operation);
}

function usageOf({ attributes }: SpanRecord): Figures | undefined {
  const input = tokensOf(attributes[attr.ATTR_INPUT_TOKENS]);
  const output = tokensOf(attributes[attr.ATTR_OUTPUT_TOKENS]);
  const cost = amountOf(attributes[attr.ATTR_COST_USD], MAX_USD);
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

function isAgentWork(span: SpanRecord): boolean {
  const { attributes, events } = span;
  const work = attributes[attr.ATTR_OPERATION] ?? attributes[attr.ATTR_AGENT_NAME] ?? attributes["belay.task.name"];
  if (work !== undefined && !attributes[attr.ATTR_DECISION_UNMATCHED]) return true;
  return (
    ATTR_MIMORI_SEQUENCES in attributes || isVetoed(span) || events.some(({ name }) => name === attr.EVENT_FINDING)
  );
}

export function factsOf(span: SpanRecord): SpanFacts {
  const { attributes } = span;
  const operation = attributes[attr.ATTR_OPERATION];
  const own = noFigures();
  own.spans = 1;
  own.events = eventCountOf(span);
  own.vetoes = Number(isVetoed(span));
  own.errors = Number(hasFailed(span));
  own.micros = Math.round((span.endMs - span.startMs) * 1000);
  const usage = mayHoldUsage(operation) ? usageOf(span) : undefined;
  const isModelCall = attr.MODEL_OPERATIONS.has(operation);
  if (isModelCall || usage) {
    const model = nameOf(attributes[attr.ATTR_REQUEST_MODEL] ?? attributes[attr.ATTR_RESPONSE_MODEL]) ?? "unknown";
    const kind = operation === "embeddings" ? "embeddings" : "chat";
    const role = isModelCall && !attributes[ATTR_OPERATION_INFERRED] ? kind : "total";
    const callRole = AGENT_OPERATIONS.has(operation) ? undefined : kind;
    return { role, own, usage, model, callRole, callee: isModelCall ? model : undefined, isAgentWork: true };
  }
  const isCall = operation === "execute_tool" && !attributes[attr.ATTR_DECISION_UNMATCHED];
  const isDecision = attributes[attr.ATTR_DECISION_ID] !== undefined;
  const callee = isCall ? (nameOf(attributes[attr.ATTR_TOOL_NAME]) ?? "unknown") : undefined;
  const isBoundary = operation === "execute_tool" || operation === "retrieval" || AGENT_OPERATIONS.has(operation);
  return { role: isBoundary ? "boundary" : "plain", own, usage, callee, isDecision, isAgentWork: isAgentWork(span) };
}
