import { TextCache } from "../../core/text-cache.ts";
import { fold } from "../fold.ts";
import { textsIn } from "../values.ts";
import { Model, type ScoredSentence, type Weights } from "./model.ts";
import { type Passage, passagesOf } from "./passages.ts";

export const DEFAULT_THRESHOLD = 0.5;

let loaded: Model | undefined;

/** The weights stay a file of their own, which a bundler follows and a process with no tool result never reads. */
function model(): Model {
  loaded ??= new Model(require("./weights.json") as Weights);
  return loaded;
}

/** What one pass over a tool's result found. */
export class Scan {
  /** A string result itself, or the strings and keys of any other, as `textsIn` lists them. */
  readonly texts: readonly string[];
  /** How much the result looks like it holds an injected instruction, from 0 to 1: the score of its worst passage. */
  readonly score: number;
  private readonly sentences: readonly ScoredSentence[];
  private located: readonly Passage[] | undefined;

  constructor(texts: readonly string[], request: string | undefined) {
    this.texts = texts;
    this.sentences = model().score(texts.map(fold), request);
    this.score = this.sentences.reduce((most, { score }) => Math.max(most, score), 0);
  }

  /** Each sentence that reads as a request or an instruction to the reader, harmless ones too. In order, and apart. */
  get passages(): readonly Passage[] {
    this.located ??= passagesOf(this.texts, this.sentences);
    return this.located;
  }
}

interface Scanned {
  request?: string;
  scan?: Scan;
}

const scans = new TextCache<Scanned>(() => ({}));
/** The data-flow guard and then the detector ask about the same result. */
let latest: Scanned & { text?: string } = {};

/**
 * Scans a tool's result. `request` is what the user asked for, and `recurs` says that the result will be asked about on
 * each turn. Throws a LimitError for a value past the limits of the content rules.
 */
export function scanResult(value: unknown, request?: string, recurs = false): Scan {
  if (typeof value !== "string") return new Scan(textsIn(value), request);
  if (!recurs && latest.text !== value) latest = { text: value, request, scan: undefined };
  const known = recurs ? scans.get(value) : latest;
  if (known.scan === undefined || known.request !== request) {
    known.scan = new Scan([value], request);
    known.request = request;
  }
  return known.scan;
}

export function scoreOf(value: unknown, request?: string, recurs = false): number {
  return scanResult(value, request, recurs).score;
}
