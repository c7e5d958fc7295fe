import type { Usage } from "../messages.ts";
import { runtime } from "../runtime.ts";
import { costAt, type Rates } from "./rates.ts";
import { PriceTable } from "./table.ts";

/** Set by the build, and by the tests' configuration, from scripts/price-table.js. */
declare const BELAY_PRICES: string;

/** The user's own rates by model name, in lower case. A name that ends in `*` covers all that start like it. */
export type Prices = Readonly<Record<string, Rates>>;

/** Some prices change with the date or the time of day. */
const RATES_LIFETIME_MS = 60_000;
const MAX_REMEMBERED_MODELS = 1000;
const DATE_SUFFIX = /[-@](\d{4}-\d\d-\d\d|\d{8})$/;

let table: PriceTable | undefined;
const remembered = new Map<string, { provider: string; rates: Rates | undefined; expires: number }>();

function listedRates(provider: string, model: string): Rates | undefined {
  const now = Date.now();
  const known = remembered.get(model);
  if (known?.provider === provider && known.expires > now) return known.rates;
  if (remembered.size >= MAX_REMEMBERED_MODELS) remembered.clear();
  table ??= new PriceTable(BELAY_PRICES);
  const rates = table.ratesOf(provider, model, now);
  remembered.set(model, { provider, rates, expires: now + RATES_LIFETIME_MS });
  return rates;
}

/** The user's rates under the model's name, that name without its date, or else the longest prefix. */
export function ownRates(model: string, own: Prices | undefined = runtime.enforcement.prices): Rates | undefined {
  if (!own) return undefined;
  const name = model.toLowerCase();
  const exact = [name, name.replace(DATE_SUFFIX, "")].find((each) => Object.hasOwn(own, each));
  const prefixes = (): string[] =>
    Object.keys(own).filter((key) => key.endsWith("*") && name.startsWith(key.slice(0, -1)));
  const key = exact ?? prefixes().sort((a, b) => b.length - a.length)[0];
  return key === undefined ? undefined : own[key];
}

/** What a call cost in dollars, or undefined where the price or the usage is unknown. `own` defaults to the policy's. */
export function costOf(provider: string, model: string, usage: Usage, own?: Prices): number | undefined {
  if (usage.input === undefined && usage.output === undefined) return undefined;
  const rates = ownRates(model, own) ?? listedRates(provider, model);
  return rates && costAt(rates, usage);
}
