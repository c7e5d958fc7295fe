import { TextCache } from "../../core/text-cache.ts";
import { fold } from "../content/fold.ts";
import { textsIn } from "../content/values.ts";
import { Model, type ScoredSentence, type Weights } from "./model.ts";

export const DEFAULT_THRESHOLD = 0.5;

let loaded: Model | undefined;

/** The weights stay a file of their own, which a bundler follows and a process with no tool result never reads. */
export function model(): Model {
  loaded ??= new Model(require("./weights.json") as Weights);
  return loaded;
}

function highest(sentences: readonly ScoredSentence[]): number {
  return sentences.reduce((most, { score }) => Math.max(most, score), 0);
}

const scores = new TextCache<{ request?: string; score?: number }>(() => ({}));

/**
 * How much a tool's result looks like it holds an injected instruction, from 0 to 1: the score of its worst sentence.
 * Throws a LimitError for a value past the limits of the content rules.
 */
export function scoreOf(value: unknown, request?: string): number {
  if (typeof value !== "string") return highest(model().score(textsIn(value).map(fold), request, 0));
  const known = scores.get(value);
  if (known.score === undefined || known.request !== request) {
    known.score = highest(model().score([fold(value)], request, 0));
    known.request = request;
  }
  return known.score;
}
