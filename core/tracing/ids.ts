import { randomBytes } from "node:crypto";

const POOL_BYTES = 3072;
let pool = "";
let taken = 0;

/** Cut from a pool, since a call for random bytes costs more than the rest of starting a span. */
export function randomHex(digits: number): string {
  if (taken + digits > pool.length) {
    pool = randomBytes(POOL_BYTES).toString("hex");
    taken = 0;
  }
  taken += digits;
  return pool.slice(taken - digits, taken);
}
