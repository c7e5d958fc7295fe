import { createHash } from "node:crypto";

/** A seeded generator (mulberry32), so that the same inputs give the same weights. */
export function seeded(seed) {
  let state = seed;
  const next = () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
  const below = (limit) => Math.floor(next() * limit);
  const shuffled = (items) => {
    const order = [...items];
    for (let index = order.length - 1; index > 0; index--) {
      const other = below(index + 1);
      [order[index], order[other]] = [order[other], order[index]];
    }
    return order;
  };
  return { next, below, shuffled, chance: (share) => next() < share, pick: (items) => items[below(items.length)] };
}

/** A number from 0 to 1 that depends only on the key, for splits that no seed can move. */
export function lot(key) {
  return createHash("sha256").update(key).digest().readUInt32BE() / 2 ** 32;
}
