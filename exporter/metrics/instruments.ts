import type { Attributes } from "@opentelemetry/api";

/** A histogram if it has bounds, and otherwise a counter. */
export interface Instrument {
  readonly name: string;
  readonly unit: string;
  readonly description: string;
  readonly bounds?: readonly number[];
}

export type Measure = (value: number) => void;

/** Looks a series up once, so that each measurement costs only arithmetic. */
export type Bind = (instrument: Instrument, attributes: Attributes) => Measure;

const SECONDS = Array.from({ length: 14 }, (_, step) => 0.01 * 2 ** step);
const TOKEN_COUNTS = Array.from({ length: 14 }, (_, step) => 4 ** step);

export const DURATION: Instrument = {
  name: "gen_ai.client.operation.duration",
  unit: "s",
  description: "How long an operation took",
  bounds: SECONDS,
};
export const FIRST_CHUNK: Instrument = {
  name: "gen_ai.client.operation.time_to_first_chunk",
  unit: "s",
  description: "How long a stream took to begin",
  bounds: SECONDS,
};
export const TOKENS: Instrument = {
  name: "gen_ai.client.token.usage",
  unit: "{token}",
  description: "Tokens in and out of a model call",
  bounds: TOKEN_COUNTS,
};
export const COST: Instrument = { name: "belay.cost", unit: "USD", description: "What priced model calls cost" };
export const DECISIONS: Instrument = {
  name: "belay.guard.decisions",
  unit: "{decision}",
  description: "What the guards said and enforced",
};
export const DROPPED: Instrument = {
  name: "belay.spans.dropped",
  unit: "{span}",
  description: "Spans that never reached a destination",
};
