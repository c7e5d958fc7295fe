import { z } from "zod";
import { diffOf } from "../analysis/diff.ts";
import { Profile } from "../analysis/profile.ts";
import { filterOf, noRuns } from "../analysis/selector.ts";
import { selectedRuns } from "../analysis/stored-runs.ts";
import { queryOf } from "../http.ts";
import type { Routes } from "../services.ts";
import { label } from "./query.ts";

const diffQuery = z.object({
  baseline: label.unwrap(),
  candidate: label.unwrap(),
  limit: z.coerce.number().int().min(1).max(10_000).default(100),
});

export const diffRoutes: Routes = (app, { traces }, { operator }) => {
  app.get("/api/diff", operator, async (c) => {
    const { baseline, candidate, limit } = queryOf(c, diffQuery);
    const profileOf = async (selector: string): Promise<Profile> => {
      const profile = await Profile.of(selector, selectedRuns(traces, await filterOf(traces, selector), limit));
      if (profile.runs.length === 0) throw noRuns(selector);
      return profile;
    };
    return c.json(diffOf(await profileOf(baseline), await profileOf(candidate), limit));
  });
};
