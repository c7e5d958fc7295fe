import type { Attributes, MeterProvider } from "@opentelemetry/api";
import type { ReadableSpan } from "@opentelemetry/sdk-trace-node";
import * as attr from "../../core/attributes.ts";
import { NAME, VERSION } from "../../core/version.ts";
import { type Bind, COST, DECISIONS, DURATION, FIRST_CHUNK, type Measure, TOKENS } from "./instruments.ts";

const DIMENSIONS = [
  attr.ATTR_OPERATION,
  attr.ATTR_PROVIDER,
  attr.ATTR_REQUEST_MODEL,
  attr.ATTR_RESPONSE_MODEL,
  attr.ATTR_SERVER_ADDRESS,
  attr.ATTR_SERVER_PORT,
  attr.ATTR_TOOL_NAME,
  attr.ATTR_AGENT_NAME,
  attr.ATTR_ERROR_TYPE,
  attr.ATTR_GUARD_ACTION,
  attr.ATTR_GUARD_VERDICT,
  attr.ATTR_GUARD_NAME,
] as const;
const CLIENT_DIMENSIONS = DIMENSIONS.slice(0, DIMENSIONS.indexOf(attr.ATTR_TOOL_NAME));
const DURATION_DIMENSIONS = DIMENSIONS.slice(0, DIMENSIONS.indexOf(attr.ATTR_GUARD_ACTION));
const GUARD_DIMENSIONS = [attr.ATTR_OPERATION, attr.ATTR_TOOL_NAME, ...DIMENSIONS.slice(DURATION_DIMENSIONS.length)];
/** The specification's default limit. A model can invent tool names without end. */
const MAX_SERIES = 2000;

type Series = Record<"duration" | "firstChunk" | "input" | "output" | "cost" | "decision", Measure>;

/** One level a dimension, which spares each call from building and hashing a key. */
interface Branch {
  readonly next: Map<unknown, Branch>;
  series?: Series;
}

function bindSeries(bind: Bind, pick: (names: readonly string[]) => Attributes): Series {
  const client = pick(CLIENT_DIMENSIONS);
  return {
    duration: bind(DURATION, pick(DURATION_DIMENSIONS)),
    firstChunk: bind(FIRST_CHUNK, client),
    input: bind(TOKENS, { ...client, "gen_ai.token.type": "input" }),
    output: bind(TOKENS, { ...client, "gen_ai.token.type": "output" }),
    cost: bind(COST, client),
    decision: bind(DECISIONS, pick(GUARD_DIMENSIONS)),
  };
}

/** Records on an app's own meter provider. */
export function bindTo(provider: MeterProvider): Bind {
  const meter = provider.getMeter(NAME, VERSION);
  return ({ name, bounds, ...described }, attributes) => {
    if (!bounds) {
      const counter = meter.createCounter(name, described);
      return (value) => counter.add(value, attributes);
    }
    const histogram = meter.createHistogram(name, { ...described, advice: { explicitBucketBoundaries: [...bounds] } });
    return (value) => histogram.record(value, attributes);
  };
}

/** Derives the metrics from Belay's spans as they end. */
export class SpanMetrics {
  readonly bind: Bind;
  private readonly root: Branch = { next: new Map() };
  private seriesCount = 0;
  private overflow: Series | undefined;

  constructor(bind: Bind) {
    this.bind = bind;
  }

  record({ attributes, duration }: ReadableSpan): void {
    const series = this.seriesOf(attributes);
    series.duration(duration[0] + duration[1] / 1e9);
    if (attributes[attr.ATTR_GUARD_ACTION] !== undefined) series.decision(1);
    const input = attributes[attr.ATTR_INPUT_TOKENS];
    const output = attributes[attr.ATTR_OUTPUT_TOKENS];
    const firstChunk = attributes[attr.ATTR_TIME_TO_FIRST_CHUNK];
    const cost = attributes[attr.ATTR_COST_USD];
    if (typeof input === "number") series.input(input);
    if (typeof output === "number") series.output(output);
    if (typeof firstChunk === "number") series.firstChunk(firstChunk);
    if (typeof cost === "number") series.cost(cost);
  }

  private seriesOf(attributes: Attributes): Series {
    let branch = this.root;
    for (const name of DIMENSIONS) {
      const value = attributes[name];
      let next = branch.next.get(value);
      if (!next && this.seriesCount >= MAX_SERIES) {
        this.overflow ??= bindSeries(this.bind, () => ({ "otel.metric.overflow": true }));
        return this.overflow;
      }
      if (!next) {
        next = { next: new Map() };
        branch.next.set(value, next);
      }
      branch = next;
    }
    if (!branch.series) {
      this.seriesCount++;
      branch.series = bindSeries(this.bind, (names) =>
        Object.fromEntries(names.filter((name) => name in attributes).map((name) => [name, attributes[name]])),
      );
    }
    return branch.series;
  }
}
