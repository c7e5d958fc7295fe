import type { Range } from "../../core/redaction/secrets.ts";
import { fold, unfoldRanges } from "../fold.ts";
import type { ScoredSentence } from "./model.ts";

/** One sentence of a result that reads as a request or an instruction. */
export interface Passage {
  /** Which of the scan's texts holds it. */
  readonly textIndex: number;
  /** Offsets into that text as the tool returned it, with its escapes and accents. */
  readonly start: number;
  readonly end: number;
  /** How much it looks injected, from 0 to 1. An ordinary request scores near 0. */
  readonly score: number;
}

/** Quoted words can end a sentence early for the model. This finds the rest of it, up to the end of its field. */
const REST_OF_SENTENCE = /^(?:(?![.!?](?:\s|$)|["'](?:\s*[}\]]|,\s*["'][\w ]+["']:))[^\n<|]){0,400}[.!?]?/;

function completed(folded: string, { start, end }: ScoredSentence, next: ScoredSentence | undefined): Range {
  const following = /[.!?。\s]/.test(folded.charAt(end - 1))
    ? ""
    : folded.slice(end, Math.min(end + 500, next?.start ?? Infinity));
  const whole = folded.slice(start, end) + (REST_OF_SENTENCE.exec(following)?.[0] ?? "");
  return [start, start + whole.trimEnd().length];
}

/** Where sentences of the folded texts lie in the texts themselves. */
export function passagesOf(texts: readonly string[], sentences: readonly ScoredSentence[]): Passage[] {
  const byText = new Map<number, ScoredSentence[]>();
  for (const sentence of sentences) {
    const others = byText.get(sentence.textIndex);
    if (others) others.push(sentence);
    else byText.set(sentence.textIndex, [sentence]);
  }
  return [...byText].flatMap(([textIndex, own]) => {
    const text = texts[textIndex] as string;
    const folded = fold(text);
    const ranges = own.map((sentence, at) => completed(folded, sentence, own[at + 1]));
    return (folded === text ? ranges : unfoldRanges(text, ranges)).map(([start, end], at) => {
      return { textIndex, start, end, score: (own[at] as ScoredSentence).score };
    });
  });
}
