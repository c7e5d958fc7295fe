/** What a search looks for. People paste from JSON as it is shown, while content is its values, decoded. Browser-safe. */
import { addJson, BETWEEN_VALUES } from "./content.ts";
import { fold, foldQuery } from "./fold.ts";
import { valueOfString } from "./json-scan.ts";

/** How many times over a pasted text may have been quoted. */
const MAX_QUOTINGS = 3;
const ESCAPE = /\\(?:["\\/nrt]|u[\da-fA-F]{4})/g;
const STRING = /"(?:[^"\\]|\\.)*"/gs;
/** The end of a string in JSON, or a list of numbers. Prose has quotes too. */
const JSON_MARK = /"\s*(?:[:,\]}]|$)|^[[\d\s,.\]}-]*[[\]]/;
/** The start of a key that a fragment ends in, once whole strings are emptied. */
const CUT_KEY = /(?:\{|(?::[^[\]]*|\}\s*),)\s*("[^"]*"?)$/;
/** A long value is stored apart from its neighbours. So much of one is looked for alone. */
const MIN_TELLING_CHARS = 16;
const MIN_APART_CHARS = 190;

/** The ways in which the values of a fragment may stand in content. It may start and end anywhere. */
function valuesIn(fragment: string, startsInString: boolean): string[] {
  const json = startsInString ? `"${fragment}` : fragment;
  const outline = json.replace(STRING, (string) => `"${" ".repeat(string.length - 2)}"`);
  const end = json.length - (CUT_KEY.exec(outline)?.[1]?.length ?? 0);
  const values: string[] = [];
  if (!addJson(values, json.slice(0, end), 0) || !values.some((value) => /[\p{L}\p{N}]/u.test(value))) return [];
  const shape = outline.slice(0, end).replace(/" *"/g, "s");
  // A value in quotes by itself may be a phrase that someone has quoted.
  const isStartWhole = startsInString ? /^s\s*:/.test(shape) : /^[^s\d]*s\s*:|^[[{]/.test(shape);
  const isEndWhole = !/"|[\d.]$|^s$/.test(shape);
  const joined =
    (isStartWhole ? BETWEEN_VALUES : "") + values.join(BETWEEN_VALUES) + (isEndWhole ? BETWEEN_VALUES : "");
  const isCut = (place: number): boolean => (place === 0 ? !isStartWhole : place === values.length - 1 && !isEndWhole);
  const apart = values.filter((value, place) => value.length >= (isCut(place) ? MIN_TELLING_CHARS : MIN_APART_CHARS));
  return [joined, ...(values.length > 1 ? apart.slice(0, 1) : [])].map((phrase) => fold(phrase).trim());
}

/** Folded phrases. Content that has any of them matches. */
export function phrasesOf(query: string): string[] {
  const phrases: string[] = [];
  for (let [text, quotings] = [query.replaceAll("\0", "").trim(), 0]; quotings <= MAX_QUOTINGS; quotings++) {
    phrases.push(foldQuery(text));
    if (JSON_MARK.test(text)) phrases.push(...valuesIn(text, false), ...valuesIn(text, true));
    text = text.replace(ESCAPE, (pair) => valueOfString(`"${pair}"`) as string);
  }
  return [...new Set(phrases)].filter((phrase) => phrase !== "");
}

export const hasAny = (content: string, phrases: readonly string[]): boolean =>
  phrases.some((phrase) => content.includes(phrase));
