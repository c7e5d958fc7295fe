import type { AgentDiff, Diff, DiffChange, DiffStatus, ToolCounts } from "../api-types.ts";
import { type Change, changesOf, figuresOf } from "./changes.ts";
import { Profile, type Side } from "./profile.ts";

/** From the mildest to the gravest. */
export const STATUSES: readonly DiffStatus[] = ["clear", "review", "high_risk"];
export const STATUS_WORDS: Record<DiffStatus, string> = {
  clear: "Nothing changed that needs a review.",
  review: "The candidate behaves differently, and needs a review.",
  high_risk: "The candidate has new or more frequent findings of high or critical severity.",
};

/** As many runs a side as are read unless the caller says otherwise. */
export const DIFF_RUNS = 10_000;

type Pair = readonly [agent: string, baseline: Profile, candidate: Profile];

/** Each agent is compared with itself, or a change in who ran most would pass for a change in what they did. */
function pairsOf({ agents: before }: Side, { agents: after }: Side): Pair[] {
  const only = before.size === 1 && after.size === 1 ? [...before.values()][0] : undefined;
  return [...after.keys()]
    .sort()
    .map((agent) => [agent, only ?? before.get(agent) ?? new Profile(), after.get(agent) as Profile]);
}

function toolCounts(baseline: readonly Profile[], candidate: readonly Profile[]): ToolCounts[] {
  const calls = (profiles: readonly Profile[], name: string): number =>
    profiles.reduce((sum, { tools }) => sum + (tools.get(name)?.count ?? 0), 0);
  const names = new Set([...baseline, ...candidate].flatMap(({ tools }) => [...tools.keys()]));
  return [...names]
    .sort()
    .map((name) => ({ name, baseline: calls(baseline, name), candidate: calls(candidate, name) }));
}

function changesIn([agent, baseline, candidate]: Pair): Change[] {
  const changes = changesOf(baseline, candidate);
  if (baseline.runs.length > 0) return changes;
  const description = "It has no runs in the baseline.";
  const example = { trace_id: candidate.runs[0]?.trace_id ?? null, span_id: null };
  return [{ kind: "agent", change: "added", subject: agent, description, status: "review", ...example }, ...changes];
}

const runsOf = ({ agents }: Side) => [...agents.values()].flatMap(({ runs }) => runs);

function warningsOf(side: Side, name: string, compared: readonly Profile[]): string[] {
  const leftOut = [...side.agents].filter(([, profile]) => !compared.includes(profile)).map(([agent]) => agent);
  const uncaptured = new Set(
    compared.flatMap(({ tools, shapes }) => [...tools.keys()].filter((tool) => !shapes.has(tool))),
  );
  const runs = runsOf(side);
  return [
    runs.length === 0 && `The ${name} has no runs.`,
    side.isPartial && `Only the newest ${runs.length} runs of the ${name} were read.`,
    leftOut.length > 0 && `Only the ${name} has runs of ${leftOut.join(", ")}, so those were not compared.`,
    uncaptured.size > 0 && `The ${name} has no captured arguments for ${[...uncaptured].join(", ")}.`,
    runs.some(({ unpriced }) => unpriced > 0) && `The ${name}'s cost leaves out calls to models with no price.`,
  ].filter((warning) => warning !== false);
}

function verdictOf(gravest: DiffStatus, sides: Side[], warnings: string[]): Pick<Diff, "status" | "summary"> {
  if (gravest !== "clear") return { status: gravest, summary: STATUS_WORDS[gravest] };
  if (sides.some(({ agents }) => agents.size === 0))
    return { status: "review", summary: "There is nothing to compare." };
  if (sides.some(({ isPartial }) => isPartial)) {
    const summary = "Some runs were not read, so a change may be among them. Raise the limit, or name fewer runs.";
    return { status: "review", summary };
  }
  const summary = warnings.length > 0 ? "What could be compared needs no review." : STATUS_WORDS.clear;
  return { status: "clear", summary };
}

/** Compares two sets of runs. One that is empty, or was not read to its end, is never `clear`. */
export function diffOf(baseline: Side, candidate: Side): Diff {
  const pairs = pairsOf(baseline, candidate);
  const namesAgents = baseline.agents.size > 1 || candidate.agents.size > 1;
  const changes = pairs
    .flatMap((pair) =>
      changesIn(pair).map(
        (change): DiffChange => ({
          ...change,
          agent: pair[0],
          description: namesAgents ? `${pair[0]}: ${change.description}` : change.description,
        }),
      ),
    )
    .sort((a, b) => STATUSES.indexOf(b.status) - STATUSES.indexOf(a.status));
  const [before, after] = [pairs.map((pair) => pair[1]), pairs.map((pair) => pair[2])];
  const warnings = [...warningsOf(baseline, "baseline", before), ...warningsOf(candidate, "candidate", after)];
  const sideOf = (side: Side) => ({ selector: side.selector, partial: side.isPartial, ...figuresOf(runsOf(side)) });
  const agentOf = ([agent, old, current]: Pair): AgentDiff => ({
    agent,
    baseline: figuresOf(old.runs),
    candidate: figuresOf(current.runs),
    tools: toolCounts([old], [current]),
  });
  return {
    ...verdictOf(changes[0]?.status ?? "clear", [baseline, candidate], warnings),
    baseline: sideOf(baseline),
    candidate: sideOf(candidate),
    tools: toolCounts([...baseline.agents.values()], after),
    agents: pairs.map(agentOf),
    changes,
    warnings,
  };
}
