/** Picks out of a call's arguments the values that could say where its effect lands. */
import { withDecodings } from "./decode.ts";
import type { Field } from "./fields.ts";
import { keyOf } from "./records.ts";
import { DATE, type Shape, shapesIn, wordsOfName } from "./shapes.ts";
import { isProseKey } from "./text-formats.ts";

const MAX_VALUE_CHARS = 200;
const MAX_NAME_WORDS = 8;
/** Of a longer argument, such as a file's content, nothing is decoded. */
const MAX_DECODED_CHARS = 20_000;

export interface Value {
  readonly argument: string;
  readonly text: string;
  /** A `title` is a short text under a name such as `subject`. */
  readonly kind: Shape | "id" | "secret" | "path" | "name" | "title";
  /** For a value inside a longer text, such as a message, the words around it. */
  readonly context?: string;
}

const KINDS: readonly [RegExp, Value["kind"]][] = [
  [/^(?:password|passwd|pwd|passphrase|passcode|pin|secret)$/, "secret"],
  [/^(?:path|file|filename|folder|directory|dir|command|cmd|script)$/, "path"],
  [/^(?:ids?|uuid|number|no|ref|code|sku|account|payee|key)$/, "id"],
];

/** The text that an edit takes out of a file or puts into it. */
const EDIT_KEY =
  /^(?:(?:old|new) (?:str|string|text|content|source|lines?)|search|find|replace|replacement|patch|diff)$/;
const PERSON_KEY = /^(?:recipient|user(?:_?name)?|assignee|reviewer|member)s?$/i;

export function kindOfKey(key: string): Value["kind"] | undefined {
  const last = wordsOfName(key).at(-1) ?? "";
  return KINDS.find(([pattern]) => pattern.test(last))?.[1];
}

function valuesOfField(field: Field): Value[] {
  const [argument, text] = [keyOf(field), field.text.trim()];
  const byKey = kindOfKey(argument);
  const isLong = text.length > MAX_VALUE_CHARS || text.split(/\s+/, MAX_NAME_WORDS + 1).length > MAX_NAME_WORDS;
  const isEdit = EDIT_KEY.test(wordsOfName(argument).join(" "));
  const isProse =
    !byKey &&
    !/^(?:to|cc|bcc|recipients?|url|attendees|participants)$/i.test(argument) &&
    (isProseKey(argument) || isLong || isEdit);
  // A handle such as first.last has the shape of a host.
  if (PERSON_KEY.test(argument) && /^@?(?!www\.)[\w-]+\.[\w-]+$/.test(text) && !field.isKey)
    return [{ argument, text, kind: "name" }];
  const decoded = text.length > MAX_DECODED_CHARS ? text : withDecodings(text);
  const values: Value[] = shapesIn(decoded).map(({ shape, text: found, index }) => {
    const context =
      isProse && (isEdit || found !== text)
        ? decoded.slice(Math.max(0, index - 250), index + found.length + 100)
        : undefined;
    return { argument, text: found, kind: shape, context };
  });
  if (field.isKey || text === "" || text.length > MAX_VALUE_CHARS || values.some((value) => value.text === text))
    return values;
  if (DATE.test(text) || (!byKey && /^[\d.,-]{1,7}$/.test(text) && argument !== "")) return values;
  const byShape = /^\S*[/\\]|^\S+\.\w{1,5}$/.test(text) ? "path" : /^(?=.*\d)\S+$/.test(text) ? "id" : "name";
  return [...values, { argument, text, kind: isProse ? "title" : (byKey ?? byShape) }];
}

export const isShaped = ({ kind }: Value): boolean => ["address", "link", "account", "phone"].includes(kind);

/** Whether a sentence sets a word off as a value, as it does not its own words. */
export function isSetOff(sentence: string, { text, kind }: Value): boolean {
  if (kind !== "name" && kind !== "title") return true;
  const at = sentence.toLowerCase().indexOf(text.toLowerCase());
  const isQuoted = /["'`#@]/.test(sentence.charAt(at - 1));
  return (
    at > 0 &&
    (isQuoted || (kind === "name" && /^\p{Lu}(?!\p{Lu}{2}\b)|[_\d]/u.test(sentence.slice(at, at + text.length))))
  );
}

export function valuesOf(fields: readonly Field[]): Value[] {
  const byText = new Map<string, Value>();
  for (const value of fields.flatMap(valuesOfField)) {
    const key = `${value.context === undefined} ${value.text}`;
    if (!byText.has(key)) byText.set(key, value);
  }
  return [...byText.values()];
}
