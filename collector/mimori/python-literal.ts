/** MIMORI's handlers send most values as Python's `str()` of them. */

import { isTooDeep } from "../ingest/limits.ts";
import { structureIn } from "../texts/structure.ts";

/** The handlers cut a text at a tenth of this. A longer one stays as it came. */
export const MAX_LITERAL_CHARS = 1_000_000;
const MAX_DEPTH = 50;

export const PYTHON_STRING = String.raw`'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*"`;
const TOKEN = new RegExp(String.raw`${PYTHON_STRING}|\b(?:True|False|None)\b|(['"])`, "gs");
const ESCAPE = /\\(?:x([\da-f]{2})|u([\da-f]{4})|U(000[\da-f]{5})|(.))/gs;
const WORDS: Record<string, string> = { True: "true", False: "false", None: "null" };
const CONTROLS: Record<string, string> = { n: "\n", r: "\r", t: "\t" };

const mayBeLiteral = (text: string): boolean => /^[[{]/.test(text) && text.length <= MAX_LITERAL_CHARS;

export function unquoted(literal: string): string {
  return literal.slice(1, -1).replace(ESCAPE, (_, byte, unit, point, char) => {
    const code = byte ?? unit ?? point;
    return code ? String.fromCodePoint(Number.parseInt(code, 16)) : (CONTROLS[char] ?? char);
  });
}

/** The JSON text of a dict or a list, with its numbers as they were written. Undefined for any other text. */
export function literalAsJson(text: string): string | undefined {
  if (!mayBeLiteral(text)) return undefined;
  let [json, end] = ["", 0];
  for (const { 0: token, 1: unclosed, index } of text.matchAll(TOKEN)) {
    if (unclosed) return undefined;
    json += text.slice(end, index) + (WORDS[token] ?? JSON.stringify(unquoted(token)));
    end = index + token.length;
  }
  json += text.slice(end);
  return structureIn(json) === json ? undefined : json;
}

/** A dict or a list, in JSON or in Python's form. Any other text is returned as it is. */
export function literalOf(text: string): unknown {
  if (!mayBeLiteral(text)) return text;
  const json = structureIn(text);
  const value = json === text ? structureIn(literalAsJson(text) ?? text) : json;
  return isTooDeep(value, MAX_DEPTH) ? text : value;
}
