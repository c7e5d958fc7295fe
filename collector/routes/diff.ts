import { z } from "zod";
import { knownSelectors, selectorMeant } from "../analysis/choices.ts";
import { DIFF_RUNS, diffOf } from "../analysis/diff.ts";
import type { Side } from "../analysis/profile.ts";
import { filterOf, noRuns } from "../analysis/selector.ts";
import { readSide } from "../analysis/stored-runs.ts";
import { Diff } from "../api-types.ts";
import type { Routes } from "../route.ts";
import { label } from "./query.ts";

const diffQuery = z.object({
  baseline: label.unwrap(),
  candidate: label.unwrap(),
  agent: label,
  limit: z.coerce.number().int().min(1).max(DIFF_RUNS).default(DIFF_RUNS),
});
const choices = z.object({ selectors: z.array(z.string()) });

export const diffRoutes: Routes = (route, { traces }) => {
  const summary = "Compare two sets of runs";
  route("GET /api/diff", { access: "viewer", summary, answer: Diff, query: diffQuery }, async ({ query }) => {
    const { baseline, candidate, agent, limit } = query;
    const read = async (selector: string): Promise<Side> =>
      readSide(traces, selector, { agent, ...(await filterOf(traces, selector)) }, limit);
    async function sideOf(typed: string): Promise<Side> {
      const side = await read(typed);
      if (side.agents.size > 0) return side;
      const meant = await read(selectorMeant(typed, await knownSelectors(traces)));
      if (meant.agents.size === 0) throw noRuns(agent ? `${typed},agent=${agent}` : typed);
      return meant;
    }
    return diffOf(await sideOf(baseline), await sideOf(candidate));
  });

  route(
    "GET /api/diff/choices",
    { access: "viewer", summary: "List versions, agents and sessions that a diff can compare", answer: choices },
    async () => ({ selectors: await knownSelectors(traces) }),
  );
};
