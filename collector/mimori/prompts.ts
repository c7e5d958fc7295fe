/** MIMORI's handlers send a model's whole input as one text, each in its framework's way. This finds the messages. */
import type { Part } from "../../core/messages.ts";
import { type LooseMessage, messageOf, orNothing, partsOf, toolCall } from "../ingest/dialects/fields.ts";
import { type Attributes, isObject, objectsIn, stringOf } from "../span.ts";
import { literalOf, MAX_LITERAL_CHARS, PYTHON_STRING, unquoted } from "./python-literal.ts";

type Reader = (text: string) => LooseMessage[] | undefined;

const SPEAKER = /^(System|Human|AI|Tool|Function): /;
const NEXT_SPEAKER = /\n(?=(?:System|Human|AI|Tool|Function): )/;
const LANGCHAIN_CALLS = "[{'name': ";

/** LangChain writes a message's tool calls after its text. */
function withCalls(text: string): LooseMessage {
  const start = text.indexOf(LANGCHAIN_CALLS);
  const tool_calls = start === -1 ? [] : objectsIn(literalOf(text.slice(start)));
  return messageOf({ content: tool_calls.length > 0 ? text.slice(0, start) : text, tool_calls }, "assistant");
}

/** LangChain's `get_buffer_string`, which the handler for Anthropic imitates. */
const speakerLines: Reader = (text) => {
  if (!SPEAKER.test(text)) return undefined;
  let unanswered: Part[] = [];
  return text.split(NEXT_SPEAKER).map((piece) => {
    const [prefix = "", speaker = ""] = piece.match(SPEAKER) ?? [];
    const [role, content] = [speaker.toLowerCase(), piece.slice(prefix.length)];
    if (role === "ai") {
      const message = withCalls(content);
      unanswered = message.parts.filter(({ type }) => type === "tool_call").reverse();
      return message;
    }
    if (role === "human") return { role: "user", parts: blocksIn(content) ?? partsOf(content) };
    const call = unanswered.pop();
    return messageOf({ role, content, tool_call_id: call && "id" in call ? call.id : undefined }, "user");
  });
};

function blocksIn(text: string): Part[] | undefined {
  const blocks = text.startsWith("[{'type': ") ? objectsIn(literalOf(text)) : [];
  return orNothing(blocks) && partsOf(blocks);
}

/** smolagents gives one line of content blocks for each message, with no roles. Its own wording tells them apart. */
const blockLines: Reader = (text) => {
  const lines = text.split("\n").map(blocksIn);
  if (!lines.every((parts) => parts !== undefined)) return undefined;
  return lines.map((parts, place): LooseMessage => {
    const said = parts[0]?.type === "text" ? parts[0].content : "";
    const [heading = "", body = ""] = said.split(/(?<=^[\w ]+:)\n/);
    if (heading === "Observation:") return { role: "tool", parts: [{ type: "tool_call_response", response: body }] };
    if (heading === "Calling tools:") return messageOf({ tool_calls: objectsIn(literalOf(body)) }, "assistant");
    if (heading === "New task:" || lines.length === 1) return { role: "user", parts };
    return { role: place === 0 ? "system" : heading === "Call id:" ? "tool" : "assistant", parts };
  });
};

const HAYSTACK_ROLE = /^ChatMessage\(_role=<ChatRole\.\w+: '(\w+)'>/;

function haystackField(text: string, name: string): string | undefined {
  const literal = text.match(new RegExp(String.raw`\b${name}=(${PYTHON_STRING})`))?.[1];
  return literal && unquoted(literal);
}

const haystackMessage: Reader = (text) => {
  const role = text.length > MAX_LITERAL_CHARS ? undefined : text.match(HAYSTACK_ROLE)?.[1];
  const content = role && haystackField(text, role === "tool" ? "result" : "text");
  if (!role || content === undefined) return undefined;
  const name = haystackField(text, "tool_name");
  return [
    { role, parts: role === "tool" ? [{ type: "tool_call_response", name, response: content }] : partsOf(content) },
  ];
};

/** LlamaIndex's `str()` of a message. */
const roleAndText: Reader = (text) => {
  const [prefix, role] = text.match(/^(system|user|assistant|tool): /) ?? [];
  return prefix ? [messageOf({ role, content: text.slice(prefix.length) }, "user")] : undefined;
};

function fromObject(item: Attributes): LooseMessage {
  // The items of OpenAI's Responses API.
  if (item.type === "function_call")
    return { role: "assistant", parts: [toolCall(item.call_id, item.name, item.arguments)] };
  if (item.type === "function_call_output") return messageOf({ id: item.call_id, content: item.output }, "tool");
  // LangChain's messages name their role `type`.
  return messageOf({ role: item.type, ...item }, "user");
}

const messageList: Reader = (text) => {
  const items = [literalOf(text)].flat();
  const isMessage = (item: unknown): item is Attributes => isObject(item) && !!stringOf(item.role ?? item.call_id);
  return items.length > 0 && items.every(isMessage) ? items.map(fromObject) : undefined;
};

const READERS = [speakerLines, haystackMessage, roleAndText, messageList, blockLines];

export interface Prompt {
  readonly messages: LooseMessage[];
  /** `text` where the speakers were read from a text, in which a message could pose as another. */
  readonly speakers: "given" | "text" | "unknown";
}

export function promptOf({ prompts, messages, prompt }: Attributes): Prompt {
  let speakers: Prompt["speakers"] = "given";
  const read = (item: unknown): LooseMessage[] => {
    if (isObject(item)) return [fromObject(item)];
    for (const reader of typeof item === "string" ? READERS : []) {
      const found = reader(item as string);
      if (found && reader === speakerLines && found.length > 1) speakers = "text";
      if (found) return found;
    }
    speakers = "unknown";
    return [{ role: "user", parts: partsOf(item) }];
  };
  return { messages: [prompts ?? messages ?? prompt ?? []].flat(2).flatMap(read), speakers };
}
