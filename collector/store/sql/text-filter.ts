/**
 * A Bloom filter of the runs of bytes in a text, without regard to case. A text that lacks one of a phrase's runs lacks
 * the phrase. Runs of 6 tell numbers and words apart, those of 3 and 4 serve shorter searches, and the 12 after a space
 * tell one phrase of common words from another.
 *
 * A run sets three bits in one word of one part, so a reader needs four bytes of one stored row to test it. A change to
 * the hashes needs a migration that empties the index.
 */
import { endianness } from "node:os";

/** Two parts fill a page of SQLite's, and PostgreSQL keeps one in its row. */
const PART_WORDS = 480;
const WORD_BYTES = 4;
export const MAX_PARTS = 1024;
/** A filter is never much over half the size of its text. */
const TEXT_BYTES_PER_PART = 4096;
/** With this share of its bits set, a filter wrongly holds about one run in 40. */
const MAX_FILL = 0.25;
const CASE_BITS = 0x20202020;
const SPACE = 0x20;
/** The longest run, with the space before it. */
const READ_BYTES = 13;

function mix(value: number, factor: number): number {
  const product = Math.imul(value, factor);
  return product ^ (product >>> 16);
}

/** A run is known by a hash. `first` and `last` are its first and its last four bytes. */
const runOf3 = (first: number): number => mix(first & 0xffffff, 0x27d4eb2f);
const runOf4 = (first: number): number => mix(first, 0x9e3779b1);
const runOf6 = (ofFour: number, last: number): number => mix(ofFour + last, 0x85ebca6b);

function padded(texts: readonly string[]): DataView {
  const bytes = Buffer.alloc(texts.reduce((sum, text) => sum + Buffer.byteLength(text), READ_BYTES));
  let at = 0;
  for (const text of texts) at += bytes.write(text, at);
  return viewOf(bytes);
}

const fourAt = (text: DataView, at: number): number => text.getInt32(at, true) | CASE_BITS;

function runAfterSpace(text: DataView, at: number): number {
  return runOf6(runOf6(runOf4(fourAt(text, at + 1)), fourAt(text, at + 5)), fourAt(text, at + 9));
}

export const partOf = (run: number, parts: number): number => run & (parts - 1);
const wordOf = (run: number): number => ((run >>> 16) * PART_WORDS) >>> 16;
/** Where the run's word starts in its part, in bytes. */
export const offsetOf = (run: number): number => wordOf(run) * WORD_BYTES;

function bitsOf(run: number): number {
  const spread = Math.imul(run, 0xc2b2ae35);
  return (1 << (spread >>> 27)) | (1 << (spread >>> 22)) | (1 << (spread >>> 17));
}

const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

export function mayContain(word: ArrayBuffer | Uint8Array, run: number): boolean {
  return (bitsOf(run) & ~viewOf(new Uint8Array(word)).getInt32(0, true)) === 0;
}

/** The runs that a text must have to hold `phrase`, by length, from the longest. */
export function runsOf(phrase: string): number[][] {
  const text = padded([phrase]);
  const starts = (length: number): number[] =>
    Array.from({ length: text.byteLength - READ_BYTES - length + 1 }, (_, at) => at);
  return [
    starts(READ_BYTES).flatMap((at) => (text.getUint8(at) === SPACE ? runAfterSpace(text, at) : [])),
    starts(6).map((at) => runOf6(runOf4(fourAt(text, at)), fourAt(text, at + 2))),
    starts(4).map((at) => runOf4(fourAt(text, at))),
    starts(3).map((at) => runOf3(fourAt(text, at))),
  ];
}

function countBits(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const fours = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((fours + (fours >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

/** Lays the second half of the parts over the first for as long as there is room, which repeated text leaves. */
function folded(words: Int32Array): Int32Array {
  if (words.length === PART_WORDS) return words;
  const half = words.slice(words.length / 2);
  let bits = 0;
  for (let at = 0; at < half.length; at++) {
    half[at] = (half[at] as number) | (words[at] as number);
    bits += countBits(half[at] as number);
  }
  return bits > half.length * 32 * MAX_FILL ? words : folded(half);
}

function add(words: Int32Array, parts: number, run: number): void {
  const at = partOf(run, parts) * PART_WORDS + wordOf(run);
  words[at] = (words[at] as number) | bitsOf(run);
}

function addRuns(words: Int32Array, parts: number, text: DataView): void {
  // Most short runs are repeats.
  const seen = new Int32Array(2 ** 15);
  for (let at = 0, end = text.byteLength - READ_BYTES; at < end; at++) {
    const first = fourAt(text, at);
    const run = runOf4(first);
    add(words, parts, runOf6(run, fourAt(text, at + 2)));
    if (text.getUint8(at) === SPACE) add(words, parts, runAfterSpace(text, at));
    if (seen[run >>> 17] === first) continue;
    seen[run >>> 17] = first;
    add(words, parts, run);
    add(words, parts, runOf3(first));
  }
}

/** The parts of the filter of some texts. Their number is a power of two. */
export function filterOf(texts: readonly string[]): Buffer[] {
  const text = padded(texts);
  const parts = Math.min(MAX_PARTS, 2 ** Math.round(Math.log2(1 + text.byteLength / TEXT_BYTES_PER_PART)));
  const words = new Int32Array(parts * PART_WORDS);
  addRuns(words, parts, text);
  const kept = folded(words);
  const bytes = Buffer.from(kept.buffer);
  if (endianness() === "BE") bytes.swap32();
  const size = PART_WORDS * WORD_BYTES;
  return Array.from({ length: bytes.length / size }, (_, part) => bytes.subarray(part * size, (part + 1) * size));
}
