import type { RE2JS } from "re2js";
import { lazy } from "../../core/lazy.ts";
import { LimitError } from "../../core/limits.ts";
import type { Range } from "../../core/redaction/secrets.ts";
import { fold } from "../fold.ts";
import type { Watcher } from "./rule.ts";

const re2 = lazy((): typeof import("re2js") => require("re2js"));

const MAX_PROGRAM_SIZE = 20_000;
const SEARCH_MS_PER_CHAR = 0.005;
const SEARCH_MS_AT_LEAST = 2000;

/** The parts of re2js's compiled program that a stream is followed with. The library has no partial matching. */
interface Instruction {
  readonly op: number;
  readonly out: number;
  readonly arg: number;
  readonly runes: readonly number[];
  matchRune(rune: number): boolean;
}
const Op = { alt: 1, altMatch: 2, emptyWidth: 4, fail: 5, match: 6, rune: 8, oneRune: 9, any: 10, anyButNewline: 11 };
const WORD_BOUNDARY = 16;
const NO_WORD_BOUNDARY = 32;

function accepts(instruction: Instruction, rune: number): boolean {
  if (instruction.op === Op.any) return true;
  if (instruction.op === Op.anyButNewline) return rune !== 10;
  return instruction.op === Op.oneRune ? rune === instruction.runes[0] : instruction.matchRune(rune);
}

function isWordRune(rune: number): boolean {
  return ((rune | 32) - 97) >>> 0 < 26 || (rune - 48) >>> 0 < 10 || rune === 95;
}

/** Whether a first step of the program takes the character, with every anchor taken as met. */
function opensWith(rune: number, program: readonly Instruction[], start: number): boolean {
  const reached = new Set([start]);
  for (const step of reached) {
    const instruction = program[step] as Instruction;
    const { op, out, arg } = instruction;
    if (op === Op.match || (op >= Op.rune && accepts(instruction, rune))) return true;
    if (op === Op.alt || op === Op.altMatch) reached.add(arg);
    if (op < Op.rune && op !== Op.fail) reached.add(out);
  }
  return false;
}

/** A user's pattern, on RE2's linear-time engine, which loads with the first one. */
export class Pattern {
  readonly source: string;
  private readonly compiled: RE2JS;
  /** By character, 1 if a match may start with it, -1 if none can, and 0 until that is asked. */
  private starters: Int8Array | undefined;

  /** Throws where the pattern cannot be used. */
  constructor(source: string, caseSensitive: boolean) {
    this.source = `${caseSensitive ? "" : "(?i)"}${re2().RE2JS.translateRegExp(source)}`;
    this.compiled = re2().RE2JS.compile(this.source);
    if (this.compiled.programSize() > MAX_PROGRAM_SIZE)
      throw new Error(`it compiles to over ${MAX_PROGRAM_SIZE} steps`);
    if (this.compiled.test("")) throw new Error("it matches an empty text");
  }

  /** Each word as it is written and as it reads, so that an accent or an escape in the text makes no difference. */
  static literals(words: readonly string[]): string {
    return [...new Set([...words, ...words.map(fold)])].map((word) => re2().RE2JS.quote(word)).join("|");
  }

  /** Tells in one pass which patterns match, by their places in the list. */
  static together(patterns: readonly Pattern[]): (text: string) => number[] {
    const set = new (re2().RE2Set)();
    for (const { source } of patterns) set.add(source);
    set.compile();
    return (text) => set.match(text);
  }

  *ranges(text: string): Generator<Range> {
    if (!this.compiled.test(text)) return;
    // One search is linear, but with a pattern such as a.*z|a each of many searches reads to the end.
    const allowedMs = Math.round(SEARCH_MS_AT_LEAST + text.length * SEARCH_MS_PER_CHAR);
    const deadline = performance.now() + allowedMs;
    for (const matcher = this.compiled.matcher(text); matcher.find(); ) {
      if (matcher.end() > matcher.start()) yield [matcher.start(), matcher.end()];
      if (performance.now() > deadline)
        throw new LimitError(`replacing matches is past the time limit of ${allowedMs} ms`);
    }
  }

  private mayStartWith(rune: number, program: readonly Instruction[], start: number): boolean {
    if (rune > 0xffff) return true;
    this.starters ??= new Int8Array(0x10000);
    this.starters[rune] ||= opensWith(rune, program, start) ? 1 : -1;
    return this.starters[rune] === 1;
  }

  /** Runs the program over a stream, keeping for each live step the earliest offset from which it was reached. */
  watch(): Watcher {
    const { inst: program, start } = this.compiled.re2().prog as unknown as { inst: Instruction[]; start: number };
    const visitedAt = new Uint32Array(program.length);
    let threads: [step: number, from: number][] = [];
    let clock = 0;
    let afterWord = false;
    let matchedAt = Infinity;
    const advance = (rune: number, offset: number): void => {
      const isWord = isWordRune(rune);
      const unmet = isWord === afterWord ? WORD_BOUNDARY : NO_WORD_BOUNDARY;
      afterWord = isWord;
      clock++;
      // A stack with the earliest thread on top, so that it is the one to claim each step.
      const pending: typeof threads = [[start, offset], ...threads.reverse()];
      threads = [];
      for (let thread = pending.pop(); thread; thread = pending.pop()) {
        const [step, from] = thread;
        if (visitedAt[step] === clock || from >= matchedAt) continue;
        visitedAt[step] = clock;
        const instruction = program[step] as Instruction;
        const { op, out, arg } = instruction;
        if (op === Op.match) matchedAt = from;
        else if (op === Op.alt || op === Op.altMatch) pending.push([out, from], [arg, from]);
        else if (op >= Op.rune) {
          if (accepts(instruction, rune)) threads.push([out, from]);
        }
        // Anchors are taken as met, which can only hold more.
        else if (op !== Op.fail && !(op === Op.emptyWidth && arg & unmet)) pending.push([out, from]);
      }
    };
    return (text, offset) => {
      for (let index = 0; index < text.length && (threads.length > 0 || matchedAt === Infinity); index++) {
        const rune = text.codePointAt(index) as number;
        if (threads.length > 0 || this.mayStartWith(rune, program, start)) advance(rune, offset + index);
        else afterWord = isWordRune(rune);
        if (rune > 0xffff) index++;
      }
      return Math.min(matchedAt, threads[0]?.[1] ?? Infinity);
    };
  }
}
