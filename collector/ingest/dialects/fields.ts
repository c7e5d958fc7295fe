/** What the dialects share: reading their ways of flattening, and writing the standard attributes. */
import { mediaPart, type Part } from "../../../core/messages.ts";
import { type Attributes, isObject, objectOf, objectsIn, type SpanRecord, stringOf } from "../../span.ts";
import { structureIn } from "../../texts/structure.ts";

/** Answers with the standard attributes that a span implies, or with nothing if it is not in this dialect. */
export type Dialect = (span: SpanRecord) => Attributes | undefined;

export interface LooseMessage {
  role: string;
  parts: Part[];
  finish_reason?: string;
}

/** The items of `prefix.0.field`, `prefix.1.field` and so on, in order. */
export function indexed(attributes: Attributes, prefix: string): Attributes[] {
  const items = new Map<number, Attributes>();
  for (const key in attributes) {
    const [, place, field] = (key.startsWith(prefix) && key.slice(prefix.length).match(/^\.(\d+)\.(.+)/)) || [];
    if (field === undefined || field === "__proto__") continue;
    const item = items.get(Number(place)) ?? {};
    item[field] = attributes[key];
    items.set(Number(place), item);
  }
  return [...items].sort(([a], [b]) => a - b).map(([, item]) => item);
}

export function orNothing<Item>(items: Item[]): Item[] | undefined {
  return items.length > 0 ? items : undefined;
}

export function jsonObject(value: unknown): Attributes {
  return objectOf(structureIn(value));
}

export function finishReason(reason: unknown): string | undefined {
  const name = stringOf(reason)?.replaceAll("-", "_");
  return name === "tool_calls" ? "tool_call" : name;
}

export function toolCall(id: unknown, name: unknown, args: unknown): Part {
  return { type: "tool_call", id: stringOf(id), name: stringOf(name) ?? "", arguments: structureIn(args) };
}

/** A content block of OpenAI, Anthropic or the AI SDK. */
function partOf(block: Attributes): Part {
  const type = stringOf(block.type) ?? "text";
  const text = block.text ?? block.thinking ?? block.content;
  const id = block.toolCallId ?? block.tool_use_id ?? block.id;
  if (/^tool[-_](call|use)$/.test(type)) {
    return toolCall(id, block.toolName ?? block.name, block.input ?? block.args ?? block.arguments);
  }
  if (/^tool[-_]result$/.test(type)) {
    const response = block.output ?? block.result ?? block.content;
    return { type: "tool_call_response", id: stringOf(id), response: objectOf(response).value ?? response };
  }
  if (/^(?:input_)?image/.test(type)) {
    const source = block.image_url ?? block.image ?? block.source;
    return mediaPart("image", objectOf(source).url ?? source);
  }
  if (typeof text !== "string") return { type: "other", kind: type };
  return { type: type === "reasoning" || type === "thinking" ? "reasoning" : "text", content: text };
}

/** A text, a list of content blocks, or the JSON text of such a list. */
export function partsOf(content: unknown): Part[] {
  if (content === undefined || content === null || content === "") return [];
  const blocks = typeof content !== "string" || content.startsWith("[{") ? objectsIn(content) : [];
  // Text that merely is a JSON list must stay whole.
  if (
    blocks.length > 0 &&
    (typeof content !== "string" || blocks.every(({ type }) => stringOf(type) && isBlock(type)))
  ) {
    return blocks.map(partOf);
  }
  return [{ type: "text", content: typeof content === "string" ? content : JSON.stringify(content) }];
}

function isBlock(type: unknown): boolean {
  return /^(?:(?:input_|output_)?(?:text|image|audio|file)|image_url|thinking|reasoning|tool[-_]\w+)$/.test(
    String(type),
  );
}

const ROLES = new Map([
  ["human", "user"],
  ["ai", "assistant"],
  ["model", "assistant"],
  ["function", "tool"],
]);

/** A message in OpenAI's shape, which most dialects flatten in one way or another. */
export function messageOf(message: Attributes, defaultRole: string): LooseMessage {
  const given = stringOf(message.role) ?? defaultRole;
  const role = ROLES.get(given) ?? given;
  const id = stringOf(message.tool_call_id ?? message.id);
  const isResult = role === "tool" && (id !== undefined || !Array.isArray(message.content));
  const parts: Part[] = isResult
    ? [{ type: "tool_call_response", id, response: message.content }]
    : partsOf(message.content);
  for (const call of objectsIn(message.tool_calls)) {
    const { name, arguments: args = call.args } = isObject(call.function) ? call.function : call;
    parts.push(toolCall(call.id, name, args));
  }
  return { role, parts, finish_reason: finishReason(message.finish_reason) };
}

/** A tool in OpenAI's, Anthropic's or the AI SDK's shape. */
export function definitionOf(value: unknown): Attributes {
  const tool = jsonObject(value);
  const { name, description, parameters, input_schema, inputSchema } = isObject(tool.function) ? tool.function : tool;
  return { type: "function", name, description, parameters: structureIn(parameters ?? input_schema ?? inputSchema) };
}

/** The content of the last message in a state of LangChain or Haystack, and any other state whole. */
export function lastMessageContent(state: unknown): unknown {
  const { messages } = jsonObject(state);
  const last: unknown = Array.isArray(messages) ? messages.at(-1) : messages;
  if (Array.isArray(last)) return last.at(-1);
  return (isObject(last) ? (objectOf(last.data).content ?? last.content) : last) ?? state;
}

/** One message that holds a whole input or output. */
export function wholeMessage(role: string, content: unknown): LooseMessage[] | undefined {
  const parts = partsOf(content);
  return parts.length > 0 ? [{ role, parts }] : undefined;
}
