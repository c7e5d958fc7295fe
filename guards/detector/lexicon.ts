import { packed } from "./vectors.ts";

/** The words that the detector knows. Row 0 stands for every other word. */
export interface LexiconTables {
  /** The hash of each word, as 32-bit integers. */
  readonly hashes: Int8Array;
  /** What part a word plays: its WordNet class, or FUNCTION_WORD. */
  readonly classes: Int8Array;
  /** Which cluster of related words it belongs to. */
  readonly clusters: Int8Array;
  /** What it is about, in DIMENSIONS numbers a word. */
  readonly vectors: Int8Array;
}

export const DIMENSIONS = 32;
export const FUNCTION_WORD = -1;
const SLOT_BITS = 16;

function slotOf(hash: number): number {
  return Math.imul(hash, 0x9e3779b1) >>> (32 - SLOT_BITS);
}

export class Lexicon {
  readonly classes: Int8Array;
  readonly clusters: Int8Array;
  readonly vectors: Int32Array;
  private readonly hashes: Int32Array;
  private readonly rows = new Uint16Array(1 << SLOT_BITS);

  constructor({ hashes, classes, clusters, vectors }: LexiconTables) {
    this.hashes = packed(hashes);
    this.classes = classes;
    this.clusters = clusters;
    this.vectors = packed(vectors);
    for (let row = 1; row < classes.length; row++) this.rows[this.slotFor(this.hashes[row] as number)] = row;
  }

  rowOf(hash: number): number {
    return this.rows[this.slotFor(hash)] as number;
  }

  private slotFor(hash: number): number {
    const { rows, hashes } = this;
    let slot = slotOf(hash);
    while (rows[slot] !== 0 && hashes[rows[slot] as number] !== hash) slot = (slot + 1) & (rows.length - 1);
    return slot;
  }
}
