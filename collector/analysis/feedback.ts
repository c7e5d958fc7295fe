/** How the scores of two sets of runs compare. */
import type { TraceSummary } from "../api-types.ts";
import { isThumbsDown, meanText } from "../feedback/scores.ts";
import type { MeanScore } from "../feedback/types.ts";
import type { Change } from "./changes.ts";

/** By what share of the larger mean a score must move to count as a change. */
const LEAST_CHANGE = 0.05;

const scoresIn = (runs: readonly TraceSummary[]) =>
  runs.flatMap(({ trace_id, feedback = [] }) =>
    feedback.flatMap((given) => (given.score === null ? [] : { ...given, score: given.score, trace_id })),
  );

export function meanScores(runs: readonly TraceSummary[]): MeanScore[] {
  const sums = new Map<string, { count: number; sum: number }>();
  for (const { name, score } of scoresIn(runs)) {
    const { count = 0, sum = 0 } = sums.get(name) ?? {};
    sums.set(name, { count: count + 1, sum: sum + score });
  }
  return [...sums]
    .map(([name, { count, sum }]) => ({ name, count, mean: sum / count }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

export function feedbackChanges(baseline: readonly TraceSummary[], candidate: readonly TraceSummary[]): Change[] {
  const before = new Map(meanScores(baseline).map((mean) => [mean.name, mean]));
  const lowest = new Map(
    scoresIn(candidate)
      .sort((a, b) => b.score - a.score)
      .map((given) => [given.name, given]),
  );
  return meanScores(candidate).flatMap((after): Change[] => {
    const [old, worst] = [before.get(after.name), lowest.get(after.name)];
    const about = { kind: "feedback", subject: after.name, trace_id: worst?.trace_id ?? null, span_id: null } as const;
    if (!old) {
      const description = `The feedback ${after.name} has a thumbs-down, and the baseline has no such feedback.`;
      return worst && isThumbsDown(worst) ? [{ ...about, change: "added", description, status: "review" }] : [];
    }
    const moved = after.mean - old.mean;
    if (moved === 0 || Math.abs(moved) < LEAST_CHANGE * Math.max(Math.abs(old.mean), Math.abs(after.mean))) return [];
    const description = `The mean score of ${after.name} went from ${meanText(old)} to ${meanText(after)}.`;
    return [
      { ...about, change: moved < 0 ? "decreased" : "increased", description, status: moved < 0 ? "review" : "clear" },
    ];
  });
}
