/** The GenAI conventions as they were before the release that Belay emits, and as they are drafted after it. */
import * as attr from "../../../core/attributes.ts";
import { type Attributes, isObject, objectsIn, type SpanEvent, type SpanRecord, stringOf } from "../../span.ts";
import { indexed, jsonObject, type LooseMessage, messageOf, orNothing, wholeMessage } from "./fields.ts";

const RENAMED: readonly (readonly [other: string, standard: string])[] = [
  ["gen_ai.system", attr.ATTR_PROVIDER],
  ["anthropic.tool_result.content", attr.ATTR_TOOL_RESULT],
  ["session.id", attr.ATTR_CONVERSATION_ID],
  ["langfuse.session.id", attr.ATTR_CONVERSATION_ID],
];
const MESSAGE_LISTS = [
  [attr.ATTR_INPUT_MESSAGES, "user"],
  [attr.ATTR_OUTPUT_MESSAGES, "assistant"],
] as const;
/** Saves parsing a long history that is in the standard shape already. */
const STARTS_WITH_PARTS = /^\[\{(?:"role": ?"\w+", ?)?"parts"/;
const MESSAGE_EVENT = /^gen_ai\.(system|user|assistant|tool)\.message$/;
const CHOICE_EVENT = "gen_ai.choice";
const DETAILS_EVENT = "gen_ai.client.inference.operation.details";

export function carriesMessages(eventName: string): boolean {
  return MESSAGE_EVENT.test(eventName) || eventName === CHOICE_EVENT || eventName === DETAILS_EVENT;
}

/** The messages that came as one event each, on a span or as log records. */
export function messagesOfEvents(events: readonly Pick<SpanEvent, "name" | "attributes">[]): Attributes {
  const [input, output]: [unknown[], unknown[]] = [[], []];
  for (const { name, attributes } of events) {
    const role = name.match(MESSAGE_EVENT)?.[1];
    const body = { ...attributes, ...jsonObject(attributes["gen_ai.event.content"]) };
    if (role) input.push(messageOf(body, role));
    else if (name === CHOICE_EVENT) {
      const message = isObject(body.message) ? body.message : jsonObject(body.message);
      const content = Object.keys(message).length > 0 ? message : { content: body.message };
      output.push(messageOf({ ...content, finish_reason: body.finish_reason }, "assistant"));
    } else if (name === DETAILS_EVENT) {
      for (const message of objectsIn(body[attr.ATTR_INPUT_MESSAGES])) input.push(message);
      for (const message of objectsIn(body[attr.ATTR_OUTPUT_MESSAGES])) output.push(message);
    } else if (name === "gen_ai.content.prompt")
      input.push(...(attributeMessages(body, "gen_ai.prompt", "user") ?? []));
    else if (name === "gen_ai.content.completion") {
      output.push(...(attributeMessages(body, "gen_ai.completion", "assistant") ?? []));
    }
  }
  return { [attr.ATTR_INPUT_MESSAGES]: orNothing(input), [attr.ATTR_OUTPUT_MESSAGES]: orNothing(output) };
}

function attributeMessages(attributes: Attributes, key: string, role: string): LooseMessage[] | undefined {
  const whole = attributes[key];
  const listed = whole === undefined ? indexed(attributes, key) : objectsIn(whole).filter((item) => item.role);
  const read = (item: Attributes): LooseMessage =>
    messageOf({ tool_calls: indexed(item, "tool_calls"), ...item }, role);
  return orNothing(listed.map(read)) ?? wholeMessage(role, whole);
}

export function renamedAttributes({ attributes }: SpanRecord): Attributes {
  const found: Attributes = {};
  for (const [other, standard] of RENAMED) if (attributes[other] !== undefined) found[standard] ??= attributes[other];
  return found;
}

/** AG2 and Semantic Kernel put messages in OpenAI's shape under the standard names. Rewrites those with parts. */
export function reshapeMessages({ attributes }: SpanRecord): void {
  for (const [key, role] of MESSAGE_LISTS) {
    const text = stringOf(attributes[key]);
    if (!text || STARTS_WITH_PARTS.test(text)) continue;
    const messages = objectsIn(text);
    if (messages.every(({ parts }) => parts)) continue;
    attributes[key] = JSON.stringify(messages.map((message) => (message.parts ? message : messageOf(message, role))));
  }
}

export function olderMessages({ attributes, events }: SpanRecord): Attributes {
  const found = messagesOfEvents(events);
  found[attr.ATTR_INPUT_MESSAGES] ??= attributeMessages(attributes, "gen_ai.prompt", "user");
  found[attr.ATTR_OUTPUT_MESSAGES] ??= attributeMessages(attributes, "gen_ai.completion", "assistant");
  return found;
}
