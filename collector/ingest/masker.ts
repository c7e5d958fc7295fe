import { redact } from "../../core/redaction/index.ts";
import { type Abridged, EARLIER } from "../texts/earlier.ts";
import type { Histories, Known } from "../texts/histories.ts";

/** A shorter text is masked sooner than it is looked up. */
const MIN_REMEMBERED_CHARS = 1000;

export type Mask = (text: string, field?: string) => string;

function masked(histories: Histories, known: Known): Known {
  if (!known.masked) {
    const text = redact(known.text);
    known.masked = text === known.text ? known : histories.intern(text);
  }
  return known.masked;
}

/** As `redact`, but a message or a long text that has come before is not searched for secrets again. */
export function maskOnce(histories: Histories): Mask {
  const maskedText = (known: Known): string => masked(histories, known).text;
  return (text, field) => {
    if (text.length < MIN_REMEMBERED_CHARS) return redact(text, field);
    const found = histories.in(text);
    if (found.length === 0) return maskedText(histories.intern(text));
    const around = [...found, undefined].map((history, place) => text.slice(found[place - 1]?.end, history?.start));
    // A name outside a list may make all that is in it a secret.
    const outline = around.join('{"message":"text"}');
    if (redact(outline) !== outline) return redact(text);
    if (found.every(({ messages }) => messages.every((message) => masked(histories, message) === message))) return text;
    const lists = found.map(({ messages, separator }) => messages.map(maskedText).join(separator));
    return around.map((part, place) => part + (lists[place] ?? "")).join("");
  };
}

export function maskEarlier(histories: Histories, attributes: Abridged): void {
  const earlier = attributes[EARLIER];
  if (earlier)
    attributes[EARLIER] = { ...earlier, messages: earlier.messages.map((known) => masked(histories, known)) };
}
