import { z } from "zod";
import { choice, section } from "../../../policy/section.ts";
import { amountExpression } from "../../tools/conditions/schema.ts";
import { parsePeriod } from "./window.ts";

const PERIOD_HELP = "write a length of a second or more, such as 30s, 15m, 1h, 1d, 1w or 1mo (a month).";

const period = z.union([z.string(), z.number()], PERIOD_HELP).transform((written, context) => {
  const parsed = parsePeriod(written);
  if (!parsed) context.addIssue(PERIOD_HELP);
  return parsed ?? z.NEVER;
});

const name = z.string().trim().min(1);

const quotaSchema = section({
  name: name.describe("Its counts are kept under this name."),
  per: choice(["user", "tenant", "session", "all"]).describe("Whose use is counted together."),
  every: period.describe("The window, such as `15m`, `1h`, `1d`, `1w` or `1mo`."),
  tools: z
    .preprocess((value) => (typeof value === "string" ? [value] : value), z.array(name).min(1))
    .optional()
    .describe("The tools that share the count. Default: all."),
  sum: amountExpression.optional().describe("What a call costs, such as `args.amount`. Default: 1."),
  max: z.number().min(0).optional().describe("The most that tool calls may add up to."),
  max_usd: z.number().min(0).optional().describe("The most dollars of model calls."),
  max_tokens: z.int().min(0).optional().describe("The most tokens of model calls."),
}).superRefine(({ tools, sum, max, max_usd, max_tokens }, context) => {
  const countsModels = (max_usd ?? max_tokens) !== undefined;
  if (countsModels && (tools ?? sum ?? max) !== undefined) {
    context.addIssue('"max_usd" and "max_tokens" count model calls. Put "tools", "sum" and "max" in another quota.');
  } else if (!countsModels && max === undefined) context.addIssue('add "max", "max_usd" or "max_tokens".');
  else if (sum && !tools) context.addIssue('add "tools", to name those that have this amount.');
  else if (!sum && !Number.isInteger(max ?? 0)) context.addIssue('with no "sum", "max" is a whole number of calls.');
});

export const quotasSchema = z.array(quotaSchema).superRefine((quotas, context) => {
  for (const [index, quota] of quotas.entries()) {
    if (quotas.findIndex((other) => other.name === quota.name) === index) continue;
    context.addIssue({ code: "custom", path: [index, "name"], message: "another quota has this name." });
  }
});

export type QuotaRules = z.output<typeof quotaSchema>;
