/** What changed between two sets of one agent's runs. */

import type { DiffChange, DiffFigures, DiffStatus, TraceSummary } from "../api-types.ts";
import { feedbackChanges, meanScores } from "./feedback.ts";
import type { Example, Occurrences, Profile } from "./profile.ts";

export type Change = Omit<DiffChange, "agent">;

/** By what factor a mean for one run must move to count as a change. */
const FACTORS = { calls: 1.5, trouble: 1.2, cost: 1.25, latency: 1.5 };
/** Below this, latency is mostly noise. */
const MIN_LATENCY_CHANGE_MS = 1000;

const brief = (value: number): string => String(Number(value.toPrecision(3)));

const perRun = (total: number, runs: number): number => total / (runs || 1);

const SIZES = {
  cost: (run) => run.cost_usd,
  tokens: (run) => run.input_tokens + run.output_tokens,
  latency: (run) => run.end_ms - run.start_ms,
} satisfies Record<string, (run: TraceSummary) => number>;

const placeOf = ({ traceId, spanId }: Example): Pick<Change, "trace_id" | "span_id"> => ({
  trace_id: traceId,
  span_id: spanId,
});

export function figuresOf(runs: readonly TraceSummary[]): DiffFigures {
  const sum = (read: (run: TraceSummary) => number): number => runs.reduce((total, run) => total + read(run), 0);
  const durations = runs.map(SIZES.latency).sort((a, b) => a - b);
  const percentile = (share: number): number => durations[Math.ceil(share * durations.length) - 1] ?? 0;
  return {
    runs: runs.length,
    spans: sum((run) => run.spans),
    errors: sum((run) => run.errors),
    vetoes: sum((run) => run.vetoes),
    unpriced: sum((run) => run.unpriced),
    cost_usd: perRun(sum(SIZES.cost), runs.length),
    tokens: perRun(sum(SIZES.tokens), runs.length),
    p50_ms: percentile(0.5),
    p95_ms: percentile(0.95),
    feedback: meanScores(runs),
  };
}

function movement(before: number, after: number, factor: number): DiffChange["change"] | undefined {
  if (before === after) return undefined;
  if (before === 0 || after === 0) return before === 0 ? "added" : "removed";
  if (after >= before * factor) return "increased";
  return before >= after * factor ? "decreased" : undefined;
}

type Movement = Pick<DiffChange, "change" | "subject" | "trace_id" | "span_id"> & { readonly rates: string };

function movements(before: Occurrences, after: Occurrences, runs: [number, number], factor: number): Movement[] {
  return [...new Set([...before.keys(), ...after.keys()])].sort().flatMap((subject) => {
    const [old, current] = [before.get(subject), after.get(subject)];
    const [oldRate, rate] = [perRun(old?.count ?? 0, runs[0]), perRun(current?.count ?? 0, runs[1])];
    const change = movement(oldRate, rate, factor);
    const example = placeOf((current ?? old) as Example);
    return change ? { change, subject, ...example, rates: `${brief(oldRate)} to ${brief(rate)} a run` } : [];
  });
}

const isWorse = (change: DiffChange["change"]): boolean => change === "added" || change === "increased";

function countChanges(baseline: Profile, candidate: Profile): Change[] {
  const compare = (
    kind: DiffChange["kind"],
    list: "tools" | "models" | "findings" | "vetoes" | "errors",
    what: string,
    statusOf: (moved: Movement) => DiffStatus,
  ): Change[] => {
    const factor = list === "tools" || list === "models" ? FACTORS.calls : FACTORS.trouble;
    return movements(baseline[list], candidate[list], [baseline.runs.length, candidate.runs.length], factor).map(
      (moved) => {
        const { rates, ...change } = moved;
        return {
          kind,
          ...change,
          description: `${what} ${moved.subject} went from ${rates}.`,
          status: statusOf(moved),
        };
      },
    );
  };
  const ifWorse = ({ change }: Movement): DiffStatus => (isWorse(change) ? "review" : "clear");
  const bySeverity = (moved: Movement): DiffStatus => {
    const severity = candidate.severities.get(moved.subject);
    return isWorse(moved.change) && (severity === "high" || severity === "critical") ? "high_risk" : ifWorse(moved);
  };
  return [
    ...compare("finding", "findings", "Findings of", bySeverity),
    ...compare("tool", "tools", "Calls of", () => "review"),
    ...compare("model", "models", "Calls of", () => "review"),
    ...compare("veto", "vetoes", "Vetoes of", ifWorse),
    ...compare("error", "errors", "Failures of", ifWorse),
  ];
}

function argumentChanges(baseline: Profile, candidate: Profile): Change[] {
  return [...candidate.shapes].flatMap(([tool, shapes]) => {
    const known = baseline.shapes.get(tool);
    return (known ? movements(known, shapes, [1, 1], Infinity) : []).map(({ change, subject, trace_id, span_id }) => {
      const description = `${tool} is ${change === "added" ? "now" : "no longer"} given ${subject}.`;
      return { kind: "arguments", change, subject: tool, description, status: "review", trace_id, span_id } as const;
    });
  });
}

/** Two tools in an order that the baseline only ever had the other way round. Calls that overlap have no order. */
function orderChanges(baseline: Profile, candidate: Profile): Change[] {
  const known = baseline.orderings();
  return [...candidate.orderings()].flatMap(([pair, example]) => {
    const [first, second] = JSON.parse(pair) as [string, string];
    if (known.has(pair) || !known.has(JSON.stringify([second, first]))) return [];
    const description = `${first} now comes before ${second}, and used to come after it.`;
    return {
      kind: "order",
      change: "changed",
      subject: first,
      description,
      status: "review",
      ...placeOf(example),
    } as const;
  });
}

function figureChanges(baseline: Profile, candidate: Profile): Change[] {
  const [before, after] = [figuresOf(baseline.runs), figuresOf(candidate.runs)];
  function changed(
    kind: "cost" | "latency",
    subject: keyof typeof SIZES,
    from: number,
    to: number,
    description: string,
  ): Change[] {
    if (!movement(from, to, FACTORS[kind])) return [];
    const [change, status] = to > from ? (["increased", "review"] as const) : (["decreased", "clear"] as const);
    const size = SIZES[subject];
    const largest = (to > from ? candidate : baseline).runs.reduce((most, run) =>
      size(run) > size(most) ? run : most,
    );
    return [{ kind, change, subject, description, status, trace_id: largest.trace_id, span_id: null }];
  }
  const dollars = ({ cost_usd, unpriced }: DiffFigures): string => `${unpriced ? "at least " : ""}$${brief(cost_usd)}`;
  const cost = `A run's mean cost went from ${dollars(before)} to ${dollars(after)}.`;
  // A cost with calls missing from it is a floor: it can show a rise, and never a saving.
  const showsCost = after.cost_usd > before.cost_usd ? before.cost_usd > 0 || !before.unpriced : !after.unpriced;
  const costs = showsCost ? changed("cost", "cost", before.cost_usd, after.cost_usd, cost) : [];

  const bothUnpriced = before.unpriced > 0 && after.unpriced > 0;
  const [oldTokens, tokens] = bothUnpriced
    ? [perRun(baseline.unpricedTokens, before.runs), perRun(candidate.unpricedTokens, after.runs)]
    : [before.tokens, after.tokens];
  const usage = `A run's ${bothUnpriced ? "tokens with no price" : "tokens"} went from ${brief(oldTokens)} to ${brief(tokens)}.`;
  const needsTokens = before.unpriced + after.unpriced > 0 && costs[0]?.change !== "increased";

  const latency = `A run's median time went from ${brief(before.p50_ms / 1000)} s to ${brief(after.p50_ms / 1000)} s.`;
  const isFelt = Math.abs(after.p50_ms - before.p50_ms) >= MIN_LATENCY_CHANGE_MS;
  return [
    ...costs,
    ...(needsTokens ? changed("cost", "tokens", oldTokens, tokens, usage) : []),
    ...(isFelt ? changed("latency", "latency", before.p50_ms, after.p50_ms, latency) : []),
  ];
}

/** Against a baseline with no runs, only what was counted can be listed. */
export function changesOf(baseline: Profile, candidate: Profile): Change[] {
  const counted = countChanges(baseline, candidate);
  if (baseline.runs.length === 0 || candidate.runs.length === 0) return counted;
  return [
    ...counted,
    ...argumentChanges(baseline, candidate),
    ...orderChanges(baseline, candidate),
    ...figureChanges(baseline, candidate),
    ...feedbackChanges(baseline.runs, candidate.runs),
  ];
}
