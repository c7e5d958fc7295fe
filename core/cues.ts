const SLOT_SHIFT = 19;
const MIX = 0x9e3779b1 | 0;

/** Letter case, white space and digits written for letters make no difference to a cue. */
const ALIKE: Uint8Array = Uint8Array.from({ length: 128 }, (_, code) => (code >= 65 && code <= 90 ? code + 32 : code));
for (const pair of ["0o", "1i", "li", "Li", "3e", "4a", "5s", "7t", "\t ", "\n ", "\r "]) {
  ALIKE[pair.charCodeAt(0)] = pair.charCodeAt(1);
}

function codeAt(text: string, index: number): number {
  return ALIKE[text.charCodeAt(index) & 127] as number;
}

function endsAt(text: string, end: number, cue: string): boolean {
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
  private readonly buckets: { cue: string; group: number }[][] = [[]];

  constructor(groups: readonly (readonly string[])[]) {
    if (groups.length > 32 || groups.flat().some((cue) => cue.length < 3)) throw new RangeError("unusable cues");
    groups.forEach((cues, group) => {
      for (const cue of cues) {
        const last = cue.length - 1;
        const window = (codeAt(cue, last - 2) << 24) | (codeAt(cue, last - 1) << 16) | (codeAt(cue, last) << 8);
        const slot = Math.imul(window, MIX) >>> SLOT_SHIFT;
        this.slots[slot] ||= this.buckets.push([]) - 1;
        this.buckets[this.slots[slot]]?.push({ cue, group });
      }
    });
  }

  /** One bit a group. `confirm` may reject a cue by the place where it starts. */
  in(text: string, confirm?: (group: number, start: number) => boolean): number {
    const { slots, buckets } = this;
    const { length } = text;
    const alike = ALIKE;
    let found = 0;
    let window = 0;
    for (let index = 0; index < length; index++) {
      window = (window | (alike[text.charCodeAt(index) & 127] as number)) << 8;
      const bucket = slots[Math.imul(window, MIX) >>> SLOT_SHIFT] as number;
      if (bucket === 0) continue;
      for (const { cue, group } of buckets[bucket] ?? []) {
        if (found & (1 << group) || !endsAt(text, index, cue)) continue;
        if (!confirm || confirm(group, index + 1 - cue.length)) found |= 1 << group;
      }
    }
    return found;
  }
}
