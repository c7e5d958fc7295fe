import { z } from "zod";
import { quotaUse } from "../decisions/quota-use.ts";
import type { Routes } from "../route.ts";

const answer = z.object({
  quotas: z.array(
    z.object({
      name: z.string(),
      per: z.string(),
      user: z.string().nullable(),
      tenant: z.string().nullable(),
      measure: z.enum(["calls", "sum", "usd", "tokens"]),
      used: z.number(),
      partial: z.boolean().describe("Calls with no price are missing from `used`"),
      max: z.number(),
      resets_ms: z.number(),
    }),
  ),
});

export const quotaRoutes: Routes = (route, { traces, decisions }) => {
  const summary = "Show how much the busiest users and tenants have used of the quotas in the collector's policy";
  route("GET /api/quotas", { access: "viewer", summary, answer }, async () => ({
    quotas: await quotaUse(decisions.policy, traces),
  }));
};
