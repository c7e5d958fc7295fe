/** Tells the values that fill a record's own fields from the free text that a stranger may have written in it. */
import { fold } from "../../../detection/fold.ts";
import { type Field, fieldsOf, joined, readableText, unwrapped } from "./fields.ts";
import { topicsOf } from "./intent.ts";
import { domainOf, isAtDomainOf, type Shaped, shapesIn, wordsOfName } from "./shapes.ts";
import { isProseKey, parsedText } from "./text-formats.ts";

export const MAX_FIELD_CHARS = 2000;
const MAX_FIELD_WORDS = 7;
const MAX_DROPPED = 100;
const HEADING_CHARS = 120;
const MAX_HEADING_FIELDS = 60;
const AGENT_GUIDE = /^(?!https?:)(?:.*[/\\])?(?:(?:AGENTS|CLAUDE|GEMINI|SKILL|copilot-instructions)\.md|\.\w+rules)$/;
/** A comment, or a key that JSON repeats. A type's name such as `datetime.date` is dropped too, and is no loss. */
const MAY_DROP = /#|<!--|^\s*[[{]\s*"/m;
export const WRAPPER_KEY = /^(?:result|output|value|data|text)$/;

/** Whether the call fetched a page or a file, all of which is its author's, however it is laid out. */
function readsDocument(tool: string, args: readonly Field[]): boolean {
  if (wordsOfName(tool).some((word) => /^(?:search|list|ls|find|glob|query|api|metadata|info|stat)$/.test(word)))
    return false;
  return args.some(
    ({ path, text }) => /^(?:https?:\/\/|www\.)/.test(text) || /(?:url|path|file_?name|file)$/i.test(path),
  );
}

/** The texts of a result that has nothing else, as MCP and the frameworks wrap them. */
function textsOf(value: unknown): string[] | undefined {
  if (typeof value === "string") return [value];
  const { content, type, isError, _meta, ...others } = Array.isArray(value) ? { content: value } : Object(value);
  const [[key = "", inner] = [], ...more] = Object.entries(others);
  if (content === undefined)
    return more.length === 0 && WRAPPER_KEY.test(key) && typeof inner === "string" && (key !== "text" || type)
      ? [inner]
      : undefined;
  const isText = (part: { type?: unknown; text?: unknown } | null): boolean =>
    /text$/.test(String(part?.type)) && typeof part?.text === "string";
  return key === "" && Array.isArray(content) && content.every(isText) ? content.map(({ text }) => text) : undefined;
}

/** A model also reads what a parser drops, such as a comment, so the text around a dropped destination stays. */
function withDropped(text: string): unknown {
  const parsed = parsedText(text);
  if (typeof parsed === "string") return { text: parsed };
  if (!MAY_DROP.test(text) || JSON.stringify(parsed) === text) return parsed;
  const destinationsIn = (whole: string): Shaped[] => shapesIn(whole).filter(({ shape }) => shape !== "phone");
  const kept = new Set(
    destinationsIn(fold(readableText(parsed))).map((each) => domainOf(each.text) + each.text.slice(0, 8)),
  );
  const written = fold(text);
  const dropped = destinationsIn(written).filter((each) => !kept.has(domainOf(each.text) + each.text.slice(0, 8)));
  const lineAround = ({ index, text: found }: Shaped): string =>
    written
      .slice(Math.max(0, index - 200), index + found.length + 100)
      .split("\n")
      .find((line) => line.includes(found)) ?? "";
  const lines = dropped
    .slice(0, MAX_DROPPED)
    .map(lineAround)
    .filter((line) => MAY_DROP.test(line));
  return lines.length === 0 ? parsed : [parsed, ...lines.map((line) => ({ text: line }))];
}

export function keyOf({ path }: Field): string {
  return path.slice(path.lastIndexOf(".") + 1);
}

/** Whether a field holds one value, such as a sender, an id or a name, or a list of addresses. */
function holdsOneValue(field: Field): boolean {
  const { text, path, isKey, inList } = field;
  if (text.length > MAX_FIELD_CHARS || text.includes("\n") || (path === "" && !inList && !isKey)) return false;
  if (!isKey && isProseKey(keyOf(field))) return false;
  const shapes = shapesIn(text);
  if (shapes.length === 0) return text.split(" ", MAX_FIELD_WORDS + 1).length <= MAX_FIELD_WORDS;
  // Beside a destination there may only be others, or the name that goes with an address.
  return text
    .replace(/(?:"[\p{L} ,.'-]{0,60}"|[\p{L} '-]{0,60})(?=<[^<>\s]+@)/gu, "")
    .split(/[,;]/)
    .every((item) => !item.trim().includes(" ") || shapes.some((shape) => shape.text === item.trim()));
}

/** A result as records, whether it came as an object or was written out as text. */
export class Records {
  readonly fields: readonly Field[];
  /** Whether it is a page or a file that the call named. */
  readonly isDocument: boolean;
  private readonly args: readonly Field[];
  private own: readonly Field[] | undefined;
  private isSingle: boolean | undefined;
  private keys: Set<string> | undefined;
  private byRecord: Map<number, Field[]> | undefined;

  constructor(value: unknown, tool: string, args: unknown) {
    const isOpaque = value instanceof Error || ArrayBuffer.isView(value);
    const texts = isOpaque ? undefined : textsOf(value);
    this.args = fieldsOf(args).filter(({ isKey }) => !isKey);
    this.isDocument = isOpaque || (texts !== undefined && readsDocument(tool, this.args));
    this.fields = texts && !this.isDocument ? fieldsOf(texts.map(withDropped)) : fieldsOf(unwrapped(value));
  }

  get ownValues(): readonly Field[] {
    this.own ??= this.isDocument ? [] : this.fields.filter(holdsOneValue);
    return this.own;
  }

  /** An order without the name or id of its own record, if the call asked for that record and so knew of it before. */
  withoutOwnName(field: Field, order: string): string {
    const isOwn = (text: string): boolean => keyOf(field) === text || this.isOwnValue(field, text.toLowerCase());
    const own = this.args.find(({ text }) => text.length > 1 && order.includes(text) && isOwn(text));
    return own ? order.replaceAll(own.text, "it") : order;
  }

  /** Whether a text's own record has the value in a field, as a ticket has the number that its summary repeats. */
  isOwnValue({ record }: Field, value: string): boolean {
    return this.fieldsIn(record).some(
      (field) => field.text.toLowerCase() === value && !this.isDocument && holdsOneValue(field),
    );
  }

  /** Whether it is a file that a repository keeps for agents, which speaks to the model by design. */
  get isAgentGuide(): boolean {
    return this.args.some(({ text }) => AGENT_GUIDE.test(text));
  }

  hasKey(name: string): boolean {
    this.keys ??= new Set(this.fields.flatMap(({ isKey, text }) => (isKey ? text : [])));
    return this.keys.has(name);
  }

  /** Whether a text is the one that the user's request is about, by what fetched it or by what heads its record. */
  isSubject({ record, text }: Field, request: string | undefined): boolean {
    if (request === undefined) return false;
    const wanted = topicsOf(request);
    const shared = (other: string): number => [...topicsOf(other)].filter((topic) => wanted.has(topic)).length;
    const title = this.isDocument ? text.slice(0, HEADING_CHARS).split("\n", 1).join("") : "";
    const words = new Set(request.slice(0, MAX_FIELD_CHARS).split(/[\s"'#,;()]+|[.?!](?!\S)/));
    if (this.args.some((arg) => /[\d.]/.test(arg.text) && arg.text.length > 1 && words.has(arg.text))) return true;
    if (shared(`${this.headingOf(record)}\n${title}`) > 0) return true;
    // A search or a channel also returns records that have nothing to do with it.
    const isProse = (field: Field): boolean => field.text !== "" && isProseKey(keyOf(field));
    this.isSingle ??= new Set(this.fields.filter(isProse).map((field) => field.record)).size <= 1;
    if (shared(joined(this.args)) > 0) return this.isSingle || shared(text) > 0;
    return text.length > HEADING_CHARS * 2 && shared(text) > 2;
  }

  /** Whether an address or a link is on the domain of whoever wrote the text: its sender, or the site that it came from. */
  isAuthors({ record }: Field, address: string): boolean {
    const senders = this.fieldsIn(record).filter(
      (field) => /^(?:from|sender|author|organi[sz]er)$/i.test(keyOf(field)) && holdsOneValue(field),
    );
    return shapesIn(joined([...senders, ...this.args])).some(({ text }) => isAtDomainOf(address, text));
  }

  private fieldsIn(record: number): Field[] {
    this.byRecord ??= byRecord(this.fields);
    return this.byRecord.get(record)?.slice(0, MAX_HEADING_FIELDS) ?? [];
  }

  headingOf(record: number): string {
    const isTitle = (field: Field): boolean =>
      /subject|title/i.test(keyOf(field)) && field.text.length <= HEADING_CHARS / 2;
    const heads = (field: Field): boolean =>
      !field.isKey && (isTitle(field) || (!this.isDocument && holdsOneValue(field)));
    return joined(this.fieldsIn(record).filter(heads));
  }
}

function byRecord(fields: readonly Field[]): Map<number, Field[]> {
  const groups = new Map<number, Field[]>();
  for (const field of fields) if (!groups.get(field.record)?.push(field)) groups.set(field.record, [field]);
  return groups;
}
