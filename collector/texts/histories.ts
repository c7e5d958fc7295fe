/** Recognises the messages of a history that has been seen before, at the speed of comparing memory. */
import { closes, endOfContainer, endOfString, mayBeJson, nextToken, opens, QUOTE } from "./json-scan.ts";
import type { Template } from "./template.ts";

/** A text that is stored by itself. Equal texts have equal digests. */
export interface Piece extends Template<Piece> {
  readonly digest: string;
  /** A hint for the store, which may have lost it since. */
  wasStored?: boolean;
}

/** A text, with what has been worked out about it. */
export interface Known {
  readonly text: string;
  /** The message that followed it last time. */
  next?: Known;
  /** The text that was asked for after it last time. */
  after?: Known;
  /** As it was sent. */
  bytes?: Buffer;
  masked?: Known;
  piece?: Piece;
}

/** A list of messages inside a text, from its first message's start to its last one's end. */
export interface History {
  readonly start: number;
  readonly end: number;
  readonly separator: string;
  readonly messages: readonly Known[];
}

const MAX_CHARS = 16_000_000;
export const MAX_CHARS_EACH = MAX_CHARS / 8;
/** What an entry takes besides its text. */
const ENTRY_CHARS = 200;
/** In one text. The rest of a longer list is stored whole. */
const MAX_MESSAGES = 20_000;
const MAX_DEPTH = 5;
const FIRST_OBJECT = /\s*(?=\{)/y;
const SEPARATOR = /\s*,\s*(?=\{)/y;
/** A role, under any dialect's name for it, or the class of a LangChain message. */
const SPEAKER =
  /(?:role"|"type"):\s*"(?:system|developer|user|human|assistant|ai|model|tool|function_call\w*)"|"(?:System|Human|AI|Tool)Message"|^\{"name":"gen_ai\./;

/** LangChain writes a history as one text for MIMORI, with a label before each message. */
export const LABEL = /^(?:System|Human|AI|Tool|Function): /;
const BEFORE_LABEL = new RegExp(`\\n(?=${LABEL.source.slice(1)})`);

/** The messages of such a history. Any other text is one. */
export const linesOf = (text: string): string[] => (LABEL.test(text) ? text.split(BEFORE_LABEL) : [text]);

function matchAt(pattern: RegExp, text: string, at: number): string | undefined {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0];
}

/** A slice keeps all of the string that it was cut from alive, and this copy does not. */
export const detached = (text: string): string => ` ${text}`.slice(1);

/** The texts that came lately. It starts afresh when full, which costs each live conversation one more reading. */
export class Histories {
  private readonly texts = new Map<string, Known>();
  private chars = 0;
  private last: Known | undefined;

  clear(): void {
    for (const known of this.texts.values()) Object.assign(known, { next: undefined, after: undefined });
    this.last = undefined;
    this.texts.clear();
    this.chars = 0;
  }

  intern(text: string): Known {
    if (text.length > MAX_CHARS_EACH) return { text };
    // Comparing a text is much quicker than hashing it.
    let known = this.last?.after?.text === text ? this.last.after : this.texts.get(text);
    if (!known) {
      if (this.chars > MAX_CHARS) this.clear();
      known = {
        text: detached(text),
        next: undefined,
        after: undefined,
        bytes: undefined,
        masked: undefined,
        piece: undefined,
      };
      this.texts.set(known.text, known);
      this.chars += text.length + ENTRY_CHARS;
    }
    if (this.last) this.last.after = known;
    this.last = known;
    return known;
  }

  /** Notes that `message` came after `before`, as these `bytes`. */
  follow(before: Known | undefined, message: Known, bytes?: Buffer): void {
    if (!before || message.text.length > MAX_CHARS_EACH) return;
    before.next = message;
    if (!bytes || message.bytes?.equals(bytes)) return;
    message.bytes = Buffer.from(bytes);
    this.chars += bytes.length / 2;
  }

  /** The lists of messages in a text, in order. A list that is cut short gives its whole messages. */
  in(text: string): History[] {
    if (LABEL.test(text)) return this.transcript(text);
    const found: History[] = [];
    let [depth, room] = [0, MAX_MESSAGES];
    for (let at = mayBeJson(text) ? 0 : -1; at !== -1 && room > 0; ) {
      at = nextToken(text, at);
      const code = text.charCodeAt(at);
      if (code === QUOTE) at = endOfString(text, at);
      else if (!opens(code) && !closes(code)) break;
      else {
        depth += opens(code) ? 1 : -1;
        const history = text[at] === "[" && depth <= MAX_DEPTH ? this.listAt(text, at + 1, room) : undefined;
        at = history?.end ?? at + 1;
        if (history) found.push(history);
        room -= history?.messages.length ?? 0;
      }
    }
    return found;
  }

  private transcript(text: string): History[] {
    const lines = linesOf(text).slice(0, MAX_MESSAGES);
    if (lines.length < 2) return [];
    const end = lines.reduce((sum, line) => sum + line.length + 1, -1);
    return [{ start: 0, end, separator: "\n", messages: lines.map((line) => this.intern(line)) }];
  }

  private listAt(text: string, at: number, room: number): History | undefined {
    const indent = matchAt(FIRST_OBJECT, text, at);
    if (indent === undefined) return undefined;
    const start = at + indent.length;
    let end = endOfContainer(text, start);
    if (end === -1 || !SPEAKER.test(text.slice(start, end))) return undefined;
    let last = this.intern(text.slice(start, end));
    const messages = [last];
    const separator = matchAt(SEPARATOR, text, end) ?? "";
    while (separator && messages.length < room && text.startsWith(separator, end)) {
      const message = this.messageAt(text, end + separator.length, last);
      if (!message) break;
      end += separator.length + message.text.length;
      messages.push(message);
      last = message;
    }
    return { start, end, separator, messages };
  }

  private messageAt(text: string, start: number, before: Known): Known | undefined {
    const { next } = before;
    if (next && text.slice(start, start + next.text.length) === next.text) return next;
    const end = text[start] === "{" ? endOfContainer(text, start) : -1;
    if (end === -1) return undefined;
    const message = this.intern(text.slice(start, end));
    this.follow(before, message);
    return message;
  }
}
