/** Reads the records that a tool has written out as text. Each reader answers nothing for a text in another format. */
import type * as Yaml from "yaml";
import { parseArguments } from "../../../core/messages.ts";

/** A longer text counts as free text, unless it is JSON. */
const MAX_CHARS = 500_000;
const MAX_DEPTH = 64;
/** Where a reader puts what belongs to no field. */
const REST = "text";

const PROSE_WORDS =
  "body|contents?|text|message|msg|description|desc|summary|snippet|preview|excerpt|subject|title|notes?|comments?|reviews?|memo|bio|about|caption|details|remarks?|reference|reason|purpose|instructions?|html|markdown|answer|question|query|quote|signature|transcript|feedback|agenda|error|stdout|stderr";
const PROSE_KEY = new RegExp(`(?:^|[^a-z])(?:${PROSE_WORDS})$`, "i");

/** Whether a field of this name holds what its author cared to write. */
export function isProseKey(key: string): boolean {
  return PROSE_KEY.test(key.replace(/(?<=[a-z])(?=[A-Z])/g, "_"));
}

const LITERAL_TOKEN =
  /\s*(?:[bru]?('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|(<[^<>]*>|[^\s'"()[\]{},:=<]+)|([()[\]{},:=]))/sy;
const CLOSERS: Record<string, string> = { "(": ")", "[": "]", "{": "}" };
const ESCAPED: Record<string, string> = { n: "\n", r: "\r", t: "\t" };

function unquoted(literal: string): string {
  return literal
    .slice(1, -1)
    .replace(/\\(?:x([\da-f]{2})|u([\da-f]{4})|(.))/gis, (_, byte?: string, unit?: string, other = "") =>
      other ? (ESCAPED[other] ?? other) : String.fromCharCode(Number.parseInt(byte ?? unit ?? "", 16)),
    );
}

/** Python's `repr` and Node's `inspect`, with calls such as `Email(sender='…')`. */
function readLiteral(text: string): unknown {
  if (!/^(?:[[{(]|[\w.]+\(\w+=)/.test(text)) return undefined;
  const open = [{ closer: "", items: [] as unknown[], key: undefined as string | undefined }];
  let value: unknown;
  LITERAL_TOKEN.lastIndex = 0;
  for (let end = 0; end < text.length; end = LITERAL_TOKEN.lastIndex) {
    const [token, quoted, word, mark = ""] = LITERAL_TOKEN.exec(text) ?? [];
    const inner = open.at(-1);
    if (!token || !inner || open.length > MAX_DEPTH) return undefined;
    if (!mark) {
      if (value !== undefined) return undefined;
      value = quoted ? unquoted(quoted) : word;
    } else if (CLOSERS[mark]) {
      open.push({ closer: CLOSERS[mark], items: [], key: undefined });
      value = undefined;
    } else if (mark === ":" || mark === "=") [inner.key, value] = [String(value), undefined];
    else {
      if (value !== undefined) inner.items.push(inner.key === undefined ? value : new Pair(inner.key, value));
      [inner.key, value] = [undefined, undefined];
      if (mark === ",") continue;
      if (mark !== open.pop()?.closer) return undefined;
      value = recordOrList(inner.items);
    }
  }
  return open.length === 1 && open[0]?.items.length === 0 && typeof value === "object" ? value : undefined;
}

class Pair {
  readonly key: string;
  readonly value: unknown;

  constructor(key: string, value: unknown) {
    this.key = key;
    this.value = value;
  }
}

/** A key that recurs gets a list of its values. */
function recordOrList(items: readonly unknown[]): unknown {
  if (!items.some((item) => item instanceof Pair)) return items;
  const record: Record<string, unknown[]> = Object.create(null);
  for (const item of items) {
    const { key, value } = item instanceof Pair ? item : new Pair(REST, item);
    record[key] ??= [];
    record[key].push(value);
  }
  return record;
}

const XML_TOKEN = /<!\[CDATA\[(.*?)(?:\]\]>|$)|<[?!][^<>]*>|<(\/?)([\w:.-]+)(\s[^<>]*|\/)?>|[^<]+|</gs;
const XML_ENTITIES: Record<string, string> = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" };
const HTML = /<(?:html|body(?=[^<]*<(?:p|div|h1)\b)|div|span|p|br|a|table)[\s/>]/i;

function readXml(text: string): unknown {
  if (!text.startsWith("<") || HTML.test(text)) return undefined;
  const plain = (escaped: string): string => escaped.replace(/&(\w{2,4});/g, (all, name) => XML_ENTITIES[name] ?? all);
  const open = [{ name: "", items: [] as unknown[] }];
  const closed = new Set<string>();
  for (const [token, data, closes, name, rest = ""] of text.matchAll(XML_TOKEN)) {
    const inner = open.at(-1) as (typeof open)[number];
    if (token === "<" || open.length > MAX_DEPTH) return undefined;
    // Tags inside free text are its author's.
    if (!name || (isProseKey(inner.name) && inner.name !== name && typeof inner.items[0] === "string")) {
      const piece = data ?? (/^<[?!]/.test(token) ? "" : plain(token));
      if (piece.trim()) inner.items.push(piece.trim());
      continue;
    }
    if (!closes) {
      const attributes = [...rest.matchAll(/\s([\w:.-]+)=(?:"([^"]*)"|'([^']*)')/g)];
      open.push({ name, items: attributes.map(([, key = "", a, b]) => new Pair(key, plain(a ?? b ?? ""))) });
      if (!rest.endsWith("/")) continue;
    }
    const element = open.pop();
    if (element?.name !== name || open.length === 0) return undefined;
    // A second body in one record is the rest of a first that closed its own tag.
    const outer = open.at(-1) as (typeof open)[number];
    const isText = isProseKey(name) && !name.endsWith("s") && element.items.every((item) => typeof item === "string");
    const place = `${open.length} ${name}`;
    if (isText && outer.items.length > 0 && closed.has(place) && open.length > 1) return undefined;
    if (isText) closed.add(place);
    else for (const each of closed) if (Number.parseInt(each, 10) > open.length) closed.delete(each);
    outer.items.push(new Pair(name, recordOrList(element.items)));
  }
  return open.length === 1 ? recordOrList(open[0]?.items ?? []) : undefined;
}

const COLUMN = /^[\p{L}_#][\p{L}\p{N} _./()#-]{0,39}$/u;

function rowsOf(text: string, separator: string): string[][] {
  const cell = new RegExp(`(?:"((?:[^"]|"")*)"|([^${separator}\\n]*))(${separator}|\\r?\\n|$)`, "g");
  const rows: string[][] = [[]];
  for (const [, quoted, bare = "", end] of text.matchAll(cell)) {
    rows.at(-1)?.push(quoted?.replaceAll('""', '"') ?? bare.trim());
    if (end === "") break;
    if (end !== separator) rows.push([]);
  }
  return rows;
}

/** A row with more cells than the heading has free text that holds a separator, so none of its cells is sure. */
function recordsOf([columns = [], ...rows]: readonly string[][]): unknown[] | undefined {
  if (columns.length < 2 || !columns.every((column) => COLUMN.test(column))) return undefined;
  if (!rows.some((row) => row.length === columns.length)) return undefined;
  let isBroken = false;
  return rows.map((row) => {
    // After a line that is no row, the rows may be the rest of a cell.
    isBroken ||= row.length < columns.length && row.join("") !== "";
    if (isBroken || row.length !== columns.length) return { [REST]: row.join(" ") };
    return recordOrList(row.map((cell, index) => new Pair(columns[index] as string, cell)));
  });
}

/** CSV, TSV, and tables that are drawn with bars or aligned with spaces. One line may introduce a drawn table. */
function readTable(text: string): unknown {
  const lines = text.split(/\r?\n/).filter((line) => !/^[\s|+:=-]*$/.test(line));
  const start = /^[^\s,]+,\S/.test(text) ? -1 : lines.slice(0, 2).findIndex((line) => line.includes("|"));
  if (start >= 0) {
    const cellsOf = (line: string): string[] =>
      line
        .trim()
        .replace(/^\||\|$/g, "")
        .split(/(?<!\\)\|/)
        .map((cell) => cell.trim());
    const records = recordsOf(lines.slice(start).map(cellsOf));
    return records && [{ [REST]: lines.slice(0, start).join("") }, ...records];
  }
  const [heading = ""] = lines;
  const separator = ["\t", ",", ";"].find((each) => heading.includes(each));
  // A greeting has a comma too, but a heading puts no space after it.
  if (separator) return heading.includes(`${separator} `) ? undefined : recordsOf(rowsOf(text, separator));
  return /\S {2,}\S/.test(heading) ? recordsOf(lines.map((line) => line.trim().split(/ {2,}/))) : undefined;
}

let yaml: typeof Yaml | undefined;

/** Only what a serializer wrote, which quotes or indents free text. A key that recurs shows that none did. */
function readYaml(text: string): unknown {
  if (!/^(?:---\n)?(?:- |[^\n:]{1,80}:\s)/.test(text)) return undefined;
  yaml ??= require("yaml") as typeof Yaml;
  const { parseDocument, isMap, isScalar, isSeq } = yaml;
  const { contents, errors } = parseDocument(text, { schema: "failsafe", uniqueKeys: false, prettyErrors: false });
  let isSerialized = errors.length === 0;
  const read = (node: unknown, depth: number): unknown => {
    isSerialized &&= depth < MAX_DEPTH;
    if (!isSerialized || isScalar(node)) return (node as Yaml.Scalar | undefined)?.value;
    if (isSeq(node)) return node.items.map((item) => read(item, depth + 1));
    if (!isMap(node)) return undefined;
    const keys = node.items.map(({ key }) => String(key));
    isSerialized = new Set(keys).size === keys.length;
    if (depth === 0) {
      // At the margin, a line of a bare text looks like the next field. A serializer that sorts its keys shows itself.
      const bare = node.items.findIndex(
        ({ key, value }) => isProseKey(String(key)) && isScalar(value) && value.type === "PLAIN",
      );
      const isSorted = keys.every((key, index) => /^[a-z]/.test(key) && key >= (keys[index - 1] ?? ""));
      const isNested = node.items.slice(0, bare < 0 ? undefined : bare).some(({ value }) => !isScalar(value));
      isSerialized &&= (keys.length > 1 || isNested) && (bare < 0 || isNested || (isSorted && keys.length > 2));
    }
    return recordOrList(node.items.map(({ value }, index) => new Pair(keys[index] as string, read(value, depth + 1))));
  };
  const value = read(contents, 0);
  return isSerialized && typeof value === "object" ? value : undefined;
}

const KEY_LINE = /^\s{0,8}(?:[-*•] |\d{1,3}[.)] )?\*{0,2}(\p{L}[\p{L}\p{N} _-]{0,29})\*{0,2}:\*{0,2}(?:\s(.*)|$)/u;
/** Headings that a service folds into one line, so that they do not begin the free text. */
const ONE_LINE_KEY = /^(?:subject|title)$/i;

/**
 * `key: value` lines. A record's free text runs from its first blank line or prose field up to the next record, which
 * must open with the same two keys as the first, after a blank line or a rule.
 */
function readKeyLines(text: string): unknown {
  const lines = text.split(/\r?\n/);
  const keyAt = (index: number): string | undefined => KEY_LINE.exec(lines[index] ?? "")?.[1];
  const start = [0, 1, 2].find((index) => keyAt(index) && keyAt(index + 1) && !lines[index]?.endsWith(":"));
  if (start === undefined || (start > 0 && !/^[^.!?]{0,80}[:.]?\s*$/.test(lines.slice(0, start).join(""))))
    return undefined;
  const [first, second] = [keyAt(start), keyAt(start + 1)];
  const records = [{ fields: [] as Pair[], rest: lines.slice(0, start) }];
  for (let index = start; index < lines.length; index++) {
    const line = lines[index] as string;
    const [, key, value = ""] = KEY_LINE.exec(line) ?? [];
    const isSetOff = /^\W*$|^\W*(?:\w+ )?\d+\W*$/.test(lines[index - 1] ?? "") || /^(?:[-*•]|\d+[.)]) /.test(line);
    const opens = key === first && keyAt(index + 1) === second && (isSetOff || records.at(-1)?.rest.length === 0);
    if (index === start || opens) records.push({ fields: [], rest: [] });
    const { fields, rest } = records.at(-1) as (typeof records)[number];
    const isField =
      key !== undefined && rest.length === 0 && fields.length < 100 && !fields.some((each) => each.key === key);
    // Calendars and trackers call a title a summary, and put it first.
    const isTitle = ONE_LINE_KEY.test(key ?? "") || (fields.length < 2 && key?.toLowerCase() === "summary");
    if (isField && (!isProseKey(key) || isTitle)) fields.push(new Pair(key, value.trim()));
    else rest.push(line);
  }
  return records.map(({ fields, rest }) => recordOrList([...fields, new Pair(REST, rest.join("\n"))]));
}

/** The records in a text, or else the text itself. */
export function parsedText(text: string): unknown {
  const trimmed = text.trim();
  const json = /^["[{]/.test(trimmed) ? parseArguments(trimmed) : trimmed;
  if (typeof json !== "string") return json;
  if (json.length > MAX_CHARS) return json;
  for (const read of [readLiteral, readXml, readYaml, readKeyLines, readTable]) {
    const value = read(json);
    if (value !== undefined) return value;
  }
  return text === trimmed || json !== trimmed ? json : text;
}
