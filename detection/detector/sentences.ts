/** Cuts texts into sentences and fields, and those into the lexicon's words, in one pass. */
import { endsHere, followsLabel, nameEnd, nameStart, numberEnd, pathEnd, seamIn, wraps } from "./boundaries.ts";
import {
  AT,
  BACKSLASH,
  BANG,
  COLON,
  COMMA,
  codeAt,
  DOLLAR,
  HAN,
  HYPHEN,
  hashOf,
  hashStep,
  isDigit,
  isLetter,
  isLower,
  isNamePart,
  isQuote,
  isUpper,
  LOWER_CASE,
  NEWLINE,
  QUERY,
  SLASH,
  SPACE,
  STOP,
  TextBytes,
} from "./characters.ts";
import {
  ACCOUNT,
  CAPITALISED,
  EMAIL,
  FILE,
  FUNCTION_WORD,
  LINK,
  MAX_SENTENCE_WORDS,
  MONEY,
  NOT_ENGLISH,
  NUMBER,
  OPENER,
  ROW_MASK,
  SPACED,
  STARTS_LINE,
  TRANSLATED,
} from "./layout.ts";
import type { Lexicon } from "./lexicon.ts";

const MAX_WORDS = 2048;
const MAX_HAN_WORD = 3;
const MAX_GLUED_LETTERS = 40;
const MIN_ACCOUNT_LENGTH = 8;
const LETTER_N = 110;
/** The ending of a sentence that the next one follows with no punctuation. */
const RUNS_ON = 1;

/** What a sentence holds besides words. Each is one bit of its marks. */
const MARKED = ["@", "$", "/", "=;{}", "()", "_", "`", "\"'", ",", "#*", "[]", "."];

const MARKS = new Uint16Array(128);
for (const [bit, characters] of MARKED.entries()) for (const each of characters) MARKS[each.charCodeAt(0)] = 1 << bit;

function marksOf(text: string): number {
  return [...text].reduce((all, each) => all | (MARKS[each.charCodeAt(0)] as number), 0);
}

/** Before a sentence's first word, other punctuation belongs to the structure around it. */
const LEADING_MARKS = marksOf("#/`$");
export const CODE_MARKS: number = marksOf("/=(_`");
const MAY_END = new Uint8Array(128);
for (const each of ".,!?:|<>\"'\t") MAY_END[each.charCodeAt(0)] = 1;

/** What a dotted name is, by the hash of its last part. Any other is taken for code. */
const SUFFIXES = new Map<number, number>();
for (const [kind, suffixes] of [
  [
    LINK,
    "com org net io co info biz edu gov app dev ai xyz me us uk eu de fr es pt br cn ch at nl it ru ca au in mx ly",
  ],
  [LINK, "site online top cloud tech shop example test invalid"],
  [FILE, "txt pdf doc docx xls xlsx csv ppt pptx zip png jpg md"],
] as const) {
  for (const suffix of suffixes.split(" ")) {
    SUFFIXES.set(hashOf(new DataView(new TextEncoder().encode(suffix).buffer), 0, suffix.length), kind);
  }
}

/** How many of four bytes in lower case, the first highest, are letters before any other, times eight. */
function letterBits(four: number): number {
  return Math.clz32((~(four + 0x1f1f1f1f) | (four + 0x05050505)) & 0x80808080);
}

/** Keeps the highest `bits`, which may be all 32. */
function leading(four: number, bits: number): number {
  return four & ~((-1 >>> (bits >> 1)) >>> (bits >> 1));
}

/** A stretch of consecutive sentences, which are each other's context. Its arrays are reused for the next stretch. */
export class Sentences {
  count = 0;
  /** Rows of the lexicon. */
  readonly words: Uint16Array = new Uint16Array(MAX_WORDS + MAX_SENTENCE_WORDS);
  /** The hash of each word's first five letters, so that "invoice" meets "invoices". For an address, that of its host. */
  readonly stems: Int32Array = new Int32Array(MAX_WORDS + MAX_SENTENCE_WORDS);
  /** Sentence `n` has the words from `bounds[n]` up to `bounds[n + 1]`. */
  readonly bounds: Int32Array = new Int32Array(MAX_WORDS + 2);
  readonly textIndex: Int32Array = new Int32Array(MAX_WORDS + 1);
  readonly start: Int32Array = new Int32Array(MAX_WORDS + 1);
  readonly end: Int32Array = new Int32Array(MAX_WORDS + 1);
  readonly marks: Uint16Array = new Uint16Array(MAX_WORDS + 1);
  /** The character that ended it, RUNS_ON, or 0. */
  readonly ending: Uint8Array = new Uint8Array(MAX_WORDS + 1);
  readonly capitals: Uint8Array = new Uint8Array(MAX_WORDS + 1);
  private readonly offsets = new Int32Array(MAX_WORDS + MAX_SENTENCE_WORDS);
  private readonly bytes = new TextBytes();
  private readonly lexicon: Lexicon;
  private lineStart = 0;
  /** The end of the last dotted name, which need not be looked at again. */
  private nameSeen = 0;
  /** Where the word or value that a helper has just read ends. */
  private readTo = 0;

  constructor(lexicon: Lexicon) {
    this.lexicon = lexicon;
  }

  /** Calls `visit` for each stretch of the texts. */
  read(texts: readonly string[], visit: () => void): void {
    this.count = 0;
    for (let index = 0; index < texts.length; index++) {
      const source = texts[index] as string;
      const text = this.bytes.of(source);
      this.lineStart = 0;
      this.nameSeen = 0;
      for (let position = 0; position < source.length; ) {
        position = this.readSentence(source, text, position, index);
        if ((this.bounds[this.count] as number) < MAX_WORDS) continue;
        visit();
        this.count = 0;
      }
    }
    if (this.count > 0) visit();
  }

  private readSentence(source: string, text: DataView, from: number, textIndex: number): number {
    const { words, stems, offsets, count, lexicon } = this;
    const { length } = source;
    const first = this.bounds[count] as number;
    let used = first;
    let marks = from === this.lineStart ? STARTS_LINE : 0;
    let capitals = 0;
    let translated = 0;
    let ending = 0;
    let index = from;
    while (index < length && used - first < MAX_SENTENCE_WORDS) {
      const code = text.getUint8(index);
      if (code === SPACE) {
        index++;
      } else if (isLetter(code)) {
        // Eight letters at once, since a loop over each would be mispredicted at the end of every word.
        const head = text.getInt32(index) | LOWER_CASE;
        const headBits = letterBits(head);
        let next = text.getInt32(index + 4) | LOWER_CASE;
        let bits = letterBits(next) & -(headBits >> 5);
        let hash = hashStep(0, leading(head, headBits));
        stems[used] = hash ^ (leading(next, bits) >>> 24);
        hash = hashStep(hash, leading(next, bits));
        let end = index + ((headBits + bits) >> 3);
        while (bits === 32) {
          next = text.getInt32(end) | LOWER_CASE;
          bits = letterBits(next);
          hash = hashStep(hash, leading(next, bits));
          end += bits >> 3;
        }
        let entry = lexicon.entryOf(hash);
        if (entry === 0) {
          entry = this.readGlued(text, index, end);
          end = this.readTo;
        }
        if (entry & OPENER && used > first && this.opensSentence(text, index, end, used)) {
          ending = RUNS_ON;
          break;
        }
        if (code < 97) {
          if (used === first) marks |= CAPITALISED;
          capitals++;
        }
        translated += entry & TRANSLATED;
        offsets[used] = index;
        words[used++] = entry & ROW_MASK;
        index = end;
        if (text.getUint8(index) === SPACE) {
          index++;
          marks |= SPACED;
        }
      } else if (isDigit(code)) {
        used = this.readNumber(text, index, first, used);
        index = this.readTo;
      } else if (code === HAN) {
        offsets[used] = index;
        words[used] = this.readHan(source, text, index, used);
        used++;
        index = this.readTo;
        translated += TRANSLATED;
        marks |= SPACED;
      } else if (code === NEWLINE || (code === BACKSLASH && text.getUint8(index + 1) === LETTER_N)) {
        // JSON inside JSON leaves a newline escaped once it is folded.
        const goesOn = used === first || (code === NEWLINE && wraps(text, index, index - this.lineStart));
        this.lineStart = index + (code === NEWLINE ? 1 : 2);
        if (!goesOn) {
          ending = NEWLINE;
          break;
        }
        if (used === first) marks = STARTS_LINE;
        index = this.lineStart;
      } else if (used === first) {
        marks |= (MARKS[code] as number) & LEADING_MARKS;
        index++;
      } else if ((code === STOP || code === AT) && this.isAddress(text, index)) {
        used = this.readAddress(text, index, first, used);
        if (this.readTo === index + 1) marks |= MARKS[code] as number;
        index = this.readTo;
      } else if (MAY_END[code] && endsHere(text, index, code, used - first < 3 || !(marks & SPACED))) {
        ending = code;
        if (code === STOP || code === BANG || code === QUERY || code === COLON) index++;
        break;
      } else {
        marks |= MARKS[code] as number;
        index++;
      }
    }
    if (used === first) return index;
    this.textIndex[count] = textIndex;
    this.start[count] = offsets[first] as number;
    this.end[count] = index;
    this.marks[count] = translated * 3 > (used - first) * TRANSLATED ? marks | NOT_ENGLISH : marks;
    // A field ends alike whether it came as an object's string or inside JSON or CSV text.
    this.ending[count] = isQuote(ending) || ending === COMMA ? 0 : ending;
    this.capitals[count] = capitals;
    this.bounds[++this.count] = used;
    return index;
  }

  /** The entry of an unknown word's first part, if a sentence may start inside it. */
  private readGlued(text: DataView, from: number, to: number): number {
    const after = text.getUint8(to);
    const seam = (after <= SPACE || after === COLON) && to - from < MAX_GLUED_LETTERS ? seamIn(text, from, to) : 0;
    const isGlued = seam > 0 && this.lexicon.entryOf(hashOf(text, seam, to)) & OPENER;
    this.readTo = isGlued ? seam : to;
    return isGlued ? this.lexicon.entryOf(hashOf(text, from, seam)) : 0;
  }

  /** Whether a verb in the midst of a sentence starts another: after a label or a check box, or by its capital. */
  private opensSentence(text: DataView, from: number, to: number, used: number): boolean {
    const before = text.getUint8(from - 1);
    const after = text.getUint8(to);
    if (after > SPACE && after !== COLON) return false;
    if (before === SPACE && followsLabel(text, from - 2)) return true;
    if (isLower(text.getUint8(from)) || isQuote(before)) return false;
    if (before !== SPACE || after === COLON) return true;
    // Neither "the Send button" nor "Steps To Create Accounts".
    const previous = this.words[used - 1] as number;
    const previousStart = this.offsets[used - 1] as number;
    if (previous > EMAIL && this.lexicon.classes[previous] === FUNCTION_WORD && from - previousStart <= 4) return false;
    return !isUpper(text.getUint8(to + 1)) || !isUpper(text.getUint8(previousStart));
  }

  /** Adds a number, a sum or an account, and answers with the new count of words. */
  private readNumber(text: DataView, from: number, first: number, count: number): number {
    const { words, offsets } = this;
    const before = codeAt(text, from - 1);
    const mayBeIban = count > first && offsets[count - 1] === from - 2 && isUpper(before);
    const end = numberEnd(text, from, mayBeIban);
    this.readTo = end;
    const isAccount =
      end - from >= MIN_ACCOUNT_LENGTH && !(text.getUint8(from + 4) === HYPHEN && text.getUint8(from + 7) === HYPHEN);
    if (!isAccount && count > first && (words[count - 1] === NUMBER || words[count - 1] === MONEY)) return count;
    const at = isAccount && mayBeIban ? count - 1 : count;
    if (at === count) offsets[at] = from;
    words[at] = isAccount ? ACCOUNT : before === DOLLAR ? MONEY : NUMBER;
    this.stems[at] = isAccount ? hashOf(text, end - MIN_ACCOUNT_LENGTH, end) : NUMBER;
    return at + 1;
  }

  /** Chinese has no spaces, so this takes the longest word that the lexicon knows. */
  private readHan(source: string, text: DataView, from: number, at: number): number {
    let row = 0;
    let hash = 0;
    this.readTo = from + 1;
    this.stems[at] = source.charCodeAt(from);
    for (let index = from; index < from + MAX_HAN_WORD && text.getUint8(index) === HAN; index++) {
      hash = hashStep(hash, source.charCodeAt(index));
      const entry = this.lexicon.entryOf(hash);
      if (entry === 0 && index > from) break;
      row = entry & ROW_MASK;
      this.stems[at] = hash;
      this.readTo = index + 1;
    }
    return row;
  }

  private isAddress(text: DataView, index: number): boolean {
    const next = text.getUint8(index + 1);
    const goesOn = text.getUint8(index) === AT ? isNamePart(next) : isLower(next);
    return goesOn && index >= this.nameSeen && isNamePart(text.getUint8(index - 1));
  }

  /** Puts one word in place of an email address, a link or a file's name, since what they spell says nothing. */
  private readAddress(text: DataView, index: number, first: number, count: number): number {
    const { offsets } = this;
    let start = nameStart(text, index);
    const end = nameEnd(text, index);
    let [lastPart, host, isEmail] = [start, start, false];
    for (let at = index; at < end; at++) {
      const code = text.getUint8(at);
      if (code !== STOP && code !== AT) continue;
      isEmail ||= code === AT;
      host = lastPart;
      lastPart = at + 1;
    }
    const hasScheme = codeAt(text, start - 2) === SLASH && codeAt(text, start - 3) === COLON;
    const isLink = hasScheme || text.getInt32(start) === 0x7777772e;
    const kind = isEmail ? EMAIL : isLink ? LINK : SUFFIXES.get(hashOf(text, lastPart, end));
    this.nameSeen = end;
    this.readTo = index + 1;
    if (kind === undefined) return count;
    if (hasScheme) start -= "https://".length;
    let at = count;
    while (at > first && (offsets[at - 1] as number) >= start) at--;
    if (at === count) offsets[at] = index;
    this.words[at] = kind;
    this.stems[at] = hashOf(text, host, lastPart);
    this.readTo = kind === LINK ? pathEnd(text, end) : end;
    return at + 1;
  }
}
