import * as attr from "../../core/attributes.ts";
import type { Surface } from "../../core/pipeline/verdict.ts";
import { NAME } from "../../core/version.ts";
import { type Attributes, objectsIn, type SpanRecord, stringOf } from "../span.ts";
import { isTooManyToParse, structureIn } from "../texts/structure.ts";

/** A piece of a span's content, as a guard would have met it. */
export interface Passage {
  readonly surface: Surface;
  readonly value: unknown;
  readonly tool?: string;
  /** Set where a model's span quotes a tool call or its result: the call's id. */
  readonly about?: string;
}

const MIN_SKIPPED_CHARS = 2000;

/** Failing to parse a text takes longer than scanning it. */
const structureOf = (value: unknown): unknown =>
  typeof value === "string" && !/^\s*["[{]/.test(value) ? value : structureIn(value);

function addParts(passages: Passage[], message: Attributes, surface: Surface, quotesTools: boolean): void {
  for (const part of objectsIn(message.parts)) {
    const [tool, about] = [stringOf(part.name), stringOf(part.id)];
    if (part.type === "text") passages.push({ surface, value: part.content });
    else if (!quotesTools) continue;
    else if (part.type === "tool_call") {
      passages.push({ surface: "tool_call", value: structureIn(part.arguments), tool, about });
    } else if (part.type === "tool_call_response") {
      passages.push({ surface: "tool_result", value: part.response ?? part.result, tool, about });
    }
  }
}

/** Spares parsing a long history. What follows a look-alike inside another message is no list, so all is then read. */
function fromLastAnswer(history: unknown): Attributes[] {
  const start = typeof history === "string" && history.length > MIN_SKIPPED_CHARS ? lastAnswerIn(history) : -1;
  const rest = start === -1 ? [] : objectsIn(`[${(history as string).slice(start)}`);
  return rest[0]?.role === "assistant" ? rest : objectsIn(history);
}

function lastAnswerIn(history: string): number {
  return history.lastIndexOf(history.startsWith('[{"role": ') ? '{"role": "assistant"' : '{"role":"assistant"');
}

/** What is new in a span. A model call repeats the whole conversation, so only its last turn counts. */
export function passagesOf({ attributes, scope }: SpanRecord): Passage[] {
  const passages: Passage[] = [];
  const tool = stringOf(attributes[attr.ATTR_TOOL_NAME]);
  const add = (surface: Surface, key: string): void => {
    if (attributes[key] !== undefined) passages.push({ surface, value: structureOf(attributes[key]), tool });
  };
  add("tool_call", attr.ATTR_TOOL_ARGUMENTS);
  add("tool_result", attr.ATTR_TOOL_RESULT);
  add("tool_result", attr.ATTR_RETRIEVAL_DOCUMENTS);

  if (isTooManyToParse(attributes[attr.ATTR_INPUT_MESSAGES])) add("input", attr.ATTR_INPUT_MESSAGES);
  if (isTooManyToParse(attributes[attr.ATTR_OUTPUT_MESSAGES])) add("output", attr.ATTR_OUTPUT_MESSAGES);

  // Belay gives each tool call a span of its own. Other senders may trace the model alone.
  const quotesTools = scope !== NAME;
  const input = fromLastAnswer(attributes[attr.ATTR_INPUT_MESSAGES]);
  for (const message of input.slice(input.findLastIndex(({ role }) => role === "assistant") + 1)) {
    const { role } = message;
    if (role === "system" || role === "developer") continue;
    addParts(passages, message, role === "tool" ? "tool_result" : "input", quotesTools);
  }
  for (const message of objectsIn(attributes[attr.ATTR_OUTPUT_MESSAGES])) {
    addParts(passages, message, "output", quotesTools);
  }
  return passages;
}
