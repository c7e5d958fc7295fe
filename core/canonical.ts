import { checkDepth } from "./limits.ts";

type TextWriter = (text: string) => string;

function write(value: unknown, depth: number, writeText: TextWriter): string {
  if (typeof value === "string") return writeText(value);
  if (typeof value === "function" || typeof value === "symbol") throw new TypeError("the value is not data");
  if (typeof value !== "object" || value === null) return String(value);
  checkDepth(depth);
  if (ArrayBuffer.isView(value)) {
    return `<${Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString("base64")}>`;
  }
  if (Array.isArray(value) || value instanceof Map || value instanceof Set) {
    let items = "";
    for (const item of value) items += `${items && ","}${write(item, depth + 1, writeText)}`;
    return `[${items}]`;
  }
  if ("toJSON" in value && typeof value.toJSON === "function") return write(value.toJSON(), depth + 1, writeText);
  const keys = Object.keys(value).sort();
  // Such as a stream or a promise, which would look like any other.
  if (keys.length === 0 && value.constructor && value.constructor.name !== "Object") {
    throw new TypeError("the value is not data");
  }
  let fields = "";
  for (const key of keys) {
    const field = (value as Record<string, unknown>)[key];
    if (field !== undefined) fields += `${fields && ","}${JSON.stringify(key)}:${write(field, depth + 1, writeText)}`;
  }
  return `{${fields}}`;
}

/** A text that is the same for equal data, whatever the order of its keys. Throws on a cycle, or what is not data. */
export function canonical(value: unknown, writeText: TextWriter = JSON.stringify): string {
  return write(value, 0, writeText);
}
