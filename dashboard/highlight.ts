/** Where a text that was sought stands in a text that is shown. */
import { fold } from "../collector/texts/fold.ts";
import { phrasesOf } from "../collector/texts/query.ts";
import type { Range } from "./invisible.ts";

const MAX_HITS = 20;

export type Finder = (text: string) => Range[];

/** The least number up to `most` that passes a test which all larger ones pass. Small ones are tried first. */
function least(most: number, passes: (value: number) => boolean): number {
  let [low, high] = [0, 64];
  while (high < most && !passes(high)) [low, high] = [high, high * 2];
  high = Math.min(high, most);
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return high;
}

/** JSON's escapes as what they stand for, at the same length. */
const withoutEscapes = (text: string): string =>
  text.replace(/\\([nrt"\\])/g, (_, char) => ("nrt".includes(char) ? "  " : `\u200b${char}`));

/** Folding changes lengths, so each hit is narrowed down by folding pieces of the text. */
function finderOf(sought: string, normalise: (text: string) => string): Finder {
  if (sought === "") return () => [];
  const has = (piece: string): boolean => normalise(piece).includes(sought);
  return (shown) => {
    const text = has(shown) ? shown : withoutEscapes(shown);
    const hits: Range[] = [];
    for (let from = 0; hits.length < MAX_HITS && has(text.slice(from)); from = hits.at(-1)?.[1] ?? 0) {
      const end = from + least(text.length - from, (length) => has(text.slice(from, from + length)));
      hits.push([end - least(end - from, (length) => has(text.slice(end - length, end))), end]);
    }
    return hits;
  };
}

export function queryFinder(query: string): Finder {
  const finders = phrasesOf(query).map((phrase) => finderOf(phrase, fold));
  return (shown) => finders.reduce((hits: Range[], find) => (hits.length > 0 ? hits : find(shown)), []);
}

const lettersOf = (text: string): string => text.replace(/[^\p{L}\p{N}]+/gu, "");

/** A guard quotes a passage decoded, so it may be spaced and escaped otherwise in the result. */
export const passageFinder = (passage: string): Finder => finderOf(lettersOf(passage), lettersOf);
