import { LRUCache } from "lru-cache";
import * as attr from "../../core/attributes.ts";
import { isMaskedId, maskedId } from "../../core/redaction/ids.ts";
import {
  FieldReader,
  isNamedBy,
  isSensitiveField,
  mayBeSensitiveField,
  REDACTED,
  redact,
} from "../../core/redaction/index.ts";
import { type Attributes, isObject, type SpanRecord, USER_ATTRIBUTES } from "../span.ts";
import type { Mask } from "./masker.ts";

/** Names with their secrets masked, remembered because the same few come with every span. */
const names = new LRUCache<string, { masked: string; mayBeSensitive: boolean }>({
  max: 5000,
  maxSize: 1_000_000,
  sizeCalculation: (_, name) => name.length + 1,
});

function read(name: string): { masked: string; mayBeSensitive: boolean } {
  let known = names.get(name);
  if (!known) {
    known = { masked: redact(name), mayBeSensitive: mayBeSensitiveField(name) };
    names.set(name, known);
  }
  return known;
}

/** A value with its secrets masked. Objects are changed in place. */
export function scrubValue(value: unknown, field = "", mask: Mask = redact): unknown {
  if (typeof value === "object") return scrubNested(value, field, mask, new FieldReader());
  if (typeof value !== "string" && typeof value !== "number") return value;
  if (read(field).mayBeSensitive && isSensitiveField(field, value)) return REDACTED;
  return typeof value === "string" ? mask(value, field) : value;
}

/** Inside a structure, one field may name another. */
function scrubNested(value: unknown, field: string, mask: Mask, reader: FieldReader): unknown {
  if (Array.isArray(value)) return value.map((item) => scrubNested(item, field, mask, reader));
  if (isObject(value)) {
    const names = Object.keys(value);
    names.forEach((name, place) => {
      const member = value[name];
      const isNamed = typeof member === "string" && isNamedBy(name, member, names[place + 1], value);
      put(value, name, isNamed ? REDACTED : scrubNested(member, name, mask, reader));
    });
  } else if ((typeof value === "string" || typeof value === "number") && reader.isSecret(field, value)) return REDACTED;
  return typeof value === "string" ? mask(value, field) : value;
}

function put(fields: Attributes, name: string, value: unknown): void {
  const { masked } = read(name);
  if (masked !== name) delete fields[name];
  if (masked !== name || value !== fields[name]) fields[masked] = value;
}

export function scrubFields(fields: Attributes, mask: Mask = redact): Attributes {
  for (const name in fields) put(fields, name, scrubValue(fields[name], name, mask));
  return fields;
}

const ID_ATTRIBUTE_OF = { user: attr.ATTR_USER_ID, tenant: attr.ATTR_TENANT_ID, session: attr.ATTR_CONVERSATION_ID };
const ID_ATTRIBUTES = [...USER_ATTRIBUTES, attr.ATTR_TENANT_ID, attr.ATTR_CONVERSATION_ID];

/** A user's, tenant's or session's id as it is stored. */
export function storedId(id: string, attribute: string): string {
  return isMaskedId(id) || scrubValue(id, attribute) === id ? id : maskedId(id);
}

/** Answers with the same object if none of its ids is masked. */
export function storedIds<Ids extends object>(ids: Ids): Ids {
  let stored = ids;
  for (const [kind, attribute] of Object.entries(ID_ATTRIBUTE_OF)) {
    const id = ids[kind as keyof Ids];
    if (typeof id === "string" && storedId(id, attribute) !== id) stored = { ...stored, [kind]: maskedId(id) };
  }
  return stored;
}

function scrubWithIds(fields: Attributes, mask: Mask): Attributes {
  const ids = ID_ATTRIBUTES.map((name) => fields[name]);
  scrubFields(fields, mask);
  ID_ATTRIBUTES.forEach((name, at) => {
    const id = ids[at];
    if (fields[name] !== id && typeof id !== "object") fields[name] = storedId(String(id), name);
  });
  return fields;
}

const scrubbedResources = new WeakSet<Attributes>();

/** Masks the secrets in every text of a span. */
export function scrub(span: SpanRecord, mask: Mask): void {
  span.name = redact(span.name);
  span.scope &&= redact(span.scope);
  span.status.message &&= redact(span.status.message);
  scrubWithIds(span.attributes, mask);
  for (const event of span.events) {
    event.name = redact(event.name);
    scrubFields(event.attributes, mask);
  }
  for (const link of span.links ?? []) scrubFields(link as unknown as Attributes);
  if (!scrubbedResources.has(span.resource)) scrubbedResources.add(scrubWithIds(span.resource, redact));
}
