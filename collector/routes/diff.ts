import { z } from "zod";
import { diffOf } from "../analysis/diff.ts";
import { Profile } from "../analysis/profile.ts";
import { filterOf, noRuns } from "../analysis/selector.ts";
import { selectedRuns } from "../analysis/stored-runs.ts";
import type { Routes } from "../route.ts";
import { label } from "./query.ts";

const diffQuery = z.object({
  baseline: label.unwrap(),
  candidate: label.unwrap(),
  limit: z.coerce.number().int().min(1).max(10_000).default(100),
});

export const diffRoutes: Routes = (route, { traces }) => {
  const summary = "Compare two sets of runs";
  route("GET /api/diff", { access: "viewer", summary, query: diffQuery }, async ({ query }) => {
    const { baseline, candidate, limit } = query;
    const profileOf = async (selector: string): Promise<Profile> => {
      const profile = await Profile.of(selector, selectedRuns(traces, await filterOf(traces, selector), limit));
      if (profile.runs.length === 0) throw noRuns(selector);
      return profile;
    };
    return diffOf(await profileOf(baseline), await profileOf(candidate), limit);
  });
};
