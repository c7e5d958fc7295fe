/**
 * Most of a request's bytes are histories that have come before, and decoding them would take longer than all the rest.
 * So a history in the standard shape is decoded only from its last answer on, which is all that the rules read. The
 * messages before that are recognised by their bytes, and go along with the attributes until the span is packed.
 */
import type { Attributes } from "../span.ts";
import { type Histories, type Known, MAX_CHARS_EACH } from "./histories.ts";
import { closes, opens, QUOTE } from "./json-scan.ts";

export interface Earlier {
  readonly messages: readonly Known[];
  readonly separator: string;
}

/** What comes before the first message in `gen_ai.input.messages`. */
export const EARLIER = Symbol("earlier messages");
export type Abridged = Attributes & { [EARLIER]?: Earlier };

const MIN_BYTES = 4096;
const MAX_MESSAGES = 20_000;
const [BACKSLASH, COMMA, SPACE, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT] = Buffer.from("\\, []{");
const MESSAGE = /^\{"role": ?"\w+", ?"parts"/;
const ANSWER = /^\{"role": ?"assistant", ?"parts"/;

function endOfObject(bytes: Buffer, start: number): number {
  let depth = 0;
  for (let at = start; at < bytes.length; at++) {
    const byte = bytes[at] as number;
    if (byte === QUOTE) {
      for (at++; at < bytes.length && bytes[at] !== QUOTE; at++) if (bytes[at] === BACKSLASH) at++;
    } else if (opens(byte)) depth++;
    else if (closes(byte) && --depth === 0) return at + 1;
  }
  return -1;
}

function messageAt(
  histories: Histories,
  bytes: Buffer,
  start: number,
  before?: Known,
): [Known, end: number] | undefined {
  const expected = before?.next?.bytes;
  const guess = start + (expected?.length ?? 0);
  if (expected && guess < bytes.length && expected.compare(bytes, start, guess) === 0)
    return [before?.next as Known, guess];
  const end = bytes[start] === OPEN_OBJECT ? endOfObject(bytes, start) : -1;
  if (end === -1 || end - start > MAX_CHARS_EACH) return undefined;
  const message = histories.intern(bytes.toString("utf8", start, end));
  histories.follow(before, message, bytes.subarray(start, end));
  return [message, end];
}

/** The history from its last answer on, and what came before. Nothing unless it is a whole list in the standard shape. */
export function abridge(histories: Histories, bytes: Buffer): [rest: string, Earlier] | undefined {
  if (bytes.length < MIN_BYTES || bytes[0] !== OPEN_LIST || !MESSAGE.test(bytes.toString("latin1", 1, 64)))
    return undefined;
  const messages: Known[] = [];
  let [at, separator] = [1, ""];
  for (;;) {
    const found = messageAt(histories, bytes, at, messages.at(-1));
    if (!found || messages.push(found[0]) > MAX_MESSAGES) return undefined;
    at = found[1];
    if (bytes[at] !== COMMA) break;
    const gap = bytes[at + 1] === SPACE ? ", " : ",";
    separator ||= gap;
    if (gap !== separator) return undefined;
    at += gap.length;
  }
  const last = messages.findLastIndex(({ text }) => ANSWER.test(text));
  if (last < 1 || at !== bytes.length - 1 || bytes[at] !== CLOSE_LIST) return undefined;
  const rest = messages.splice(last).map(({ text }) => text);
  return [`[${rest.join(separator)}]`, { messages, separator }];
}
