const STRING = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"`;
const SCALAR = new RegExp(String.raw`${STRING}(?=(\s*:\s*)?)|-?\d[\d.eE+-]*`, "g");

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
 * writing it again would not. A number that changes becomes a string. `field` is the key of a value that has one.
 */
export function mapJsonText(
  json: string,
  change: (text: string, field?: string, isNumber?: boolean) => string,
): string {
  let field: string | undefined;
  let valueAt = -1;
  return json.replace(SCALAR, (token: string, colon: string | undefined, offset: number) => {
    const isNumber = token[0] !== '"';
    const text: string = isNumber ? token : token.includes("\\") ? JSON.parse(token) : token.slice(1, -1);
    const changed = change(text, offset === valueAt ? field : undefined, isNumber);
    if (colon) {
      field = text;
      valueAt = offset + token.length + colon.length;
    }
    return changed === text ? token : JSON.stringify(changed);
  });
}
