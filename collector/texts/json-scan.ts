/** Finds the tokens of a JSON text without parsing it, so that the text can be cut up and put back byte for byte. */

export const QUOTE = 0x22;
const BACKSLASH = 0x5c;
/** What stands between strings and brackets: punctuation, numbers, `true`, `false`, `null` and Python's `NaN`. */
const FILLER = /[\s,:\d.+\-ENtruefalsn]*/y;

export const opens = (code: number): boolean => code === 0x7b || code === 0x5b;
export const closes = (code: number): boolean => code === 0x7d || code === 0x5d;

export const mayBeJson = (text: string): boolean => /^\s{0,8}["[{]/.test(text);

/** Where the next string or bracket starts. Any other character there means that the text is not JSON. */
export function nextToken(text: string, from: number): number {
  FILLER.lastIndex = from;
  FILLER.test(text);
  return FILLER.lastIndex;
}

/** The place after the string that opens at `start`, or -1 if it is cut short. */
export function endOfString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); quote !== -1; quote = text.indexOf('"', quote + 1)) {
    let before = quote - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((quote - before) % 2 === 1) return quote + 1;
  }
  return -1;
}

/** Where the next bracket outside a string is, or -1 if the text ends first or is not JSON. */
export function nextBracket(text: string, from: number): number {
  for (let at = from; at !== -1; at = endOfString(text, at)) {
    at = nextToken(text, at);
    const code = text.charCodeAt(at);
    if (code !== QUOTE) return opens(code) || closes(code) ? at : -1;
  }
  return -1;
}

/** The place after the object or list that opens at `start`, or -1 if it is cut short or is not JSON. */
export function endOfContainer(text: string, start: number): number {
  let depth = 0;
  for (let at = nextBracket(text, start); at !== -1; at = nextBracket(text, at + 1)) {
    depth += opens(text.charCodeAt(at)) ? 1 : -1;
    if (depth === 0) return at + 1;
  }
  return -1;
}

/** The value of a string literal, unless JSON forbids something in it. */
export function valueOfString(literal: string): string | undefined {
  try {
    return JSON.parse(literal);
  } catch {
    return undefined;
  }
}
