/**
 * What a session has read lately, in case a suspect passage follows. It stays in the process, and is not parsed until a
 * call takes a value from such a passage.
 */
import type { Destination } from "./destinations.ts";
import { fieldsOf, joined } from "./fields.ts";
import { Passage } from "./passage.ts";
import { MAX_FIELD_CHARS, Records, WRAPPER_KEY } from "./records.ts";

const MAX_RESULT_CHARS = 100_000;
const MAX_MESSAGE_CHARS = 50_000;
/** What a value or an entry costs besides its text. */
const OVERHEAD = 40;
const MAX_DEPTH = 12;
const MAX_SETTLED = 100;

interface Held {
  readonly chars: number;
  readonly read: () => { values: Passage; args: Passage };
  parsed?: { values: Passage; args: Passage };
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
  holdResult(tool: string, args: unknown, value: unknown, leftOut?: ReadonlySet<number>): void {
    const room = { chars: MAX_RESULT_CHARS };
    const [asked, copy] = [outline(args, room), outline(value, room)];
    const read = (): { values: Passage; args: Passage } => {
      const { ownValues } = new Records(copy, tool, asked);
      const values = leftOut ? ownValues.filter(({ record }) => !leftOut.has(record)) : ownValues;
      return { values: new Passage(joined(values)), args: new Passage(joined(fieldsOf(asked))) };
    };
    const chars = MAX_RESULT_CHARS - room.chars + OVERHEAD;
    this.results.push({ chars, read });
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
