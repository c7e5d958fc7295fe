/** What search looks through: values, and not the field names or the fixed words around them. Browser-safe. */
import type { Attributes } from "../span.ts";
import { fold } from "./fold.ts";
import { closes, endOfString, mayBeJson, nextToken, opens, QUOTE, valueOfString } from "./json-scan.ts";
import { HOLES, type Template } from "./template.ts";
import type { PackedSpan } from "./unpack.ts";

/** On either side of each value. No typed text holds it, so none matches across two values. */
export const BETWEEN_VALUES = "\0";
const MAX_NESTING = 8;
const MAX_STRUCTURE_CHARS = 18;
const STRUCTURE_FIELD = /(?:^|\.)(?:role|type|finish_reasons?)$/;
const STRUCTURE_WORD =
  /^(?:system|developer|user|human|assistant|ai|tool|function|text|reasoning|tool[-_]\w+|stop|object|string)$/;
/** A key of any other form is data, such as an address, or an id with three digits or more. */
const FIELD_NAME = /^(?!(?:\D*\d){3})[$@a-z_][\w.-]*$/i;
const COLON = /\s*:/y;

const isDigit = (code: number): boolean => code >= 0x30 && code <= 0x39;
const contentOf = (values: readonly string[]): string =>
  fold(BETWEEN_VALUES + values.join(BETWEEN_VALUES) + BETWEEN_VALUES);

function isStructure(field: string, value: string): boolean {
  return value.length <= MAX_STRUCTURE_CHARS && STRUCTURE_WORD.test(value) && STRUCTURE_FIELD.test(field);
}

function stringAt(json: string, start: number, end: number): string {
  const raw = json.slice(start + 1, end === -1 ? undefined : end - 1);
  if (!raw.includes("\\")) return raw;
  // A limit on an attribute's length may have cut the string inside an escape.
  return valueOfString(`"${raw}"`) ?? valueOfString(`"${raw.slice(0, raw.lastIndexOf("\\"))}"`) ?? raw;
}

/** Reads tokens, since parsing would round long numbers and refuse JSON that is cut short. False if it is not JSON. */
export function addJson(found: string[], json: string, nesting: number): boolean {
  let field = "";
  for (let at = 0; at !== -1 && at < json.length; ) {
    const start = nextToken(json, at);
    if (start - at > 1 || isDigit(json.charCodeAt(at)))
      for (const number of json.slice(at, start).match(/-?\d[\d.eE+-]*/g) ?? []) found.push(number);
    const code = json.charCodeAt(start);
    at = start + 1;
    if (opens(code) || closes(code) || start === json.length) continue;
    if (code !== QUOTE) return false;
    at = endOfString(json, start);
    const text = stringAt(json, start, at);
    COLON.lastIndex = at;
    const isKey = at !== -1 && COLON.test(json);
    if (isKey) field = text;
    if (isKey ? !FIELD_NAME.test(text) : !isStructure(field, text)) addText(found, text, nesting + 1);
  }
  return true;
}

function addText(found: string[], text: string, nesting: number): void {
  if (nesting >= MAX_NESTING || !mayBeJson(text) || !addJson(found, text, nesting)) found.push(text);
}

function addValue(found: string[], value: unknown, field: string): void {
  if (typeof value === "string") {
    if (!isStructure(field, value)) addText(found, value, 0);
  } else if (typeof value === "number") found.push(String(value));
  else if (Array.isArray(value)) for (const item of value) addValue(found, item, field);
  else if (typeof value === "object") {
    for (const key in value) {
      if (!FIELD_NAME.test(key)) found.push(key);
      addValue(found, (value as Attributes)[key], key);
    }
  }
}

/** The folded content of a span, with its ids and errors. For a packed span, that leaves out its refs' content. */
export function contentOfSpan(span: Omit<PackedSpan<unknown>, "traceId" | "parentSpanId" | "resource">): string {
  const { attributes, slots } = span;
  const found = [span.spanId, span.name, span.status.message ?? ""];
  const packed = slots && new Set(slots.map(([, key]) => key));
  for (const key in attributes) {
    const value = attributes[key];
    addValue(found, packed?.has(key) ? (value as string).replace(HOLES, " ") : value, key);
  }
  for (const [kind, template] of slots ?? []) if (kind === "events") addText(found, template.replace(HOLES, " "), 0);
  for (const event of span.events) addValue(found, [event.name, event.attributes], "");
  for (const link of span.links ?? []) addValue(found, link, "");
  return contentOf(found);
}

/** The folded content of a stored text, without that of its refs. */
export function contentOfText({ text, refs }: Template<unknown>): string {
  const found: string[] = [];
  addText(found, refs.length === 0 ? text : text.replace(HOLES, " "), 0);
  return contentOf(found);
}
