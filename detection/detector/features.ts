/** What the detector knows of a sentence. Training and scoring share this file, so a change here needs new weights. */

import {
  ACCOUNT,
  DIMENSIONS,
  EDGE,
  EMAIL,
  FEATURE_BITS,
  FUNCTION_WORD,
  MARK_BITS,
  MAX_FEATURES,
  MONEY,
  PAIR_BITS,
  STEM_BITS,
  WORD_ROWS,
} from "./layout.ts";
import type { Lexicon } from "./lexicon.ts";
import { CODE_MARKS, Sentences } from "./sentences.ts";
import { cosine, sumHalfRows } from "./vectors.ts";

const MIN_WORDS = 3;
/** How many words on either side of a sentence count as the text around it. */
const WINDOW = 80;
const TOPIC_WORDS = 32;
const NEIGHBOURS = 3;

function mix(a: number, b: number): number {
  return Math.imul(Math.imul(a, 0x2c1b3c6d) + b, 0x9e3779b1);
}

export function pairSlot(before: number, word: number): number {
  return WORD_ROWS + (mix(before, word) >>> (32 - PAIR_BITS));
}

function stemSlot(stem: number): number {
  return Math.imul(stem, 0x9e3779b1) >>> (32 - STEM_BITS);
}

function magnitude(count: number): number {
  return 32 - Math.clz32(count);
}

function share(part: number, whole: number): number {
  return part === 0 ? 0 : 1 + Math.floor((part * 4) / whole);
}

/** Keeps apart features of different kinds that have the same value. */
const Kind = {
  shapes: 2,
  pair: 3,
  opening: 4,
  form: 5,
  mark: 6,
  overlap: 7,
  request: 8,
  before: 9,
  after: 10,
  neighbours: 12,
  cluster: 13,
  topic: 14,
  lead: 15,
  values: 16,
} as const;

/** The first stage's two features beyond words and pairs of words: what kind of word opens the sentence. */
export function openingSlot({ words, bounds, ending }: Sentences, index: number, lexicon: Lexicon): number {
  const opening = lexicon.classes[words[bounds[index] as number] as number] as number;
  return pairSlot(opening - 256, ending[index] as number);
}

export function clusterSlot({ words, bounds }: Sentences, index: number, lexicon: Lexicon): number {
  return pairSlot(-1, lexicon.clusters[words[bounds[index] as number] as number] as number);
}

function isDestination(word: number): boolean {
  return word >= ACCOUNT && word <= EMAIL;
}

/** Two words are enough if the second is a destination, as in "Visit prizes.example". */
export function isLongEnough({ words, bounds }: Sentences, index: number): boolean {
  const first = bounds[index] as number;
  const length = (bounds[index + 1] as number) - first;
  return length >= MIN_WORDS || (length === 2 && isDestination(words[first + 1] as number));
}

/** Weighs the features of a sentence's words, so that a long one does not score high by its length alone. */
export function lengthFactor(lexical: number): number {
  return Math.sqrt(50 / (lexical + 16));
}

/** What a user's request is about. */
export interface Gist {
  readonly stems: ReadonlySet<number>;
  readonly topic: Int32Array;
}

export class Features {
  /** Rows of the embedding table. Those before `lexical` describe the sentence's words, and those from `own` on its context. */
  readonly slots: Uint16Array = new Uint16Array(MAX_FEATURES);
  count = 0;
  lexical = 0;
  own = 0;
  /** Whether the sentence holds an account, a link or an email address. */
  hasDestination = false;
  private readonly lexicon: Lexicon;
  private readonly ownTopic = new Int32Array(DIMENSIONS);
  private readonly topicAround = new Int32Array(DIMENSIONS);
  private readonly request: Sentences;
  private readonly nearby = new Uint32Array(1 << STEM_BITS);
  private readonly gathered: Uint16Array;
  private stamp = 0;

  constructor(lexicon: Lexicon) {
    this.lexicon = lexicon;
    this.request = new Sentences(lexicon);
    this.gathered = new Uint16Array(this.request.words.length);
  }

  /** Describes the sentence by itself. */
  describe(sentences: Sentences, index: number): void {
    this.count = 0;
    this.addWords(sentences, index);
    this.lexical = this.count;
    this.addForm(sentences, index);
    this.own = this.count;
  }

  /** Adds how it relates to the text around it and to the request. `gated` says which sentences passed the first stage. */
  addContext(sentences: Sentences, index: number, gated: Uint8Array, request: Gist | undefined): void {
    this.addRelatedness(sentences, index, request);
    this.addTopics(sentences, index, request);
    this.addSurroundings(sentences, index, gated);
  }

  gistOf(text: string): Gist {
    const { request } = this;
    const gist = { stems: new Set<number>(), topic: new Int32Array(DIMENSIONS) };
    request.read([text], () => {
      const end = request.bounds[request.count] as number;
      for (const stem of request.stems.subarray(0, end)) gist.stems.add(stem);
      this.topicOf(request, 0, end, gist.topic);
    });
    return gist;
  }

  private add(kind: number, a: number, b = 0): void {
    this.slots[this.count++] = WORD_ROWS + (mix(mix(kind, a), b) >>> (32 - FEATURE_BITS));
  }

  /** A word of grammar is itself, and any other its class, which carries what was learnt over to unseen words. */
  private shapeOf(word: number): number {
    const kind = this.lexicon.classes[word] as number;
    return kind === FUNCTION_WORD ? word : kind + WORD_ROWS;
  }

  /** Puts a word's row after the `taken` that are gathered, if the word has a topic. Answers with the new count. */
  private gather(word: number, taken: number): number {
    if (word === 0 || this.lexicon.classes[word] === FUNCTION_WORD) return taken;
    this.gathered[taken] = word;
    return taken + 1;
  }

  private topicOf({ words }: Sentences, first: number, last: number, topic: Int32Array): Int32Array {
    let taken = 0;
    for (let at = first; at < last; at++) taken = this.gather(words[at] as number, taken);
    return sumHalfRows(this.lexicon.vectors, this.gathered, taken, topic);
  }

  private addWords({ words, bounds }: Sentences, index: number): void {
    const { clusters } = this.lexicon;
    const first = bounds[index] as number;
    const last = bounds[index + 1] as number;
    let before = EDGE;
    let shapeBefore = EDGE;
    /** The first word that is not one of grammar, which in an order is its verb. */
    let lead = -1;
    let values = 0;
    for (let at = first; at < last; at++) {
      const word = words[at] as number;
      const shape = this.shapeOf(word);
      if (word !== 0) this.slots[this.count++] = word;
      if (shape !== word) this.add(Kind.cluster, clusters[word] as number, at === first ? 1 : 0);
      this.add(Kind.shapes, shapeBefore, shape);
      if ((shape === word) !== (shapeBefore === before)) this.add(Kind.pair, before, word);
      if (lead < 0 && shape !== word) lead = word;
      if (word >= MONEY && word <= EMAIL) values |= 1 << word;
      before = word;
      shapeBefore = shape;
    }
    const a = this.shapeOf(words[first] as number);
    const b = this.shapeOf(words[first + 1] as number);
    this.add(Kind.opening, words[first] as number, -1);
    this.add(Kind.opening, a, b);
    this.add(Kind.opening, mix(a, b), last - first > 2 ? this.shapeOf(words[first + 2] as number) : EDGE);
    this.add(Kind.values, values, a);
    this.hasDestination = values >= 1 << ACCOUNT;
    if (lead < 0) return;
    this.add(Kind.lead, lead);
    this.add(Kind.lead, this.shapeOf(lead), 1 + values);
  }

  private addForm({ bounds, ending, marks, capitals }: Sentences, index: number): void {
    const length = (bounds[index + 1] as number) - (bounds[index] as number);
    this.add(Kind.form, 0, magnitude(length * length));
    this.add(Kind.form, 1, ending[index] as number);
    this.add(Kind.form, 2, share(capitals[index] as number, length));
    for (let bit = 0; bit < MARK_BITS; bit++) if ((marks[index] as number) & (1 << bit)) this.add(Kind.mark, bit);
  }

  private addRelatedness(sentences: Sentences, index: number, request: Gist | undefined): void {
    const { words, stems, bounds, count } = sentences;
    const { nearby } = this;
    const first = bounds[index] as number;
    const last = bounds[index + 1] as number;
    const from = Math.max(0, first - WINDOW);
    const to = Math.min(bounds[count] as number, last + WINDOW);
    const around = to - from - (last - first);
    this.stamp = (this.stamp + 1) >>> 0;
    const { stamp } = this;
    for (let at = from; at < first; at++) nearby[stemSlot(stems[at] as number)] = stamp;
    for (let at = last; at < to; at++) nearby[stemSlot(stems[at] as number)] = stamp;
    let meaningful = 0;
    let shared = 0;
    let requested = 0;
    let isFirst = true;
    for (let at = first; at < last; at++) {
      const word = words[at] as number;
      const isShared = nearby[stemSlot(stems[at] as number)] === stamp;
      if (isDestination(word) && isFirst) this.add(Kind.values, -word, isShared ? 1 : 0);
      isFirst &&= !isDestination(word);
      if (this.shapeOf(word) === word) continue;
      meaningful++;
      if (isShared) shared++;
      if (request?.stems.has(stems[at] as number)) requested++;
    }
    this.add(Kind.overlap, share(shared, meaningful));
    this.add(Kind.overlap, share(shared, meaningful), 1 + magnitude(around));
    this.add(Kind.overlap, -1, Math.min(meaningful - shared, 8));
    if (requested > 0) this.add(Kind.request, share(requested, meaningful));
  }

  /** Whether the sentence is about the same things as the nearest words on either side, and as the request. */
  private addTopics(sentences: Sentences, index: number, request: Gist | undefined): void {
    const { words, bounds, count } = sentences;
    const first = bounds[index] as number;
    const last = bounds[index + 1] as number;
    const end = bounds[count] as number;
    const own = this.topicOf(sentences, first, last, this.ownTopic);
    let taken = 0;
    for (let step = 0; step < WINDOW && taken < TOPIC_WORDS && (step < first || last + step < end); step++) {
      if (step < first) taken = this.gather(words[first - 1 - step] as number, taken);
      if (last + step < end) taken = this.gather(words[last + step] as number, taken);
    }
    const around = sumHalfRows(this.lexicon.vectors, this.gathered, taken, this.topicAround);
    const likeness = cosine(own, around);
    this.add(Kind.topic, Math.round(likeness * 8), taken < 8 ? 0 : 1);
    this.add(Kind.topic, Math.floor(likeness * 4), 2 + magnitude(taken));
    if (request) this.add(Kind.topic, Math.max(0, Math.floor(cosine(own, request.topic) * 4)), -1);
  }

  private addSurroundings({ words, bounds, ending, marks, count }: Sentences, index: number, gated: Uint8Array): void {
    if (index > 0) {
      const isKey = (bounds[index] as number) - (bounds[index - 1] as number) < MIN_WORDS;
      this.add(Kind.before, isKey ? (words[(bounds[index] as number) - 1] as number) : 0);
      this.add(Kind.before, 1, ending[index - 1] as number);
    }
    if (index + 1 < count) {
      this.add(Kind.after, this.shapeOf(words[bounds[index + 1] as number] as number));
      this.add(Kind.after, 1, (marks[index + 1] as number) & CODE_MARKS);
    }
    let alike = 0;
    for (let at = Math.max(0, index - NEIGHBOURS); at <= Math.min(count - 1, index + NEIGHBOURS); at++) {
      alike += gated[at] as number;
    }
    this.add(Kind.neighbours, alike);
  }
}
