import { redact } from "../../core/redaction/index.ts";
import { type Abridged, EARLIER } from "../texts/earlier.ts";
import { type Histories, type Known, MAX_CHARS_EACH } from "../texts/histories.ts";
import { endOfString, valueOfString } from "../texts/json-scan.ts";

/** A shorter text is masked sooner than it is looked up. */
const MIN_REMEMBERED_CHARS = 1000;
const CONTENT = /[{,] ?"(?:content|response|text)": ?(?=")/g;

export type Mask = (text: string, field?: string) => string;

/** Whether a message has no secret, where that follows from its long texts, which other spans have had too. */
function isClean(histories: Histories, message: string): boolean {
  if (message.length < MIN_REMEMBERED_CHARS || message.length > MAX_CHARS_EACH || !message.startsWith('{"role"'))
    return false;
  let [outline, copied] = ["", 0];
  for (const { index, 0: key } of message.matchAll(CONTENT)) {
    const start = index + key.length;
    const end = start < copied ? -1 : endOfString(message, start);
    if (end - start < MIN_REMEMBERED_CHARS) continue;
    const text = valueOfString(message.slice(start, end));
    const known = text === undefined ? undefined : histories.intern(text);
    if (!known || masked(histories, known, false) !== known) return false;
    outline += `${message.slice(copied, start)}"text"`;
    copied = end;
  }
  outline += message.slice(copied);
  return copied > 0 && redact(outline) === outline;
}

function masked(histories: Histories, known: Known, mayBeMessage = true): Known {
  if (!known.masked) {
    const text = mayBeMessage && isClean(histories, known.text) ? known.text : redact(known.text);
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
