/**
 * What a session has read lately, in case a suspect passage follows. It stays in the process, and is not parsed until a
 * call takes a value from such a passage.
 */
import type { Destination } from "./destinations.ts";
import { type Field, fieldsOf, joined, readableText } from "./fields.ts";
import type { Origin } from "./note.ts";
import { Passage } from "./passage.ts";
import type { Result } from "./reading.ts";
import { keyOf, MAX_FIELD_CHARS, Records, WRAPPER_KEY } from "./records.ts";

const MAX_RESULT_CHARS = 100_000;
const MAX_MESSAGE_CHARS = 50_000;
/** What a value or an entry costs besides its text. */
const OVERHEAD = 40;
const MAX_DEPTH = 12;
const MAX_SETTLED = 100;

const MAX_MENTIONS = 20;
/** What a tool says of its own work. */
const REPORT_KEY = /^(?:error|stdout|stderr|status|hint)$/i;
const SENTENCE_BREAK = /(?<=[.!?。])\s+(?=[^\sa-z])|\n\s*\n|\n(?=\s*[-*\p{Lu}][^\d])/u;

/** A sentence of a result's free text. */
export interface Mention {
  readonly tool: string;
  readonly origin: Origin;
  readonly sentence: string;
  /** It stands in the text that the user's request is about. */
  readonly isSubject: boolean;
}

interface Parsed {
  readonly values: Passage;
  readonly args: Passage;
  readonly records: Records;
  readonly prose: readonly { field: Field; passage: Passage }[];
}

interface Held {
  readonly tool: string;
  readonly origin: Origin;
  /** The request under which it was read. Absent where the tool is trusted. */
  readonly request: string | undefined;
  readonly copy: unknown;
  readonly chars: number;
  readonly read: () => Parsed;
  parsed?: Parsed;
  lowerCase?: string;
}

/** A copy without the long texts and media, which are no field's value. */
function outline(value: unknown, room: { chars: number }, key = "text", depth = 0): unknown {
  room.chars -= OVERHEAD / 4;
  if (typeof value === "string") {
    if (value.length > (WRAPPER_KEY.test(key) && depth < 4 ? room.chars : MAX_FIELD_CHARS)) return "";
    room.chars -= value.length;
  }
  if (typeof value !== "object" || value === null) return typeof value === "function" ? undefined : value;
  if (depth > MAX_DEPTH || ArrayBuffer.isView(value)) return undefined;
  const copy = (Array.isArray(value) ? [] : {}) as Record<string, unknown>;
  for (const name of Object.keys(value)) {
    if (room.chars <= 0) break;
    if (name !== "__proto__") copy[name] = outline((value as typeof copy)[name], room, name, depth + 1);
  }
  return copy;
}

export class Recent {
  private readonly results: Held[] = [];
  private resultChars = 0;
  private readonly messages = new Map<string, "user" | "system">();
  private messageChars = 0;

  /** By call id, the notes of results that a history has yet to bring back. */
  private readonly settled = new Map<string, readonly string[]>();

  get chars(): number {
    return this.resultChars + this.messageChars;
  }

  noteSettled(callId: string, ids: readonly string[]): void {
    if (this.settled.size >= MAX_SETTLED) this.settled.clear();
    this.settled.set(callId, ids);
  }

  takeSettled(callId = ""): readonly string[] | undefined {
    const ids = this.settled.get(callId);
    this.settled.delete(callId);
    return ids;
  }

  /** `leftOut` has the records whose values are not to count. */
  holdResult(result: Result, isTrusted: boolean, leftOut?: ReadonlySet<number>): void {
    const { tool, arguments: args, value, origin, request } = result;
    const room = { chars: MAX_RESULT_CHARS };
    const [asked, copy] = [outline(args, room), outline(value, room)];
    const read = (): Parsed => {
      const records = new Records(copy, tool, asked);
      const { ownValues, fields } = records;
      const values = leftOut ? ownValues.filter(({ record }) => !leftOut.has(record)) : ownValues;
      const own = new Set(ownValues);
      const isProse = (field: Field): boolean => !own.has(field) && !field.isKey && !REPORT_KEY.test(keyOf(field));
      const prose = fields.filter(isProse).map((field) => ({ field, passage: new Passage(field.text) }));
      return { values: new Passage(joined(values)), args: new Passage(joined(fieldsOf(asked))), records, prose };
    };
    const chars = MAX_RESULT_CHARS - room.chars + OVERHEAD;
    this.results.push({ tool, origin, request: isTrusted ? undefined : request, copy, chars, read });
    this.resultChars += chars;
    while (this.resultChars > MAX_RESULT_CHARS && this.results.length > 1)
      this.resultChars -= (this.results.shift() as Held).chars;
  }

  /** Whether a record has the destination in a field of its own, and not as an echo of what was asked for. */
  hasInField(destination: Destination): boolean {
    return this.results.some((held) => {
      held.parsed ??= held.read();
      return held.parsed.values.names(destination) && !held.parsed.args.mentions(destination);
    });
  }

  get hasResults(): boolean {
    return this.results.length > 0;
  }

  /** The sentences of free text that were read under this request, and that have the destination. */
  mentionsOf(destination: Destination, request: string): Mention[] {
    // A number may be grouped in another way, so only its start is sure to stand there.
    const longest = destination.text
      .split(/[^\p{L}\p{N}]+/u)
      .reduce((one, other) => (other.length > one.length ? other : one));
    const clue = /\d{6}/.test(longest) ? longest.slice(0, 4) : longest;
    return this.results.flatMap((held) => {
      if (held.request !== request) return [];
      held.lowerCase ??= readableText(held.copy).toLowerCase();
      if (!held.lowerCase.includes(clue)) return [];
      held.parsed ??= held.read();
      const { tool, origin, parsed } = held;
      const { records, prose } = parsed;
      return prose
        .filter(({ field, passage }) => passage.mentions(destination) && !records.isOwnValue(field, destination.text))
        .slice(0, MAX_MENTIONS)
        .flatMap(({ field }) => {
          const isSubject = records.isSubject(field, request);
          return field.text
            .split(SENTENCE_BREAK)
            .filter((sentence) => sentence.toLowerCase().includes(clue))
            .slice(0, MAX_MENTIONS)
            .filter((sentence) => new Passage(sentence).mentions(destination))
            .map((sentence) => ({ tool, origin, isSubject, sentence: sentence.replace(/\s+/g, " ").trim() }));
        });
    });
  }

  /** The messages that wait for a suspect passage, and that no note has yet. */
  get heldMessages(): string[] {
    return [...this.messages.keys()];
  }

  holdMessage(role: "user" | "system", text: string): void {
    if (text === "" || this.messages.has(text)) return;
    this.messages.set(text, role);
    this.messageChars += text.length + OVERHEAD;
    if (this.messageChars <= MAX_MESSAGE_CHARS) return;
    for (const old of this.messages.keys()) {
      if (old === text || this.messageChars <= MAX_MESSAGE_CHARS / 2) break;
      this.messages.delete(old);
      this.messageChars -= old.length + OVERHEAD;
    }
  }

  takeMessages(): [text: string, role: "user" | "system"][] {
    const taken = [...this.messages];
    this.messages.clear();
    this.messageChars = 0;
    return taken;
  }
}
