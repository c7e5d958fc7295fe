const SLOT_SHIFT = 19;
const MIX = 0x9e3779b1 | 0;

/** Letter case, white space and digits written for letters make no difference to a cue. */
const ALIKE: Uint8Array = Uint8Array.from({ length: 128 }, (_, code) => (code >= 65 && code <= 90 ? code + 32 : code));
for (const pair of ["0o", "1i", "li", "Li", "3e", "4a", "5s", "7t", "\t ", "\n ", "\r "]) {
  ALIKE[pair.charCodeAt(0)] = pair.charCodeAt(1);
}

function codeAt(text: Uint8Array, index: number): number {
  return ALIKE[(text[index] as number) & 127] as number;
}

function slotAt(text: Uint8Array, end: number): number {
  const window = (codeAt(text, end - 2) << 24) | (codeAt(text, end - 1) << 16) | (codeAt(text, end) << 8);
  return Math.imul(window, MIX) >>> SLOT_SHIFT;
}

function endsAt(text: Uint8Array, end: number, cue: Uint8Array): boolean {
  const start = end + 1 - cue.length;
  if (start < 0) return false;
  for (let i = 0; i < cue.length; i++) if (codeAt(text, start + i) !== codeAt(cue, i)) return false;
  return true;
}

/**
 * Tells in one pass which of up to 32 groups of literals a text may hold, so that only their patterns need to run.
 * It may name a group that is not there, and never misses one. A cue has at least three characters.
 */
export class Cues {
  /** From a hash of a cue's last three characters to its place in `buckets`. */
  private readonly slots = new Uint16Array(1 << (32 - SLOT_SHIFT));
  /** For each slot, a bit for each character that stands before those three in a cue. It rules out most chance hits. */
  private readonly before = new Uint16Array(this.slots.length);
  private readonly buckets: { cue: Uint8Array; group: number }[][] = [[]];

  constructor(groups: readonly (readonly string[])[]) {
    if (groups.length > 32 || groups.flat().some((cue) => cue.length < 3)) throw new RangeError("unusable cues");
    groups.forEach((cues, group) => {
      for (const cue of cues.map((each) => Buffer.from(each, "latin1"))) {
        const slot = slotAt(cue, cue.length - 1);
        const bits = cue.length > 3 ? 1 << (codeAt(cue, cue.length - 4) & 15) : 0xffff;
        this.before[slot] = (this.before[slot] as number) | bits;
        this.slots[slot] ||= this.buckets.push([]) - 1;
        this.buckets[this.slots[slot]]?.push({ cue, group });
      }
    });
  }

  /** One bit a group. `confirm` may reject a cue by the place where it starts. */
  in(text: string, confirm?: (group: number, start: number) => boolean): number {
    // Bytes read faster than a string, and only the low bits of each character count.
    const bytes = Buffer.from(text, "latin1");
    let found = 0;
    for (let index = this.nextEnd(bytes, 2); index < bytes.length; index = this.nextEnd(bytes, index + 1)) {
      for (const { cue, group } of this.buckets[this.slots[slotAt(bytes, index)] as number] ?? []) {
        if (found & (1 << group) || !endsAt(bytes, index, cue)) continue;
        if (!confirm || confirm(group, index + 1 - cue.length)) found |= 1 << group;
      }
    }
    return found;
  }

  /** The first place from `from` on where a cue may end. */
  private nextEnd(bytes: Uint8Array, from: number): number {
    const { before } = this;
    const { length } = bytes;
    const alike = ALIKE;
    if (from >= length) return length;
    let window =
      (codeAt(bytes, Math.max(0, from - 3)) << 24) | (codeAt(bytes, from - 2) << 16) | (codeAt(bytes, from - 1) << 8);
    for (let index = from; index < length; index++) {
      const fourth = (window >>> 24) & 15;
      window = (window | (alike[(bytes[index] as number) & 127] as number)) << 8;
      if (((before[Math.imul(window, MIX) >>> SLOT_SHIFT] as number) >> fourth) & 1) return index;
    }
    return length;
  }
}
