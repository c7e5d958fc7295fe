import { isSensitiveField, REDACTED, redact } from "../redaction/index.ts";

const MAX_DEPTH = 64;
const MAX_NODES = 100_000;
/** One value may hold this many strings of the greatest length. */
const MAX_FULL_STRINGS = 20;
/** Scanned past the cut, so that a secret lying across it is still recognised. */
const SECRET_OVERHANG = 4096;

export const CUT_MARKER = "[cut]";

/** A text as it may be recorded: secrets masked, then cut to `maxChars`. */
export function captureText(text: string, maxChars: number): string {
  if (text.length <= maxChars) return redact(text);
  const kept = redact(text.slice(0, maxChars + SECRET_OVERHANG)).slice(0, maxChars);
  return kept.replace(/[\ud800-\udbff]$/, "") + CUT_MARKER;
}

/** A text as a JSON string, and null for none. */
export function quoted(text: string | undefined): string {
  return JSON.stringify(text ?? null);
}

/** A flag holds no secret, nor does the schema of a tool's `password` parameter. */
function mayBeSecret(value: unknown): boolean {
  if (value === null || typeof value === "boolean") return false;
  const { type, value: held } = value as { type?: unknown; value?: unknown };
  return type !== "string" || held !== undefined;
}

/** Writes any value as bounded, redacted JSON. What JSON cannot hold becomes a marker. */
class ValueWriter {
  private readonly ancestors: object[] = [];
  private readonly maxChars: number;
  private nodesLeft = MAX_NODES;
  private charsLeft: number;

  constructor(maxChars: number) {
    this.maxChars = maxChars;
    this.charsLeft = Math.max(maxChars, MAX_NODES) * MAX_FULL_STRINGS;
  }

  write(value: unknown): string {
    this.nodesLeft--;
    switch (typeof value) {
      case "string":
        return this.writeText(value);
      case "bigint":
        return `"[BigInt ${value}]"`;
      case "function":
      case "symbol":
        return `"[${typeof value}]"`;
      case "object":
        return value === null ? "null" : this.writeNested(value);
      default:
        return JSON.stringify(value) ?? "null";
    }
  }

  private get exhausted(): boolean {
    return this.nodesLeft <= 0 || this.charsLeft <= 0;
  }

  private writeText(text: string): string {
    const captured = captureText(text, this.maxChars);
    this.charsLeft -= captured.length;
    return quoted(captured);
  }

  private writeNested(value: object): string {
    if (this.ancestors.includes(value)) return '"[Circular]"';
    if (this.ancestors.length >= MAX_DEPTH) return `"${CUT_MARKER}"`;
    this.ancestors.push(value);
    try {
      return this.writeObject(value);
    } catch {
      return '"[Unreadable]"';
    } finally {
      this.ancestors.pop();
    }
  }

  private writeObject(value: object): string {
    if (Array.isArray(value) || value instanceof Set || value instanceof Map) return this.writeItems(value);
    if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) return `"[Binary ${value.byteLength} bytes]"`;
    if (value instanceof Error) return this.write({ name: value.name, message: value.message });
    if ("toJSON" in value && typeof value.toJSON === "function") return this.write(value.toJSON());

    let json = "";
    for (const name of Object.keys(value)) {
      const field = (value as Record<string, unknown>)[name];
      if (field === undefined) continue;
      if (this.exhausted) return `{${json}${json && ","}"${CUT_MARKER}":true}`;
      const secret = isSensitiveField(name) && mayBeSecret(field);
      json += `${json && ","}${this.writeText(name)}:${secret ? `"${REDACTED}"` : this.write(field)}`;
    }
    return `{${json}}`;
  }

  private writeItems(items: Iterable<unknown>): string {
    let json = "";
    for (const item of items) {
      if (this.exhausted) return `[${json}${json && ","}"${CUT_MARKER}"]`;
      json += `${json && ","}${this.write(item)}`;
    }
    return `[${json}]`;
  }
}

/** Any value as JSON that may be recorded. Never throws, and leaves the value untouched. */
export function captureJson(value: unknown, maxChars: number): string {
  return new ValueWriter(maxChars).write(value);
}
