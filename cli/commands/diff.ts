import { Command, Option } from "commander";
import type { Diff, DiffFigures, DiffStatus } from "../../collector/api-types.ts";
import { meanRows } from "../../collector/feedback/scores.ts";
import { withCollector } from "../support/collector-client.ts";
import { dollars, duration, printable, printJson, table } from "../support/format.ts";
import { examples, wholeNumber } from "../support/options.ts";
import { DEFAULT_RUN_LIMIT, findRuns, readRuns, SELECTOR_HELP } from "../support/stored-runs.ts";

interface Options {
  baseline?: string;
  candidate?: string;
  failOn?: Exclude<DiffStatus, "clear">;
  limit: number;
  json?: boolean;
}

const perRun = (total: number, { runs }: DiffFigures): number => Number((total / (runs || 1)).toPrecision(3));

const FIGURES: Record<string, (side: DiffFigures) => unknown> = {
  Runs: (side) => side.runs,
  "Errors a run": (side) => perRun(side.errors, side),
  "Vetoes a run": (side) => perRun(side.vetoes, side),
  "Tokens a run": (side) => Math.round(side.tokens),
  "Cost a run": ({ cost_usd, unpriced }) => {
    if (unpriced === 0) return dollars(cost_usd);
    return cost_usd > 0 ? `at least ${dollars(cost_usd)}` : "unknown";
  },
  "Median time": (side) => duration(side.p50_ms),
  "95th percentile": (side) => duration(side.p95_ms),
};

function print({ baseline, candidate, agents, changes, warnings, status, summary }: Diff): void {
  for (const { agent, baseline: before, candidate: after, tools } of agents) {
    const figures = Object.entries(FIGURES).map(([name, read]) => [name, read(before), read(after)]);
    const calls = tools.map((tool) => [
      `Calls of ${tool.name} a run`,
      perRun(tool.baseline, before),
      perRun(tool.candidate, after),
    ]);
    const scores = meanRows(before.feedback, after.feedback).map(({ name, means }) => [
      `Mean score of ${name}`,
      ...means.map((mean) => mean ?? "none"),
    ]);
    console.log(`${table([[agent, baseline.selector, candidate.selector], ...figures, ...scores, ...calls])}\n`);
  }
  const rows = changes.map((change) => [
    change.status,
    change.kind,
    change.description,
    change.trace_id?.slice(0, 12) ?? "",
  ]);
  if (rows.length > 0) console.log(`${table([["STATUS", "KIND", "CHANGE", "TRACE"], ...rows])}\n`);
  for (const warning of warnings) console.log(`Note: ${printable(warning)}`);
  console.log(`${status}: ${summary}`);
}

async function diff(first: string | undefined, second: string | undefined, options: Options): Promise<void> {
  const { baseline = first, candidate = options.baseline === undefined ? second : first, failOn, limit } = options;
  if (baseline === undefined || candidate === undefined) throw new Error("name a baseline and a candidate.");
  const { diffOf, STATUSES } = await import("../../collector/analysis/diff.ts");
  const { profilesOf } = await import("../../collector/analysis/profile.ts");
  const result = await withCollector(async (client) => {
    const sideOf = async (selector: string) => ({
      selector,
      agents: await profilesOf(readRuns(client, selector, limit)),
      isPartial: (await findRuns(client, { select: selector }, limit + 1)).length > limit,
    });
    return diffOf(await sideOf(baseline), await sideOf(candidate));
  });
  if (options.json) printJson(result);
  else print(result);
  if (failOn && STATUSES.indexOf(result.status) >= STATUSES.indexOf(failOn)) process.exitCode = 1;
}

export function diffCommand(): Command {
  const failOn = new Option("--fail-on <status>", "exit 1 at this status or a graver one");
  return new Command("diff")
    .description("Compare what two sessions, or two sets of runs, did")
    .argument("[baseline]")
    .argument("[candidate]")
    .option("--baseline <runs>", "the baseline, in place of the first argument")
    .option("--candidate <runs>", "the candidate, in place of the second")
    .addOption(failOn.choices(["high_risk", "review"]).default("high_risk"))
    .option("--limit <count>", "how many of each side's newest runs to read", wholeNumber, DEFAULT_RUN_LIMIT)
    .option("--json", "print JSON")
    .addHelpText("after", SELECTOR_HELP)
    .addHelpText(
      "after",
      examples("belay diff version=1.4.0 version=1.5.0 --fail-on review", "belay diff since=14d,until=7d since=7d"),
    )
    .action(diff);
}
