// Lazy, since a repeated group would use the engine's stack for each escape.
const STRING = String.raw`"[\s\S]*?(?<!\\)(?:\\\\)*"`;
const TOKEN = new RegExp(String.raw`${STRING}(?=(\s*:\s*)?)|-?\d[\d.eE+-]*|[[\]{}]`, "g");

/** Whether a text is a JSON object, array or string. */
export function isJsonText(text: string): boolean {
  if (!/^\s*["[{]/.test(text)) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/**
 * Changes the keys, strings and numbers of valid JSON text, and leaves every other byte as it is, which parsing and
 * writing it again would not. A number that changes becomes a string. A value is `marked` if it lies anywhere under a
 * key that `marks` accepts.
 */
export function mapJsonText(
  json: string,
  change: (text: string, isNumber: boolean, marked: boolean) => string,
  marks?: (key: string) => boolean,
): string {
  let markedAt = -1;
  /** How many brackets are open within a marked value. */
  let open = 0;
  return json.replace(TOKEN, (token: string, colon: string | undefined, offset: number) => {
    const marked = open > 0 || offset === markedAt;
    if ("[]{}".includes(token)) {
      if (marked) open += "[{".includes(token) ? 1 : -1;
      return token;
    }
    const isNumber = token[0] !== '"';
    const text: string = isNumber ? token : token.includes("\\") ? JSON.parse(token) : token.slice(1, -1);
    if (colon && marks?.(text)) markedAt = offset + token.length + colon.length;
    const changed = change(text, isNumber, marked && !colon);
    return changed === text ? token : JSON.stringify(changed);
  });
}
