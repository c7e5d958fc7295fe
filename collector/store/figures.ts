import type { Totals } from "../api-types.ts";

export const FIGURE_NAMES = [
  "runs",
  "spans",
  "input_tokens",
  "output_tokens",
  "nano_usd",
  "unpriced",
  "errors",
  "vetoes",
  "findings",
  "micros",
  "events",
] as const;

/** What is added up. All are whole numbers, so that sums are the same in any order and can be taken back. */
export type Figures = Record<(typeof FIGURE_NAMES)[number], number>;
export type Sign = 1 | -1;

export const NANOS_PER_USD = 1e9;

export function noFigures(): Figures {
  return {
    runs: 0,
    spans: 0,
    input_tokens: 0,
    output_tokens: 0,
    nano_usd: 0,
    unpriced: 0,
    errors: 0,
    vetoes: 0,
    findings: 0,
    micros: 0,
    events: 0,
  };
}

/** Spelt out, because it runs several times a span and a loop over names is ten times slower. */
export function addFigures(sum: Figures, part: Figures, sign: Sign = 1): Figures {
  sum.runs += sign * part.runs;
  sum.spans += sign * part.spans;
  sum.input_tokens += sign * part.input_tokens;
  sum.output_tokens += sign * part.output_tokens;
  sum.nano_usd += sign * part.nano_usd;
  sum.unpriced += sign * part.unpriced;
  sum.errors += sign * part.errors;
  sum.vetoes += sign * part.vetoes;
  sum.findings += sign * part.findings;
  sum.micros += sign * part.micros;
  sum.events += sign * part.events;
  return sum;
}

export function totalsOf(figures: Figures): Totals {
  const { spans, input_tokens, output_tokens, nano_usd, unpriced, errors, vetoes, findings } = figures;
  return { spans, input_tokens, output_tokens, cost_usd: nano_usd / NANOS_PER_USD, unpriced, errors, vetoes, findings };
}

export function entryOf<Key, Value>(map: Map<Key, Value>, key: Key, create: () => NoInfer<Value>): Value {
  let value = map.get(key);
  if (value === undefined) {
    value = create();
    map.set(key, value);
  }
  return value;
}
