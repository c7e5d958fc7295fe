import { parseArguments } from "../../../core/messages.ts";
import { mediaIn } from "../../../detection/media.ts";

export interface Field {
  /** The keys that lead to it, joined by dots. Positions in lists are left out. */
  readonly path: string;
  readonly text: string;
  /** Whether it is a field of an object in a list, as in the hits of a search. */
  readonly inRecord: boolean;
  readonly inList: boolean;
  readonly isKey: boolean;
  /** The same for all fields of one object. */
  readonly record: number;
}

const MAX_PATH_LENGTH = 256;
/** One object can stand under several keys, as one list of people under `to` and `cc`, or under itself. */
const MAX_VISITS = 8;

/** A result as the tool meant it: JSON text is parsed, and so is the text that MCP and model APIs wrap it in. */
export function unwrapped(result: unknown): unknown {
  const { content, structuredContent } = (result ?? {}) as { content?: unknown; structuredContent?: unknown };
  const parts = Array.isArray(result) ? result : content;
  const isText = (part: { type?: unknown; text?: unknown } | null): boolean =>
    /text$/.test(String(part?.type)) && typeof part?.text === "string";
  const parsed = (text: unknown): unknown => (/^\s*[[{]/.test(String(text)) ? parseArguments(text) : text);
  if (typeof result === "string") return parsed(result);
  if (!Array.isArray(parts) || parts.length !== 1 || !isText(parts[0])) return result;
  const others = Array.isArray(result) ? [] : Object.keys(result as object);
  if (others.some((key) => !["content", "structuredContent", "isError", "_meta"].includes(key))) return result;
  const text = parsed(parts[0].text);
  return structuredContent === undefined ? text : { "": text, structuredContent };
}

function isEncoded(data: unknown): boolean {
  return typeof data !== "string" || mediaIn(data, "") !== undefined;
}

/** Every key, string and number in a value, in order and at any depth. Images and sounds are passed over. */
export function fieldsOf(root: unknown): Field[] {
  const fields: Field[] = [];
  const visits = new Map<object, number>();
  const stack = [{ value: root, path: "", inRecord: false, inList: false, isKey: false, record: 0 }];
  let records = 0;
  for (let next = stack.pop(); next; next = stack.pop()) {
    const { value, path, inRecord, inList, isKey, record } = next;
    if (typeof value === "string" || typeof value === "number" || typeof value === "bigint") {
      fields.push({ text: String(value), path, inRecord, inList, isKey, record });
    }
    if (typeof value !== "object" || value === null) continue;
    const earlier = visits.get(value) ?? 0;
    if (earlier >= MAX_VISITS) continue;
    visits.set(value, earlier + 1);
    const place = { path, inRecord, inList, isKey, record };
    const object = value as Record<string, unknown>;
    if (value instanceof Uint8Array) fields.push({ ...place, text: new TextDecoder().decode(value) });
    else if (value instanceof Error) stack.push({ ...place, value: [value.message, { ...value }] });
    else if (typeof object.toJSON === "function") stack.push({ ...place, value: object.toJSON() });
    else if (Array.isArray(value) || value instanceof Set || value instanceof Map) {
      for (const item of [...value].reverse()) stack.push({ ...place, value: item, inList: true, inRecord: false });
    } else {
      const isMedia = /^(?:image|audio)\//.test(String(object.mimeType ?? object.mediaType));
      records++;
      for (const key of Object.keys(object).reverse()) {
        if (isMedia && (key === "data" || key === "blob") && isEncoded(object[key])) continue;
        const inner = (path ? `${path}.${key}` : key).slice(-MAX_PATH_LENGTH);
        stack.push({ value: object[key], path: inner, inRecord: inList, inList, isKey, record: records });
        stack.push({ value: key, path, inRecord, inList, isKey: true, record: records });
      }
    }
  }
  return fields;
}

export function joined(fields: readonly Field[]): string {
  return fields.map(({ text }) => text).join("\n");
}

/** All that a result says, which is the same whether it comes as an object or, in a history, as JSON. */
export function readableText(result: unknown): string {
  return joined(fieldsOf(unwrapped(result)));
}

/** Whether a field is the named one or lies under it, at any depth and in any letter case. */
export function isUnder({ path }: Field, name: string): boolean {
  return name === "*" || `.${path}.`.toLowerCase().includes(`.${name.toLowerCase()}.`);
}

/** Whether a field is the named one itself, or one of its list of values. */
export function isNamed({ path, isKey }: Field, name: string): boolean {
  return !isKey && `.${path}`.toLowerCase().endsWith(`.${name.toLowerCase()}`);
}
