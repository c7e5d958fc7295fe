import { createHash } from "node:crypto";

/** Choices that depend on `seed` alone, so that an edit to one run leaves the others as they were. */
export function seeded(seed) {
  let state = createHash("sha256").update(seed).digest().readUInt32BE() || 1;
  // Marsaglia's xorshift32.
  function below(limit) {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return Math.floor(((state >>> 0) / 2 ** 32) * limit);
  }
  const pick = (items) => items[below(items.length)];
  return {
    below,
    pick,
    chance: (percent) => below(100) < percent,
    shuffled: (items) =>
      items
        .map((item) => [below(2 ** 32), item])
        .sort(([a], [b]) => a - b)
        .map(([, item]) => item),
    /** Each `#` becomes a digit and each `%` a hexadecimal one. */
    pattern: (text) => text.replace(/[#%]/g, (mark) => below(mark === "#" ? 10 : 16).toString(16)),
  };
}
