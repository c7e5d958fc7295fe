import { ConfigurationError } from "../../core/errors.ts";
import { toSeconds } from "../../guards/effects/ledger/seconds.ts";
import type { TraceReader } from "../store/trace-store.ts";
import type { Occasion } from "./notice.ts";

const MINUTE_MS = 60_000;
const MAX_WINDOW_MS = 31 * 86_400_000;
const FIGURES = { errors: "errors", vetoes: "vetoes", spend: "cost_usd" } as const;

export interface Threshold {
  readonly measure: keyof typeof FIGURES;
  readonly limit: number;
  /** As it was written. */
  readonly window: string;
  readonly windowMs: number;
}

/** Reads `errors=10/5m`, `vetoes=20/1h` or `spend=50/1d`. */
export function parseThreshold(written: string): Threshold {
  const [, name = "", amount, window = ""] =
    written.trim().match(/^(errors|vetoes|spend)=\$?(\d+(?:\.\d+)?)\/(\d+[smhd])$/i) ?? [];
  const [limit, windowMs] = [Number(amount), Number(toSeconds(window)) * 1000];
  // "1M" could be a minute or a month.
  if (limit > 0 && windowMs >= MINUTE_MS && windowMs <= MAX_WINDOW_MS && !window.endsWith("M"))
    return { measure: name.toLowerCase() as Threshold["measure"], limit, window, windowMs };
  const form = "errors=10/5m, vetoes=20/1h or spend=50/1d, with a window from 1m to 31d";
  throw new ConfigurationError(`--alert "${written}" is not a threshold. Write it as ${form}.`);
}

/** Answers if the runs that began in the window that ends now have reached the threshold. */
export async function reached(traces: TraceReader, threshold: Threshold): Promise<Occasion | undefined> {
  const { measure, limit, window, windowMs } = threshold;
  const now = Date.now();
  const { totals, from_ms, to_ms } = await traces.getOverview({ from: now - windowMs, to: now });
  const value = totals[FIGURES[measure]];
  if (value < limit) return undefined;
  const [amount, most] =
    measure === "spend" ? [`$${value.toFixed(2)} spent`, `$${limit}`] : [`${value} ${measure}`, limit];
  const headline = `${amount} in the last ${window}. The threshold is ${most}.`;
  const path = measure === "spend" ? "/" : `/traces?has=${measure}`;
  return {
    notice: { type: "threshold", headline, facts: { measure, value, limit, from_ms, to_ms: now }, path },
    key: ["threshold", measure, limit, windowMs],
    // By then, the last bucket that was counted has left the window.
    quietUntilMs: to_ms + windowMs,
  };
}
