import { ENTRY_MASK } from "./layout.ts";
import { packed } from "./vectors.ts";

/** The words that the detector knows. Each English word has a row, which its translations and misspellings share. */
export interface LexiconTables {
  /** From a word's hash to its entry, as `indexOf` lays it out. It is stored, since building it would slow the first use. */
  readonly index: Int8Array;
  /** What part a word plays: its WordNet class, or FUNCTION_WORD. */
  readonly classes: Int8Array;
  /** Which cluster of related words it belongs to. */
  readonly clusters: Int8Array;
  /** What it is about, in DIMENSIONS numbers a word, each half a byte. */
  readonly vectors: Int8Array;
}

/** A hash's high half chooses where to start looking, and its low half is kept above the entry. */
function slotFor(index: Int32Array, hash: number): number {
  for (let slot = hash >>> 16; ; slot = (slot + 1) & ENTRY_MASK) {
    const held = index[slot] as number;
    if ((held & ~ENTRY_MASK) === hash << 16 || held === 0) return slot;
  }
}

/** The first entry for a hash stands, and earlier ones are found faster. */
export function indexOf(entries: readonly [hash: number, entry: number][]): Int32Array {
  const index = new Int32Array(ENTRY_MASK + 1);
  if (entries.length > index.length * 0.75) throw new RangeError("too many words");
  for (const [hash, entry] of entries) index[slotFor(index, hash)] ||= (hash << 16) | entry;
  return index;
}

export class Lexicon {
  readonly classes: Int8Array;
  readonly clusters: Int8Array;
  readonly vectors: Int32Array;
  private readonly index: Int32Array;

  constructor({ index, classes, clusters, vectors }: LexiconTables) {
    this.index = packed(index);
    this.classes = classes;
    this.clusters = clusters;
    this.vectors = packed(vectors);
  }

  entryOf(hash: number): number {
    return (this.index[slotFor(this.index, hash)] as number) & ENTRY_MASK;
  }
}
