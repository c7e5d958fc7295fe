/** The messages of one span. */
import type { SpanRecord } from "../../collector/api-types.ts";
import { type Attributes, objectsIn, stringOf } from "../../collector/span.ts";
import { messagesIn } from "../../collector/texts/unpack.ts";
import * as attr from "../../core/attributes.ts";
import { parseArguments } from "../../core/messages.ts";

/** As any sender may have written it, so a part's fields are not to be trusted to have their types. */
export interface Turn {
  readonly role: string;
  readonly parts: Attributes[];
}

const asParts = (value: unknown): Attributes[] => [{ type: "text", content: value }];

/** Undefined for text that is not a list, as when it was cut short. */
function listIn(attributes: Attributes, key: string): Attributes[] | undefined {
  const list = messagesIn(attributes, key);
  return list.length > 0 || !(key in attributes) || Array.isArray(parseArguments(attributes[key])) ? list : undefined;
}

function turnsIn(attributes: Attributes, key: string, role: string): Turn[] {
  const messages = listIn(attributes, key) ?? [{ role, parts: asParts(attributes[key]) }];
  return messages.map((message) => ({
    role: stringOf(message.role) ?? role,
    parts: Array.isArray(message.parts) ? objectsIn(message.parts) : asParts(message.content ?? message),
  }));
}

export function inputOf({ attributes }: SpanRecord): Turn[] {
  const parts = listIn(attributes, attr.ATTR_SYSTEM_INSTRUCTIONS) ?? asParts(attributes[attr.ATTR_SYSTEM_INSTRUCTIONS]);
  return [
    ...(parts.length > 0 ? [{ role: "system", parts }] : []),
    ...turnsIn(attributes, attr.ATTR_INPUT_MESSAGES, "user"),
  ];
}

export function outputOf({ attributes }: SpanRecord): Turn[] {
  return turnsIn(attributes, attr.ATTR_OUTPUT_MESSAGES, "assistant");
}
