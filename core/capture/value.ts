import {
  FieldReader,
  FOR_RECORDS,
  isNamedBy,
  isSensitiveField,
  type Masking,
  REDACTED,
  redact,
} from "../redaction/index.ts";

const MAX_DEPTH = 64;
const MAX_NODES = 100_000;
/** One value may hold this many strings of the greatest length. */
const MAX_FULL_STRINGS = 20;
/** Scanned past the cut, so that a secret lying across it is still recognised. */
const SECRET_OVERHANG = 4096;

/** A text this long is masked the same under any field that is not sensitive. */
const LONG_CHARS = 512;

/** Gives a long text masked, cut and quoted, from a cache. */
type QuoteLong = (text: string) => string;

export const CUT_MARKER = "[cut]";

/** A text as it may be recorded: secrets masked, then cut to `maxChars`. */
export function captureText(text: string, maxChars: number, field?: string, masking?: Masking): string {
  if (text.length <= maxChars) return redact(text, field, masking);
  const kept = redact(text.slice(0, maxChars + SECRET_OVERHANG), undefined, masking).slice(0, maxChars);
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

/** Every value in a Kubernetes Secret is one, whatever its name. */
function isSecretData(owner: object, name: string): boolean {
  return (name === "data" || name === "stringData") && (owner as { kind?: unknown }).kind === "Secret";
}

/** Writes any value as bounded, redacted JSON. What JSON cannot hold becomes a marker. */
class ValueWriter {
  private readonly ancestors: object[] = [];
  private readonly reader = new FieldReader();
  private readonly maxChars: number;
  private readonly masking: Masking;
  private readonly quoteLong: QuoteLong | undefined;
  private inSecret = false;
  private nodesLeft = MAX_NODES;
  private charsLeft: number;

  constructor(maxChars: number, masking: Masking, quoteLong?: QuoteLong) {
    this.quoteLong = quoteLong;
    this.masking = masking;
    this.maxChars = maxChars;
    this.charsLeft = Math.max(maxChars, MAX_NODES) * MAX_FULL_STRINGS;
  }

  /** `field` is the nearest key above the value. */
  write(value: unknown, field = ""): string {
    this.nodesLeft--;
    if (typeof value === "string" || typeof value === "number") {
      const isSecret = this.reader.isSecret(field, value) || (this.inSecret && typeof value === "string");
      if (isSecret) return quoted(this.masking.replace(String(value)));
    }
    switch (typeof value) {
      case "string":
        return this.writeText(value, field);
      case "bigint":
        return `"[BigInt ${value}]"`;
      case "function":
      case "symbol":
        return `"[${typeof value}]"`;
      case "object":
        return value === null ? "null" : this.writeNested(value, field);
      default:
        return JSON.stringify(value) ?? "null";
    }
  }

  private get exhausted(): boolean {
    return this.nodesLeft <= 0 || this.charsLeft <= 0;
  }

  private writeText(text: string, field?: string): string {
    const json =
      this.quoteLong && text.length >= LONG_CHARS
        ? this.quoteLong(text)
        : quoted(captureText(text, this.maxChars, field, this.masking));
    this.charsLeft -= json.length;
    return json;
  }

  private writeNested(value: object, field: string): string {
    if (this.ancestors.includes(value)) return '"[Circular]"';
    if (this.ancestors.length >= MAX_DEPTH) return `"${CUT_MARKER}"`;
    this.ancestors.push(value);
    try {
      return this.writeObject(value, field);
    } catch {
      return '"[Unreadable]"';
    } finally {
      this.ancestors.pop();
    }
  }

  private writeObject(value: object, field: string): string {
    if (Array.isArray(value) || value instanceof Set || value instanceof Map) return this.writeItems(value, field);
    if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) return `"[Binary ${value.byteLength} bytes]"`;
    if (value instanceof Error) return this.write({ name: value.name, message: value.message });
    if ("toJSON" in value && typeof value.toJSON === "function") return this.write(value.toJSON(), field);

    let json = "";
    const [fields, names] = [value as Record<string, unknown>, Object.keys(value)];
    for (let place = 0; place < names.length; place++) {
      const name = names[place] as string;
      const member = fields[name];
      if (member === undefined) continue;
      if (this.exhausted) return `{${json}${json && ","}"${CUT_MARKER}":true}`;
      const secret =
        typeof member === "string"
          ? isNamedBy(name, member, names[place + 1], fields)
          : (isSensitiveField(name) || isSecretData(value, name)) && mayBeSecret(member);
      json += `${json && ","}${this.writeText(name)}:${secret ? this.writeSecret(member, name) : this.write(member, name)}`;
    }
    return `{${json}}`;
  }

  private writeSecret(value: unknown, field: string): string {
    if (!this.masking.keepsStructure) return `"${REDACTED}"`;
    const { inSecret } = this;
    this.inSecret = true;
    const json = this.write(value, field);
    this.inSecret = inSecret;
    return json;
  }

  private writeItems(items: Iterable<unknown>, field: string): string {
    let json = "";
    for (const item of items) {
      if (this.exhausted) return `[${json}${json && ","}"${CUT_MARKER}"]`;
      json += `${json && ","}${this.write(item, field)}`;
    }
    return `[${json}]`;
  }
}

/** Any value as JSON that may be recorded. Never throws, and leaves the value untouched. */
export function captureJson(value: unknown, maxChars: number, masking = FOR_RECORDS, quoteLong?: QuoteLong): string {
  return new ValueWriter(maxChars, masking, quoteLong).write(value);
}
