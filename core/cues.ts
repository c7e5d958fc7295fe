const SLOT_SHIFT = 19;
const MIX = 0x9e3779b1 | 0;
/** The filter goes by the low five bits of each character, in which letter case makes no difference. */
const LOW_BITS = 0x1f1f1f;
const WINDOW = 4;
const CHUNK = 16_384;

/** White space, and digits written for letters. Each group reads as its first character. */
const DISGUISES = ["o0", "i1l", "e3", "a4", "s5", "t7", " \t\n\r"];
/** Commonest first. A cue is looked for by its rarest part. */
const COMMON = " -etaoinsrhlcdu";
const ANY = Array.from({ length: 32 }, (_, code) => code);

/** Bytes read faster than a string. */
const bytes = Buffer.allocUnsafeSlow(CHUNK + 2 * WINDOW);
const view = new DataView(bytes.buffer);

interface Entry {
  readonly cue: string;
  readonly group: number;
  /** Where in the cue its window starts. */
  readonly offset: number;
  readonly next: Entry | undefined;
}

function tailOf(window: number): number {
  return (window >>> 8) & LOW_BITS;
}

function slotOf(window: number): number {
  return Math.imul(tailOf(window), MIX) >>> SLOT_SHIFT;
}

/** Where the two windows that stand for a cue start. One of them lies at an even place, wherever the cue does. */
function firstOffset(cue: string): number {
  let best = -1;
  let least = Infinity;
  for (let offset = 0; offset + WINDOW < cue.length; offset++) {
    let commonness = 0;
    for (let at = offset + 1; at < offset + WINDOW; at++) commonness += 16 - (COMMON.indexOf(cue.charAt(at)) & 15);
    if (commonness < least) [best, least] = [offset, commonness];
  }
  return best;
}

/** Its lowest bit says whether the filter knows the window. */
function knows(filter: Int32Array, window: number): number {
  return (filter[slotOf(window)] as number) >> window;
}

/** The first even place from `from` on whose window the filter knows, or one at or past `end`. */
function nextWindow(text: DataView, filter: Int32Array, from: number, end: number): number {
  for (let index = from; index < end; index += 4) {
    const first = knows(filter, text.getInt32(index, true));
    if ((first | knows(filter, text.getInt32(index + 2, true))) & 1) return first & 1 ? index : index + 2;
  }
  return end;
}

/**
 * Tells in one pass which of up to 32 groups of literals a text may hold, so that only their patterns need to run.
 * It may name a group that is not there, and never misses one. A cue has at least three characters, in any letter case.
 */
export class Cues {
  /** By a hash of a window's last three characters, a bit for each character that stands before them in a cue. */
  private readonly filter = new Int32Array(1 << (32 - SLOT_SHIFT));
  private readonly entries = new Map<number, Entry>();
  private readonly alike = new Uint8Array(128);

  /** With `disguised`, any white space may stand for a space, and a digit for the letter that it looks like. */
  constructor(groups: readonly (readonly string[])[], disguised = false) {
    if (groups.length > 32 || groups.flat().some((cue) => cue.length < 3)) throw new RangeError("unusable cues");
    for (let code = 0; code < 128; code++) this.alike[code] = code >= 65 && code <= 90 ? code + 32 : code;
    const spellings: number[][] = [];
    for (const same of disguised ? DISGUISES : []) {
      for (const each of same + same.toUpperCase()) this.alike[each.charCodeAt(0)] = same.charCodeAt(0);
      spellings[same.charCodeAt(0)] = [...Buffer.from(same)];
    }
    groups.forEach((cues, group) => {
      for (const cue of cues) {
        const offset = firstOffset(cue);
        this.add(cue, group, offset, spellings);
        this.add(cue, group, offset + 1, spellings);
      }
    });
  }

  /** One bit a group. `confirm` may reject a cue by the place where it starts, and must not look for cues itself. */
  in(text: string, confirm?: (text: string, group: number, start: number) => boolean): number {
    let found = 0;
    for (let base = 0; base < text.length - 2; base += CHUNK) {
      // A window may take in bytes past the text's end, which only the cues that allow any byte there can match.
      const end = Math.min(CHUNK, bytes.write(text.slice(base, base + CHUNK + WINDOW), "latin1") - 2);
      for (let index = 0; ; index += 2) {
        index = nextWindow(view, this.filter, index, end);
        if (index >= end) break;
        for (let entry = this.entries.get(tailOf(view.getInt32(index, true))); entry; entry = entry.next) {
          const start = base + index - entry.offset;
          if (found & (1 << entry.group) || !this.startsAt(text, start, entry.cue)) continue;
          if (!confirm || confirm(text, entry.group, start)) found |= 1 << entry.group;
        }
      }
    }
    return found;
  }

  private startsAt(text: string, start: number, cue: string): boolean {
    const { alike } = this;
    if (start < 0 || start + cue.length > text.length) return false;
    for (let at = 0; at < cue.length; at++) {
      if (alike[text.charCodeAt(start + at) & 127] !== alike[cue.charCodeAt(at) & 127]) return false;
    }
    return true;
  }

  private add(cue: string, group: number, offset: number, spellings: readonly number[][]): void {
    const codesAt = (at: number): number[] => {
      if (at >= cue.length) return ANY;
      const code = this.alike[cue.charCodeAt(at) & 127] as number;
      return spellings[code] ?? [code];
    };
    let bits = -1;
    if (offset >= 0) bits = codesAt(offset).reduce((all, code) => all | (1 << code), 0);
    for (const second of codesAt(offset + 1)) {
      for (const third of codesAt(offset + 2)) {
        for (const fourth of codesAt(offset + 3)) {
          const window = (fourth << 24) | (third << 16) | (second << 8);
          this.filter[slotOf(window)] = (this.filter[slotOf(window)] as number) | bits;
          this.entries.set(tailOf(window), { cue, group, offset, next: this.entries.get(tailOf(window)) });
        }
      }
    }
  }
}
