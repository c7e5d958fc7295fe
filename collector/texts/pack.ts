/** Takes the long texts out of a span. `unpack.ts` puts them back. */

import { ATTR_INPUT_MESSAGES, ATTR_SYSTEM_INSTRUCTIONS, ATTR_TOOL_DEFINITIONS } from "../../core/attributes.ts";
import type { Attributes, SpanRecord } from "../span.ts";
import { type Abridged, EARLIER } from "./earlier.ts";
import type { Piece } from "./histories.ts";
import { MIN_STRING_CHARS, type Splitter } from "./split.ts";
import type { Packed, PackedSpan, Slot } from "./unpack.ts";

/** A smaller span stays whole unless it repeats something, since splitting would double the time to store it. */
const MIN_SPAN_CHARS = 1500;
/** The fields of a list that a dialect has flattened, such as `llm.input_messages.3.message.role`. */
const FLATTENED = /^(\D+)\.(0|[1-9]\d{0,5})\.(\D.*)$/s;

export function charsOf(value: unknown): number {
  if (typeof value === "string") return value.length;
  if (typeof value !== "object" || value === null) return 0;
  let chars = 0;
  for (const key in value) chars += charsOf((value as Attributes)[key]) + 8;
  return chars;
}

function isWorthPacking({ attributes, events }: SpanRecord): boolean {
  if (EARLIER in attributes || charsOf(attributes) + charsOf(events) >= MIN_SPAN_CHARS) return true;
  const [input, fixed] = [attributes[ATTR_INPUT_MESSAGES], [ATTR_SYSTEM_INSTRUCTIONS, ATTR_TOOL_DEFINITIONS]];
  if (typeof input === "string" && input.indexOf('"role"') !== input.lastIndexOf('"role"')) return true;
  return fixed.some((key) => charsOf(attributes[key]) >= MIN_STRING_CHARS);
}

/** Puts each flattened list back together, under `name.0.`, and answers with those keys too. */
function withLists(attributes: Attributes): [Attributes, Set<string>] {
  const [gathered, lists]: [Attributes, Set<string>] = [{}, new Set()];
  for (const key in attributes) {
    const [, name, index, field] = FLATTENED.exec(key) ?? [];
    if (field === undefined) {
      gathered[key] = attributes[key];
      continue;
    }
    const listKey = `${name}.0.`;
    if (index === "0" && !lists.has(listKey) && !(listKey in attributes)) {
      lists.add(listKey);
      gathered[listKey] = [];
    }
    const list = lists.has(listKey) ? (gathered[listKey] as Attributes[]) : undefined;
    if (list?.length === Number(index)) list.push({});
    const item = field === "__proto__" ? undefined : list?.[Number(index)];
    if (item) item[field] = attributes[key];
    else gathered[key] = attributes[key];
  }
  return [gathered, lists];
}

function packAttributes(whole: Abridged, splitter: Splitter): Required<Packed<Piece>> {
  const [attributes, lists] = withLists(whole);
  const [slots, refs]: [Slot[], Piece[]] = [[], []];
  for (const key in attributes) {
    const value = attributes[key];
    const kind = lists.has(key) ? "flattened" : typeof value === "string" ? "text" : "json";
    const isLong = key === ATTR_INPUT_MESSAGES || charsOf(value) >= MIN_STRING_CHARS;
    if (!isLong && kind !== "flattened") continue;
    const text = kind === "text" ? (value as string) : JSON.stringify(value);
    const template = isLong
      ? splitter.split(text, key === ATTR_INPUT_MESSAGES ? whole[EARLIER] : undefined)
      : { text, refs: [] };
    if (!template) continue;
    attributes[key] = template.text;
    slots.push([kind, key]);
    for (const ref of template.refs) refs.push(ref);
  }
  return { attributes, slots, refs };
}

/** The span itself is not changed. */
export function packSpan(span: SpanRecord, splitter: Splitter): PackedSpan<Piece> {
  if (!isWorthPacking(span)) return span;
  const packed = { ...span, ...packAttributes(span.attributes, splitter) };
  if (charsOf(span.events) < MIN_SPAN_CHARS) return packed;
  // Older conventions send each message as an event, whose time is new on every call.
  const events = span.events.map(({ name, attributes }) => ({ name, attributes }));
  const template = splitter.split(JSON.stringify(events));
  if (!template) return packed;
  return {
    ...packed,
    events: span.events.map(({ name, timeMs }) => ({ name, timeMs, attributes: {} })),
    slots: [...packed.slots, ["events", template.text]],
    refs: [...packed.refs, ...template.refs],
  };
}
