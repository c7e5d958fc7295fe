import type { Usage } from "../messages.ts";

/** Dollars a million tokens. With tiers, a tier's price holds for the whole call once its input passes `start`. */
export type Rate =
  number | { readonly base: number; readonly tiers: readonly { readonly start: number; readonly price: number }[] };

/** A rate that is left out falls back on the broader one: the cache's on `input`, reasoning on `output`. */
export interface Rates {
  readonly input?: Rate;
  readonly output?: Rate;
  readonly cache_read?: Rate;
  readonly cache_write?: Rate;
  readonly cache_write_1h?: Rate;
  readonly reasoning?: Rate;
  /** Dollars a thousand requests. */
  readonly requests?: Rate;
}

function rateAt(rate: Rate | undefined, inputTokens: number): number | undefined {
  if (typeof rate !== "object") return rate;
  return rate.tiers.findLast((tier) => inputTokens > tier.start)?.price ?? rate.base;
}

/** Each token is priced once, at its own rate. */
export function costAt(rates: Rates, usage: Usage): number | undefined {
  const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0, cacheWrite1h = 0, reasoning = 0 } = usage;
  const inputRate = rateAt(rates.input, input);
  if (inputRate === undefined) return undefined;
  const outputRate = rateAt(rates.output, input) ?? 0;
  const writeRate = rateAt(rates.cache_write, input) ?? inputRate;
  const perMillion =
    Math.max(0, input - cacheRead - cacheWrite) * inputRate +
    cacheRead * (rateAt(rates.cache_read, input) ?? inputRate) +
    Math.max(0, cacheWrite - cacheWrite1h) * writeRate +
    cacheWrite1h * (rateAt(rates.cache_write_1h, input) ?? writeRate) +
    Math.max(0, output - reasoning) * outputRate +
    reasoning * (rateAt(rates.reasoning, input) ?? outputRate);
  return perMillion / 1e6 + (rateAt(rates.requests, input) ?? 0) / 1000;
}
