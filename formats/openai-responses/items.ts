import { type Message, mediaPart, type Part } from "../../core/messages.ts";
import type { ModelResponse } from "../../core/pipeline/model.ts";
import { toRole } from "../openai-chat/messages.ts";
import { type FieldVisitor, mapTexts, withOtherTexts } from "../texts.ts";
import { type ResponsesUsage, toUsage } from "./usage.ts";

export interface ItemContent {
  type: string;
  text?: string;
  refusal?: string;
  image_url?: string;
  annotations?: unknown[];
}

export interface Item {
  type?: string;
  id?: string;
  status?: string;
  role?: string;
  content?: string | ItemContent[];
  summary?: { text: string }[];
  call_id?: string;
  name?: string;
  arguments?: string;
  input?: string;
  action?: unknown;
  actions?: unknown[] | null;
  operation?: unknown;
  environment?: { type: string } | null;
  output?: unknown;
  namespace?: string;
  /** The program that made a call, which its result must name too. */
  caller?: unknown;
}

export interface ResponsesResult {
  id?: string;
  model?: string;
  status?: string;
  background?: boolean | null;
  conversation?: { id: string } | null;
  error?: { message?: string } | null;
  incomplete_details?: { reason?: string } | null;
  output?: Item[];
  output_text?: string;
  text?: { format?: { type: string } };
  usage?: ResponsesUsage | null;
}

/** A call, and the item that it followed in its response. */
export interface CallSource {
  readonly item: Item;
  readonly before?: Item;
}

/** The kinds of call that the app runs, and the field in which each has its arguments. */
const ARGUMENT_FIELDS = new Map<unknown, "arguments" | "input" | "action" | "operation">([
  ["function_call", "arguments"],
  ["custom_tool_call", "input"],
  ["shell_call", "action"],
  ["local_shell_call", "action"],
  ["computer_call", "action"],
  ["apply_patch_call", "operation"],
]);

export function argumentField(call: Item): keyof Item {
  return ARGUMENT_FIELDS.get(call.type) ?? "arguments";
}

/** A computer call has one action or a batch. Guards get a list for both, so that one rule covers them. */
export function argumentsOf(call: Item): unknown {
  if (call.type !== "computer_call") return call[argumentField(call)];
  return { actions: [...(call.action ? [call.action] : []), ...(call.actions ?? [])] };
}

/** A built-in tool has the name of its type in the request. Only the preview of computer use gives single actions. */
function nameOf({ name, type = "", actions }: Item): string {
  return name ?? (type === "computer_call" && !actions ? "computer_use_preview" : type.replace(/_call$/, ""));
}

/** A shell call in a container has been run by the provider. */
export function isToolCall({ type, environment }: Item): boolean {
  return ARGUMENT_FIELDS.has(type) && (environment?.type ?? "local") === "local";
}

function toPart(content: ItemContent): Part {
  const text = content.text ?? content.refusal;
  if (typeof text === "string") return { type: "text", content: text };
  return content.image_url ? mediaPart("image", content.image_url) : { type: "other", kind: content.type };
}

export function toMessage(item: Item): Message {
  const { type = "message", content, call_id: id } = item;
  if (type === "message") {
    const parts: Part[] = typeof content === "string" ? [{ type: "text", content }] : (content?.map(toPart) ?? []);
    return { role: toRole(item.role), parts };
  }
  if (type.endsWith("_call_output")) {
    // The client's types have a local shell's result name its call in `id`.
    return { role: "tool", parts: [{ type: "tool_call_response", id: id ?? item.id, response: item.output }] };
  }
  if (isToolCall(item)) {
    const call: Part = { type: "tool_call", id, name: nameOf(item), arguments: argumentsOf(item) };
    return { role: "assistant", parts: [call] };
  }
  if (type !== "reasoning") return { role: "assistant", parts: [{ type: "other", kind: type }] };
  const texts = [...(item.summary ?? []), ...(Array.isArray(content) ? content : [])];
  return { role: "assistant", parts: texts.map(({ text = "" }) => ({ type: "reasoning", content: text })) };
}

function finishReason({ status, incomplete_details: details, output }: ResponsesResult): string | undefined {
  if (status === "completed") return output?.some(isToolCall) ? "tool_call" : "stop";
  if (status === "incomplete") return details?.reason === "content_filter" ? "content_filter" : "length";
  return status === "failed" ? "error" : undefined;
}

export function toResponse(result: ResponsesResult): ModelResponse {
  const { id, model, usage, output = [] } = result;
  const readable = output.filter((item) => !isToolCall(item));
  const parts = withOtherTexts(
    output.flatMap((item) => toMessage(item).parts),
    readable,
  );
  return {
    id,
    model,
    messages: [{ role: "assistant", parts, finish_reason: finishReason(result) }],
    callSources: () =>
      output.flatMap((item, at): CallSource[] => (isToolCall(item) ? [{ item, before: output[at - 1] }] : [])),
    usage: usage ? toUsage(usage, result) : undefined,
  };
}

export function mapItemTexts(item: Item, visit: FieldVisitor): Item {
  return isToolCall(item) ? item : mapTexts(item, visit);
}

/** Keeps up `output_text`, which OpenAI's client adds as the answer's texts joined. */
export function withOutput(result: ResponsesResult, output: Item[]): ResponsesResult {
  if (result.output_text === undefined) return { ...result, output };
  const contents = output.flatMap(({ type, content }) => (type === "message" && Array.isArray(content) ? content : []));
  return { ...result, output, output_text: contents.map(({ text }) => text ?? "").join("") };
}

export function mapResultTexts(result: ResponsesResult, visit: FieldVisitor): ResponsesResult {
  return withOutput(result, result.output?.map((item) => mapItemTexts(item, visit)) ?? []);
}
