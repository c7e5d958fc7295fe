import { createRequire } from "node:module";
import type { ModelPrice } from "@pydantic/genai-prices";
import type { Usage } from "../messages.ts";

/** Some prices change with the date or the time of day. */
const RATES_LIFETIME_MS = 60_000;
const MAX_REMEMBERED_MODELS = 1000;

const remembered = new Map<string, { provider: string; rates: ModelPrice | undefined; expires: number }>();

function lookUpRates(provider: string, model: string): ModelPrice | undefined {
  // Loaded on first use: the table is large, and many processes never price a call.
  const table: typeof import("@pydantic/genai-prices") = createRequire(__filename)("@pydantic/genai-prices");
  return (table.calcPrice({}, model, { providerId: provider }) ?? table.calcPrice({}, model))?.model_price;
}

function ratesOf(provider: string, model: string): ModelPrice | undefined {
  const now = Date.now();
  const known = remembered.get(model);
  if (known?.provider === provider && known.expires > now) return known.rates;
  if (remembered.size >= MAX_REMEMBERED_MODELS) remembered.clear();
  const rates = lookUpRates(provider, model);
  remembered.set(model, { provider, rates, expires: now + RATES_LIFETIME_MS });
  return rates;
}

/** A tier applies to the whole call once its input passes the tier's start. */
function rateAt(price: ModelPrice[string], inputTokens: number): number | undefined {
  if (typeof price !== "object") return price;
  return price.tiers.findLast((tier) => inputTokens > tier.start)?.price ?? price.base;
}

/** What a call cost in dollars, or undefined where the price or the usage is unknown. Each token is priced once. */
export function costOf(provider: string, model: string, usage: Usage): number | undefined {
  if (usage.input === undefined && usage.output === undefined) return undefined;
  const rates = ratesOf(provider, model);
  const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0, reasoning = 0 } = usage;
  const inputRate = rateAt(rates?.input_mtok, input);
  if (!rates || inputRate === undefined) return undefined;
  const outputRate = rateAt(rates.output_mtok, input) ?? 0;
  const perMillion =
    Math.max(0, input - cacheRead - cacheWrite) * inputRate +
    cacheRead * (rateAt(rates.cache_read_mtok, input) ?? inputRate) +
    cacheWrite * (rateAt(rates.cache_write_mtok, input) ?? inputRate) +
    Math.max(0, output - reasoning) * outputRate +
    reasoning * (rateAt(rates.output_reasoning_mtok, input) ?? outputRate);
  return perMillion / 1e6 + (rateAt(rates.requests_kcount, input) ?? 0) / 1000;
}
