import { z } from "zod";
import { errorMessage } from "../../../core/log.ts";
import type { RedactionOptions } from "../../../core/redaction/index.ts";
import { PERSONAL_DATA, PERSONAL_KINDS } from "../../../core/redaction/personal.ts";
import { rangesOf } from "../../../core/redaction/secrets.ts";
import { type CustomRule, customRules } from "../../../detection/rules/custom.ts";
import { PACK } from "../../../detection/rules/pack.ts";
import { Pattern } from "../../../detection/rules/patterns.ts";
import { SURFACES } from "../../../detection/rules/rule.ts";
import { choice, section } from "../../../policy/section.ts";

const MAX_RULES = 1000;
const ACTIONS = ["deny", "flag", "modify"] as const;

const ruleSchema = section({
  name: z.string().min(1).describe("Shown in findings and refusals."),
  pattern: z.string().optional().describe("A regular expression in RE2 syntax."),
  keywords: z.array(z.string().min(1)).min(1).optional().describe("Literal texts, any of which matches."),
  detect: choice(PERSONAL_KINDS).optional().describe("A kind of personal data."),
  case_sensitive: z.boolean().optional().describe("Default: `false`."),
  on: z.array(choice(SURFACES)).min(1).optional().describe("Where it applies. Default: everywhere."),
  action: choice(ACTIONS).optional().describe("Default: `deny`."),
  replacement: z.string().optional().describe("What `modify` writes. Default: `[REDACTED]`."),
  message: z.string().optional().describe("What a refusal tells the model."),
  category: z.string().optional().describe("For findings. Default: `other`."),
  severity: choice(["low", "medium", "high", "critical"])
    .optional()
    .describe("For findings. Default: `high` for a deny, else `medium`."),
  description: z.string().optional().describe("For people who read the file."),
}).transform((written, context): CustomRule => {
  const { name, description, keywords, detect, replacement, message, on = SURFACES, action = "deny" } = written;
  const { category = "other", severity = action === "deny" ? "high" : "medium" } = written;
  const rule = { name, description, category, severity, on, action, replacement, message };
  if ([written.pattern, keywords, detect].filter((way) => way !== undefined).length !== 1) {
    context.addIssue('give the rule exactly one of "pattern", "keywords" and "detect".');
    return z.NEVER;
  }
  if (detect) return { ...rule, ranges: (text) => rangesOf(PERSONAL_DATA[detect], text) };
  try {
    // In double quotes, YAML reads \b as a backspace, and the rule would never match.
    if (written.pattern?.includes("\b")) throw new Error("it holds a backspace, so put it in single quotes");
    const pattern = new Pattern(written.pattern ?? Pattern.literals(keywords ?? []), written.case_sensitive ?? false);
    return { ...rule, pattern, ranges: (text) => pattern.ranges(text), watch: () => pattern.watch() };
  } catch (error) {
    const problem = `not a usable pattern: ${errorMessage(error)}. Use RE2 syntax, which has no lookaround or backreferences.`;
    context.addIssue({ code: "custom", path: ["pattern"], message: problem });
    return z.NEVER;
  }
});

export const rulesSchema = z
  .array(ruleSchema)
  .max(MAX_RULES, `write ${MAX_RULES} rules at most, and join words under "keywords".`)
  .transform(customRules);

export const rulePackSchema = section({
  name: z.string().min(1),
  version: z.union([z.string(), z.number()]),
  description: z.string().optional(),
  rules: rulesSchema,
});

export const BUILT_IN_NAMES: readonly string[] = [...new Set(PACK.flatMap(({ name, category }) => [name, category]))];

const overridesSchema = section(
  Object.fromEntries(BUILT_IN_NAMES.map((name) => [name, choice([...ACTIONS, "off"]).optional()])),
);

export const builtInRulesSchema = z.union([z.boolean(), overridesSchema]);

export const redactionSchema = section({
  personal_data: z
    .union([z.boolean(), z.array(choice(PERSONAL_KINDS))])
    .optional()
    .describe("The kinds to mask, or `true` for all."),
  fields: z.array(z.string()).optional().describe("More names of fields whose values are masked."),
}).transform(({ personal_data: wanted = false, fields = [] }): RedactionOptions => {
  const kinds = PERSONAL_KINDS.filter((kind) => (typeof wanted === "boolean" ? wanted : wanted.includes(kind)));
  return {
    detectors: kinds.map((kind) => PERSONAL_DATA[kind]),
    fields: new Set(fields.map((name) => name.toLowerCase())),
  };
});
