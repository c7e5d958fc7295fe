import { isMappable, type JsonPlace, mapJsonText } from "../json-text.ts";
import { LiteralPrefilter } from "../literal-prefilter.ts";
import { CARD, isCardNumber, mayHoldCard, namesCard } from "./cards.ts";
import { COMMAND_PASSWORD, PIPED_PASSWORD, SQL_PASSWORD } from "./commands.ts";
import { KUBERNETES_SECRET, NAMED_VALUE } from "./named-values.ts";
import { isCredential, secrecyOf } from "./names.ts";
import { isPairedSecret, OTHER_NAME_FIELDS, OTHER_VALUE_FIELDS } from "./pairs.ts";
import {
  BEARER_TOKEN,
  COOKIE_HEADER,
  type Detector,
  DSN_PASSWORD,
  JWT,
  PRIVATE_KEY,
  rangesOf,
  replaceRanges,
  type SecretDetector,
  URL_PASSWORD,
  URL_TOKEN,
  VENDOR_KEY,
} from "./secrets.ts";

export const REDACTED = "[REDACTED]";

/** JSON held in a JSON string is read as JSON down to this depth, and as plain text below. */
const MAX_JSON_NESTING = 4;
/** In a list, these name the next item. */
const FLAG_OR_HEADER = /^(?:--[\w-]+|x-[\w-]+|authorization|(?:set-)?cookie)$/i;
const MAX_INDENT = 80;
const MAX_SIBLING_NAME = 128;
/** A setting's type or description may stand between its name and its value. */
const MAX_FIELDS_TO_VALUE = 4;
const NAME_FIELD = /(?:name|key)$/i;
const ANY_NAME_FIELD = new RegExp(`(?:name|key|^(?:${OTHER_NAME_FIELDS}))$`, "i");
const ANY_VALUE_FIELD = new RegExp(`(?:value|^(?:${OTHER_VALUE_FIELDS}))$`, "i");
const NEXT_FIELD = /\s{0,80},\s{0,80}"(\w{1,40})": ?"([^"\\]{1,128})"/y;

export interface RedactionOptions {
  /** What to mask besides secrets. */
  detectors: readonly Detector[];
  /** More names of sensitive fields, in lower case. */
  fields: ReadonlySet<string>;
}

/** Set from the policy. */
export const redactionOptions: RedactionOptions = {
  detectors: [],
  fields: new Set(),
};

const SECRETS: readonly SecretDetector[] = [
  PRIVATE_KEY,
  KUBERNETES_SECRET,
  VENDOR_KEY,
  JWT,
  BEARER_TOKEN,
  URL_PASSWORD,
  URL_TOKEN,
  DSN_PASSWORD,
  COOKIE_HEADER,
  COMMAND_PASSWORD,
  PIPED_PASSWORD,
  SQL_PASSWORD,
  NAMED_VALUE,
];

export interface Masking {
  /** Gives what stands in a secret's place. `beginsLine` says that only white space is before it on its line. */
  replace(secret: string, beginsLine?: boolean): string;
  readonly keepsPersonalData?: boolean;
  /** Whether an object under a sensitive name keeps its keys and numbers. */
  readonly keepsStructure?: boolean;
}

export const FOR_RECORDS: Masking = { replace: () => REDACTED };

let prefilter: LiteralPrefilter | undefined;
const nearLiteral: RegExp[] = [];

/** Whether a secret's pattern matches where its literal is, which spares a search of the whole text for each "key". */
function matchesNear(text: string, group: number, start: number): boolean {
  const { pattern, lead = 0 } = SECRETS[group] as SecretDetector;
  nearLiteral[group] ??= new RegExp(`[^]{0,${lead}}?(?:${pattern.source})`, pattern.flags.replace("g", "y"));
  nearLiteral[group].lastIndex = Math.max(0, start - lead);
  return nearLiteral[group].test(text);
}

function mask(text: string, detector: Detector, masking: Masking): string {
  if (text.search(detector.pattern) < 0) return text;
  const ranges = Array.from(rangesOf(detector, text), ([start, end]) => {
    const beginsLine = /\n[ \t]*$/.test(text.slice(Math.max(0, start - MAX_INDENT), start));
    return [start, end, masking.replace(text.slice(start, end), beginsLine)] as const;
  });
  return replaceRanges(text, ranges, REDACTED);
}

function redactJson(json: string, nesting: number, masking: Masking): string {
  const reader = new FieldReader();
  const isSecretManifest = /"kind": ?"Secret"/.test(json);
  const isNamedAfter = (key: string, text: string, end: number): boolean => {
    NEXT_FIELD.lastIndex = end;
    const next = ANY_VALUE_FIELD.test(key) && NEXT_FIELD.exec(json);
    return next ? ANY_NAME_FIELD.test(next[1] as string) && isPairedSecret(next[2] as string, text) : false;
  };
  const change = (text: string, { key, isNumber, marked, end }: JsonPlace): string => {
    const inSecret = marked && !(isNumber && masking.keepsStructure && !isSensitiveField(key ?? ""));
    if (!inSecret && (key === undefined || !(reader.isSecret(key, text) || isNamedAfter(key, text, end)))) {
      return isNumber ? text : redactField(text, key, nesting + 1, masking);
    }
    return masking.replace(text);
  };
  return mapJsonText(
    json,
    change,
    (key) => isSensitiveField(key) || (isSecretManifest && /^(?:data|stringData)$/.test(key)),
  );
}

function redactField(text: string, field: string | undefined, nesting: number, masking: Masking): string {
  const { fields } = redactionOptions;
  const detectors = masking.keepsPersonalData ? [] : redactionOptions.detectors;
  prefilter ??= new LiteralPrefilter(SECRETS.map((secret) => secret.literals));
  const found = prefilter.groupsIn(text);
  // A field that holds nothing but a long number is a card or an id by its name.
  const mayBeCard = mayHoldCard(text) && (field === undefined || !/^\d+$/.test(text) || isCardNumber(text, field));
  if (found === 0 && !mayBeCard && detectors.length === 0 && fields.size === 0) return text;
  if (nesting < MAX_JSON_NESTING && isMappable(text)) return redactJson(text, nesting, masking);
  // Masking one secret can bare another, so after one match every literal counts.
  const likely: Detector[] =
    found && prefilter.groupsIn(text, matchesNear) ? SECRETS.filter((_, index) => found & (1 << index)) : [];
  if (mayBeCard) likely.push(CARD);
  return [...likely, ...detectors].reduce((masked, detector) => mask(masked, detector, masking), text);
}

/** Masks the secrets in a text, which may be the value of a `field`, and leaves the rest. JSON text stays valid. */
export function redact(text: string, field?: string, masking = FOR_RECORDS): string {
  return redactField(text, field, 0, masking);
}

/** False where no value makes a field of this name sensitive, which a caller may remember. */
export function mayBeSensitiveField(name: string): boolean {
  return isSensitiveField(name) || secrecyOf(name) !== undefined || namesCard(name);
}

/** Whether a field holds a secret: by its name alone, or by its name and the `value` given. */
export function isSensitiveField(name: string, value?: unknown): boolean {
  const { fields } = redactionOptions;
  if (fields.size > 0 && fields.has(name.toLowerCase())) return true;
  const secrecy = secrecyOf(name);
  if (name === "secrets" && typeof value !== "string") return true;
  // These two also name a working directory and the outcome of a test.
  if (secrecy === "secret" && !/^(?:pass|pwd|oldpwd)$/i.test(name)) return true;
  if (typeof value !== "string" && typeof value !== "number") return false;
  const text = String(value);
  return secrecy ? isCredential(text, name, secrecy) : mayHoldCard(text) && namesCard(name) && isCardNumber(text, name);
}

/** Whether the field after a value names it as a secret, as in `{ Value: "x", Key: "DB_PASS" }`. */
export function isNamedBy(
  field: string,
  value: string,
  next: string | undefined,
  fields: Record<string, unknown>,
): boolean {
  const name = next !== undefined && ANY_VALUE_FIELD.test(field) && ANY_NAME_FIELD.test(next) && fields[next];
  return typeof name === "string" && name.length <= MAX_SIBLING_NAME && isPairedSecret(name, value);
}

/**
 * Reads strings and numbers in the order written, since one may name the next: `{ name: "DB_PASS", value: "x" }`, or
 * `["--password", "x"]`.
 */
export class FieldReader {
  private previous = "";
  private previousField = "";
  private name = "";
  private sinceName = 0;
  /** From any field that may give a name. */
  private label = "";
  private sinceLabel = 0;
  private hasWebKey = false;

  isSecret(field: string, value: string | number): boolean {
    const { previous, previousField } = this;
    this.previous = typeof value === "string" && value.length <= MAX_SIBLING_NAME ? value : "";
    this.previousField = field;
    if (isSensitiveField(field, value)) return true;
    this.hasWebKey ||= field === "kty";
    if (this.hasWebKey && /^(?:[kdpq]|d[pq]|qi)$/.test(field) && /^[\w-]{20,}$/.test(String(value))) return true;
    if (field === previousField && FLAG_OR_HEADER.test(previous))
      return !String(value).startsWith("-") && isSensitiveField(previous, value);
    this.sinceName++;
    this.sinceLabel++;
    if (ANY_NAME_FIELD.test(field)) {
      if (NAME_FIELD.test(field)) [this.name, this.sinceName] = [this.previous, 0];
      else [this.label, this.sinceLabel] = [this.previous, 0];
      return false;
    }
    const name = this.sinceName <= MAX_FIELDS_TO_VALUE ? this.name : "";
    const label = this.sinceLabel <= MAX_FIELDS_TO_VALUE ? this.label : "";
    if (!(name || label) || !ANY_VALUE_FIELD.test(field)) return false;
    if (/value$/i.test(field) && isSensitiveField(name, value)) return true;
    return isPairedSecret(name, String(value)) || isPairedSecret(label, String(value));
  }
}

/** Puts a policy's additions in force, in place of an earlier policy's. */
export function useRedaction(options: Partial<RedactionOptions> | undefined): void {
  Object.assign(redactionOptions, options ?? { detectors: [], fields: new Set() });
}
