/** Finding a text in a trace, as the collector's search does. */
import type { SpanRecord } from "../../collector/api-types.ts";
import type { Attributes } from "../../collector/span.ts";
import { contentOfSpan, contentOfText } from "../../collector/texts/content.ts";
import { hasAny } from "../../collector/texts/query.ts";
import { messagesIn } from "../../collector/texts/unpack.ts";
import { ATTR_INPUT_MESSAGES } from "../../core/attributes.ts";
import { marksOf } from "./span-labels.ts";

/** Answers whether a span has one of a query's phrases. A message that many spans repeat is read once. */
export function spanMatcher(phrases: readonly string[]): (span: SpanRecord) => boolean {
  const known = new WeakMap<Attributes, boolean>();
  function inMessage(message: Attributes): boolean {
    const found = known.get(message) ?? hasAny(contentOfText({ text: JSON.stringify(message), refs: [] }), phrases);
    known.set(message, found);
    return found;
  }
  return (span) => {
    const messages = messagesIn(span.attributes, ATTR_INPUT_MESSAGES);
    const names = Object.keys(span.attributes).filter((name) => name !== ATTR_INPUT_MESSAGES || messages.length === 0);
    const attributes = Object.fromEntries(names.map((name) => [name, span.attributes[name]]));
    attributes.marks = marksOf(span).map(({ label }) => label);
    return messages.some(inMessage) || hasAny(contentOfSpan({ ...span, attributes }), phrases);
  };
}
