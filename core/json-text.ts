// Lazy, since a repeated group would use the engine's stack for each escape.
const STRING = String.raw`"[\s\S]*?(?<!\\)(?:\\\\)*"`;
const NUMBER_OR_BRACKET = String.raw`-?\d[\d.eE+-]*|[[\]{}]`;
const JSON_START = /^\s*["[{]/;
const TOKEN = new RegExp(String.raw`${STRING}(?=(\s*:\s*)?)|${NUMBER_OR_BRACKET}`, "g");
const NEXT_TOKEN = new RegExp(String.raw`[\s,:truefalsn]*(?:(${STRING})|${NUMBER_OR_BRACKET}|$)`, "y");
const MAX_PARSED_CHARS = 1_000_000;

/** Whether a text is a JSON object, array or string. */
export function isJsonText(text: string): boolean {
  if (!JSON_START.test(text)) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Whether `mapJsonText` would meet all that a text says. A long one is not parsed, which can take 20 times its size. */
export function isMappable(text: string): boolean {
  if (text.length <= MAX_PARSED_CHARS) return isJsonText(text);
  if (!JSON_START.test(text)) return false;
  for (NEXT_TOKEN.lastIndex = 0; NEXT_TOKEN.lastIndex < text.length; ) {
    const match = NEXT_TOKEN.exec(text);
    if (!match || (match[1]?.includes("\\") && !isJsonText(match[1]))) return false;
  }
  return true;
}

export interface JsonPlace {
  /** The nearest key above a value. A key itself has none. */
  readonly key: string | undefined;
  readonly isNumber: boolean;
  /** Whether a value lies anywhere under a key that `marks` accepts. */
  readonly marked: boolean;
  /** Where it ends in the text. */
  readonly end: number;
}

/**
 * Changes the keys, strings and numbers of valid JSON text, and leaves every other byte as it is, which parsing and
 * writing it again would not. A number that changes becomes a string.
 */
export function mapJsonText(
  json: string,
  change: (text: string, place: JsonPlace) => string,
  marks?: (key: string) => boolean,
): string {
  let field = { key: "", marked: false };
  const enclosing: (typeof field)[] = [];
  let [mapped, copied] = ["", 0];
  // `replace` would hold every match at once, which for a table of numbers is a hundred times the text.
  for (let at = 0; ; ) {
    TOKEN.lastIndex = at;
    const match = TOKEN.exec(json);
    if (!match) return mapped + json.slice(copied);
    const { 0: token, 1: colon, index } = match;
    at = index + token.length;
    if ("[]{}".includes(token)) {
      if ("[{".includes(token)) enclosing.push(field);
      else field = enclosing.pop() ?? field;
      continue;
    }
    const isNumber = token[0] !== '"';
    const text: string = isNumber ? token : token.includes("\\") ? JSON.parse(token) : token.slice(1, -1);
    if (colon) field = { key: text, marked: enclosing.at(-1)?.marked || (marks?.(text) ?? false) };
    const changed = change(text, {
      key: colon ? undefined : field.key,
      isNumber,
      marked: field.marked && !colon,
      end: at,
    });
    if (changed === text) continue;
    mapped += json.slice(copied, index) + JSON.stringify(changed);
    copied = at;
  }
}
