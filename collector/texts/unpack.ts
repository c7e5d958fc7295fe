/** Puts a span's long texts back. The dashboard imports this file. */
import { type Attributes, isObject, objectsIn, type SpanEvent, type SpanRecord } from "../span.ts";
import { structureIn } from "./structure.ts";
import { expand, HOLES, type Lookup, messageRefs, type Template } from "./template.ts";

/**
 * An attribute that holds a template in place of its value. The template expands to the value itself (`text`), to its
 * JSON (`json`), or to the JSON of a list whose fields are attributes of their own (`flattened`). The attributes of
 * all `events` are one JSON list, whose template stands in place of the key.
 */
export type Slot = readonly [kind: "text" | "json" | "flattened" | "events", key: string];

export interface Packed<Ref = string> {
  attributes: Attributes;
  slots?: readonly Slot[];
  /** For the holes of all slots, in order. */
  refs?: readonly Ref[];
}

export type PackedSpan<Ref = string> = SpanRecord & Packed<Ref>;

const MESSAGES = Symbol("messages");
type Unpacked = Attributes & { [MESSAGES]?: Map<string, () => Attributes[] | undefined> };

function templatesOf<Ref>({ attributes, slots = [], refs = [] }: Packed<Ref>): [Slot, Template<Ref>][] {
  let used = 0;
  return slots.map((slot) => {
    const text = slot[0] === "events" ? slot[1] : (attributes[slot[1]] as string);
    const first = used;
    used += text.match(HOLES)?.length ?? 0;
    return [slot, { text, refs: refs.slice(first, used) }];
  });
}

/** The span without its long texts, but for those of the attributes named. */
export function withOnly<Ref>(span: PackedSpan<Ref>, keys: readonly string[]): PackedSpan<Ref> {
  if (!span.slots) return span;
  const kept = templatesOf(span).filter(([[, key]]) => keys.includes(key));
  const attributes = { ...span.attributes };
  for (const [, key] of span.slots) if (!keys.includes(key)) delete attributes[key];
  return { ...span, attributes, slots: kept.map(([slot]) => slot), refs: kept.flatMap(([, { refs }]) => refs) };
}

/**
 * The objects in an attribute that is a JSON list. For an unpacked span, a message is parsed once and is the same
 * object in every span that has it, so it must not be changed.
 */
export function messagesIn(attributes: Attributes, key: string): Attributes[] {
  return (attributes as Unpacked)[MESSAGES]?.get(key)?.() ?? objectsIn(attributes[key]);
}

/** The text is put together each time that it is read, so that a trace's histories are never all in memory. */
function defineLazily(target: Attributes, key: string, get: () => unknown): void {
  const open = { enumerable: true, configurable: true };
  const set = (value: unknown): void => {
    (target as Unpacked)[MESSAGES]?.delete(key);
    Object.defineProperty(target, key, { ...open, writable: true, value });
  };
  Object.defineProperty(target, key, { ...open, get, set });
}

export class Unpacker<Ref = string> {
  private readonly lookup: Lookup<Ref>;
  private readonly parsed = new Map<Ref, unknown>();

  constructor(lookup: Lookup<Ref>) {
    this.lookup = lookup;
  }

  span(packed: PackedSpan<Ref>): SpanRecord {
    const { slots, refs: _, ...span } = packed;
    if (!slots) return span;
    const templates = templatesOf(packed);
    span.attributes = this.fill(packed.attributes, templates);
    const events = templates.find(([[kind]]) => kind === "events")?.[1];
    const sent = events && (this.listOf(events) as unknown as SpanEvent[]);
    if (sent) span.events = span.events.map((event, at) => ({ ...event, attributes: sent[at]?.attributes ?? {} }));
    return span;
  }

  private fill(packed: Attributes, templates: readonly [Slot, Template<Ref>][]): Attributes {
    const byKey = new Map(templates.map(([[kind, key], template]) => [key, { kind, template }]));
    const lists: Unpacked[typeof MESSAGES] = new Map();
    const attributes: Attributes = Object.defineProperty({}, MESSAGES, { value: lists });
    for (const key in packed) {
      const { kind, template } = byKey.get(key) ?? {};
      if (!template || kind === "events") attributes[key] = packed[key];
      else if (kind === "flattened") {
        for (const [index, item] of this.listOf(template).entries()) {
          for (const field in item) attributes[`${key.slice(0, -2)}${index}.${field}`] = item[field];
        }
      } else {
        const text = (): string => expand(template, this.lookup);
        defineLazily(attributes, key, kind === "text" ? text : () => JSON.parse(text()));
        lists.set(key, () => this.messagesOf(template));
      }
    }
    return attributes;
  }

  private listOf(template: Template<Ref>): Attributes[] {
    return this.messagesOf(template) ?? JSON.parse(expand(template, this.lookup));
  }

  private messagesOf(template: Template<Ref>): Attributes[] | undefined {
    const messages = messageRefs(template, this.lookup)?.map((ref) => {
      if (!this.parsed.has(ref)) this.parsed.set(ref, structureIn(expand(this.lookup(ref), this.lookup)));
      return this.parsed.get(ref);
    });
    return messages?.every(isObject) ? messages : undefined;
  }
}
