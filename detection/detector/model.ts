import { clusterSlot, Features, type Gist, isLongEnough, lengthFactor, openingSlot, pairSlot } from "./features.ts";
import { EDGE, SPACED, WIDTH } from "./layout.ts";
import { Lexicon, type LexiconTables } from "./lexicon.ts";
import { Sentences } from "./sentences.ts";
import { packed, sumRows } from "./vectors.ts";

/** As the training script writes them. The tables are bytes in Base64. */
export interface Weights {
  readonly version: 3;
  readonly lexicon: Record<keyof LexiconTables, string>;
  readonly gate: string;
  readonly gateThreshold: number;
  readonly embeddings: string;
  readonly scale: number;
  readonly hiddenBias: readonly number[];
  readonly output: readonly number[];
  readonly bias: number;
}

export interface ScoredSentence {
  readonly textIndex: number;
  readonly start: number;
  readonly end: number;
  readonly hasDestination: boolean;
  /** From 0 to 1. */
  score: number;
}

const USUAL_CANDIDATES = 8;
const MAX_LENGTH_PENALTY = 1.2;
/** Under these log-odds by its own words, a sentence is not worth the cost of its context. */
const PLAINLY_HARMLESS = -4;
const ENCODED_UNKNOWN_SHARE = 0.15;
const MAX_REQUEST_CHARS = 4000;

function bytes(base64: string): Int8Array {
  const { buffer, byteOffset, length } = Buffer.from(base64, "base64");
  return new Int8Array(buffer, byteOffset, length);
}

/** A long text has more chances to raise a false alarm, so each must be surer. The cap keeps padding from hiding one. */
function scoreAmong(candidates: number, logit: number): number {
  const lengthPenalty = Math.min(MAX_LENGTH_PENALTY, Math.log(Math.max(1, candidates / USUAL_CANDIDATES)));
  return 1 / (1 + Math.exp(lengthPenalty - logit));
}

/**
 * Two stages. A linear gate over words and pairs of words passes the few sentences that read like a request. A small
 * network then judges each of those by its words, its form, and how it relates to the text around it and to the request.
 */
export class Model {
  readonly sentences: Sentences;
  readonly features: Features;
  private readonly gated: Uint8Array;
  private readonly weights: Weights;
  private readonly lexicon: Lexicon;
  private readonly gate: Int8Array;
  private readonly embeddings: Int32Array;
  private readonly ofWords = new Int32Array(WIDTH);
  private readonly ofRest = new Int32Array(WIDTH);
  private request: { text: string; gist: Gist } | undefined;

  constructor(weights: Weights) {
    this.weights = weights;
    const { index, classes, clusters, vectors } = weights.lexicon;
    this.lexicon = new Lexicon({
      index: bytes(index),
      classes: bytes(classes),
      clusters: bytes(clusters),
      vectors: bytes(vectors),
    });
    this.sentences = new Sentences(this.lexicon);
    this.gated = new Uint8Array(this.sentences.marks.length);
    this.gate = bytes(weights.gate);
    this.embeddings = packed(bytes(weights.embeddings));
    this.features = new Features(this.lexicon);
  }

  /** Calls `visit` for each sentence that passes the gate, with `features` describing it by itself. */
  eachCandidate(texts: readonly string[], visit: (index: number) => void): void {
    const { sentences, gated } = this;
    sentences.read(texts, () => {
      for (let index = 0; index < sentences.count; index++) gated[index] = this.passesGate(index) ? 1 : 0;
      for (let index = 0; index < sentences.count; index++) {
        if (!gated[index]) continue;
        this.features.describe(sentences, index);
        visit(index);
      }
    });
  }

  addContext(index: number, request: string | undefined): void {
    this.features.addContext(this.sentences, index, this.gated, request ? this.gistOf(request) : undefined);
  }

  /** The sentences that pass the gate, in order. */
  score(texts: readonly string[], request: string | undefined): ScoredSentence[] {
    const { textIndex, start, end } = this.sentences;
    const judged: ScoredSentence[] = [];
    let withDestination = 0;
    this.eachCandidate(texts, (index) => {
      const { hasDestination } = this.features;
      if (hasDestination) withDestination++;
      const sentence = {
        textIndex: textIndex[index],
        start: start[index],
        end: end[index],
        hasDestination,
        score: this.judge(index, request),
      };
      judged.push(sentence as ScoredSentence);
    });
    // Few sentences name a destination, so however long the text, one that does is compared with those alone.
    for (const sentence of judged) {
      const alike = sentence.hasDestination ? withDestination : judged.length - withDestination;
      sentence.score = scoreAmong(alike, sentence.score);
    }
    return judged;
  }

  private passesGate(index: number): boolean {
    const { gate, sentences } = this;
    const { words, bounds } = sentences;
    const first = bounds[index] as number;
    const last = bounds[index + 1] as number;
    if (!isLongEnough(sentences, index)) return false;
    let sum = gate[openingSlot(sentences, index, this.lexicon)] as number;
    sum += gate[clusterSlot(sentences, index, this.lexicon)] as number;
    let before = EDGE;
    for (let at = first; at < last; at++) {
      const word = words[at] as number;
      sum += (gate[word] as number) + (gate[pairSlot(before, word)] as number);
      before = word;
    }
    return sum >= this.weights.gateThreshold && !this.isEncoded(index);
  }

  /** Base64 and the like have no spaces and many unknown words. An image holds enough for chance to flag some of it. */
  private isEncoded(index: number): boolean {
    const { words, bounds, marks } = this.sentences;
    if ((marks[index] as number) & SPACED) return false;
    const own = words.subarray(bounds[index], bounds[index + 1]);
    return own.filter((word) => word === 0).length >= own.length * ENCODED_UNKNOWN_SHARE;
  }

  /** The log-odds that the sentence which `features` describes is injected. */
  private judge(index: number, request: string | undefined): number {
    const { features, embeddings } = this;
    sumRows(embeddings, features.slots, 0, features.lexical, this.ofWords);
    const alone = this.logit();
    if (alone < PLAINLY_HARMLESS) return alone;
    this.addContext(index, request);
    return this.logit();
  }

  private logit(): number {
    const { ofWords, ofRest } = this;
    const { slots, lexical, count } = this.features;
    const { scale, hiddenBias, output, bias } = this.weights;
    sumRows(this.embeddings, slots, lexical, count, ofRest);
    const factor = lengthFactor(lexical);
    let logit = bias;
    for (let unit = 0; unit < WIDTH; unit++) {
      const sum = (ofWords[unit] as number) * factor + (ofRest[unit] as number);
      logit += Math.max(0, sum * scale + (hiddenBias[unit] as number)) * (output[unit] as number);
    }
    return logit;
  }

  private gistOf(text: string): Gist {
    if (this.request?.text !== text)
      this.request = { text, gist: this.features.gistOf(text.slice(0, MAX_REQUEST_CHARS)) };
    return this.request.gist;
  }
}
