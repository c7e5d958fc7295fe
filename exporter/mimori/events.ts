/** The mapping from a span to MIMORI's events. Pure, and shared with the collector. */
import * as attr from "../../core/attributes.ts";
import { parseArguments } from "../../core/messages.ts";

export const EVENT_TYPES = [
  "llm_start",
  "llm_end",
  "tool_start",
  "tool_end",
  "chain_start",
  "chain_end",
  "agent_action",
  "manual",
] as const;
export type EventType = (typeof EVENT_TYPES)[number];

type Fields = Readonly<Record<string, unknown>>;

/** A span with hex ids, flat attributes and epoch milliseconds. The collector's records have this shape. */
export interface PlainSpan {
  readonly traceId: string;
  readonly spanId: string;
  readonly parentSpanId?: string | null;
  readonly name: string;
  readonly startMs: number;
  readonly endMs: number;
  readonly status: { readonly code: number; readonly message?: string };
  readonly attributes: Fields;
  readonly events: readonly { readonly name: string; readonly timeMs: number; readonly attributes?: Fields }[];
  readonly resource: Fields;
}

/** An event before it is given a sequence number. */
export interface TimedEvent {
  readonly event_type: EventType;
  readonly timeMs: number;
  readonly payload: Record<string, unknown>;
}

/** What one request says about all its events. */
export interface Envelope {
  readonly agent_name: string;
  readonly session_id: string;
  readonly framework: string;
}

const STATUS_ERROR = 2;
const MAX_AGENT_NAME = 200;
const MAX_SESSION_ID = 500;

function label(value: unknown, maxLength: number): string {
  return String(value ?? "")
    .trim()
    .slice(0, maxLength);
}

/** MIMORI keys a session by its agent, so the service is the agent: a handoff then stays in one timeline. */
export function envelopeOf(span: PlainSpan): Envelope {
  return {
    agent_name: label(span.resource[attr.ATTR_SERVICE_NAME], MAX_AGENT_NAME) || "unknown_service",
    session_id: label(span.attributes[attr.ATTR_CONVERSATION_ID], MAX_SESSION_ID) || span.traceId,
    framework: "belay",
  };
}

function listOf(value: unknown): Fields[] {
  const parsed = parseArguments(value);
  return Array.isArray(parsed) ? parsed.filter((item) => typeof item === "object" && item !== null) : [];
}

function partsText(parts: unknown): string {
  return listOf(parts)
    .map((part) => (typeof part.content === "string" ? part.content : JSON.stringify(part)))
    .join("\n");
}

function modelPayloads({ attributes, name }: PlainSpan): [Fields, Fields] {
  const system = partsText(attributes[attr.ATTR_SYSTEM_INSTRUCTIONS]);
  const prompts = listOf(attributes[attr.ATTR_INPUT_MESSAGES]).map(({ role, parts }) => ({
    role,
    content: partsText(parts),
  }));
  if (system) prompts.unshift({ role: "system", content: system });
  const answers = listOf(attributes[attr.ATTR_OUTPUT_MESSAGES]).map(({ parts }) => partsText(parts));
  const input = attributes[attr.ATTR_INPUT_TOKENS];
  const output = attributes[attr.ATTR_OUTPUT_TOKENS];
  const serialized = { name: attributes[attr.ATTR_REQUEST_MODEL] ?? attributes[attr.ATTR_RESPONSE_MODEL] ?? name };
  const usage = {
    prompt_tokens: input,
    completion_tokens: output,
    total_tokens: Number(input ?? 0) + Number(output ?? 0),
  };
  return [
    { serialized, provider: attributes[attr.ATTR_PROVIDER], prompts: prompts.length > 0 ? prompts : undefined },
    {
      serialized,
      response: answers.length > 0 ? answers.join("\n") : undefined,
      token_usage: (input ?? output) === undefined ? undefined : usage,
      cost_usd: attributes[attr.ATTR_COST_USD],
    },
  ];
}

function toolPayloads({ attributes, name }: PlainSpan): [Fields, Fields] {
  const tool = attributes[attr.ATTR_TOOL_NAME] ?? name;
  return [
    {
      tool: { name: tool },
      input: parseArguments(attributes[attr.ATTR_TOOL_ARGUMENTS]),
      tool_call_id: attributes[attr.ATTR_TOOL_CALL_ID],
    },
    // A `tool` key here would make MIMORI draw a second call.
    { name: tool, output: parseArguments(attributes[attr.ATTR_TOOL_RESULT]) },
  ];
}

function chainPayloads({ attributes, name }: PlainSpan): [Fields, Fields] {
  const chain = { name: attributes[attr.ATTR_AGENT_NAME] ?? name };
  return [
    { chain, inputs: parseArguments(attributes[attr.ATTR_INPUT_MESSAGES]) },
    { chain, outputs: parseArguments(attributes[attr.ATTR_OUTPUT_MESSAGES]) },
  ];
}

function pairOf(span: PlainSpan): ["llm" | "tool" | "chain", Fields, Fields] | undefined {
  const operation = span.attributes[attr.ATTR_OPERATION];
  if (attr.MODEL_OPERATIONS.has(operation)) return ["llm", ...modelPayloads(span)];
  if (operation === "execute_tool") return ["tool", ...toolPayloads(span)];
  return operation === undefined ? undefined : ["chain", ...chainPayloads(span)];
}

function verdictOf({ attributes }: PlainSpan): Fields | undefined {
  const verdict = attributes[attr.ATTR_GUARD_VERDICT] ?? "allow";
  if (verdict === "allow") return undefined;
  return {
    action: `guard ${verdict}`,
    name: attributes[attr.ATTR_TOOL_NAME],
    guard: attributes[attr.ATTR_GUARD_NAME],
    reason: attributes[attr.ATTR_GUARD_REASON],
    enforced: attributes[attr.ATTR_GUARD_ACTION],
  };
}

/**
 * A span's events in order. Each payload carries `trace_id`, `span_id` and `parent_span_id`, which MIMORI's diff ignores.
 *
 * @example
 * eventsOf(toolSpan).map((event) => event.event_type); // ["tool_start", "tool_end"]
 */
export function eventsOf(span: PlainSpan): TimedEvent[] {
  const { attributes, startMs, endMs, status } = span;
  const shared = {
    agent_name: attributes[attr.ATTR_AGENT_NAME],
    trace_id: span.traceId,
    span_id: span.spanId,
    parent_span_id: span.parentSpanId ?? undefined,
  };
  const event = (type: EventType, timeMs: number, payload: Fields): TimedEvent => ({
    event_type: type,
    timeMs,
    payload: { ...payload, ...shared },
  });
  const outcome = {
    error: status.code === STATUS_ERROR ? status.message || (attributes[attr.ATTR_ERROR_TYPE] ?? "error") : undefined,
    incomplete: attributes[attr.ATTR_INCOMPLETE],
    duration_ms: endMs - startMs,
  };
  const during = span.events.map(({ name, timeMs, attributes: fields }) =>
    name === attr.EVENT_HANDOFF
      ? event("agent_action", timeMs, { action: "handoff", sender: fields?.from, recipient: fields?.to })
      : event("manual", timeMs, { name, attributes: fields }),
  );
  const verdict = verdictOf(span);
  if (verdict) during.push(event("agent_action", endMs, verdict));
  const pair = pairOf(span);
  if (!pair) return [event("manual", startMs, { name: span.name, attributes, ...outcome }), ...during];
  const [kind, start, end] = pair;
  return [event(`${kind}_start`, startMs, start), ...during, event(`${kind}_end`, endMs, { ...end, ...outcome })];
}
