import { z } from "zod";
import { MODES } from "../core/settings.ts";
import type { RuleSet } from "../detection/rules/rule.ts";
import { choice, section } from "../policy/section.ts";
import { detectorSchema } from "./content/detector/schema.ts";
import { messageValidatorSchema } from "./content/messages/schema.ts";
import { reviewSchema } from "./content/review/schema.ts";
import { builtInRulesSchema, redactionSchema, rulesSchema } from "./content/rules/schema.ts";
import { taintSchema, taintToolKeys } from "./content/taint/schema.ts";
import { ledgeredKeys, ledgerSections } from "./effects/ledger/schema.ts";
import { protectSchema } from "./effects/protect/schema.ts";
import { receiptSchema } from "./effects/receipts/schema.ts";
import { stateSections } from "./effects/state/schema.ts";
import { historyGuardSchema } from "./limits/history/schema.ts";
import { pricesSchema } from "./limits/prices/schema.ts";
import { quotasSchema } from "./limits/quotas/schema.ts";
import { limitKeys, limitSections } from "./limits/runner/schema.ts";
import { condition } from "./tools/conditions/schema.ts";
import { registrySchema } from "./tools/registry/schema.ts";

const toolSchema = section({
  effect: choice(["read", "idempotent", "irreversible"])
    .optional()
    .describe("Only a `read` or `idempotent` tool is ever tried again."),
  deny_if: condition.optional().describe("A condition that refuses the call."),
  message: z.string().trim().min(1).optional().describe("What a refused call is told, in place of the reason."),
  ...taintToolKeys,
  ...limitKeys,
  ...ledgeredKeys,
  protect: protectSchema.optional().describe("Reuses a recent result of the same call in the session."),
  skip_rules: z.array(z.string()).optional().describe("Content rules or categories that do not apply to this tool."),
});

const header = z
  .string()
  .regex(/^[\w!#$%&'*+.^`|~-]+$/, "must be the name of a header, such as x-user-id")
  .toLowerCase()
  .optional();

export const policySchema = section({
  mode: choice(MODES).optional().describe("Whether verdicts are enforced. Default: `block`."),
  identity: section({
    session: header.describe("Has the conversation's id."),
    user: header.describe("Has the user's id."),
    tenant: header.describe("Has the tenant's id."),
  })
    .optional()
    .describe("The request headers, set by your own proxy, that say who is asking."),
  registry: registrySchema.optional().describe("Which tools may be called."),
  ...limitSections,
  quotas: quotasSchema.optional().describe("What a user, a tenant, a session or everyone may use in a window of time."),
  ...ledgerSections,
  ...stateSections,
  audit_receipt: receiptSchema.optional().describe("Signed records of calls."),
  rules: rulesSchema.optional().describe("Content rules, added to the built-in ones."),
  rule_packs: z.array(z.string()).optional().describe("Files of content rules."),
  builtin_rules: builtInRulesSchema.optional().describe("`false`, or another action for a built-in rule or category."),
  redaction: redactionSchema.optional().describe("What is masked in telemetry besides secrets."),
  detector: detectorSchema.optional().describe("The in-process detector of injected instructions."),
  review: reviewSchema.optional().describe("Models that judge tool results, asked in order."),
  taint: taintSchema.optional().describe("The data-flow guard."),
  message_validator: messageValidatorSchema.optional().describe("Repairs a history that the provider would refuse."),
  history_guard: historyGuardSchema.optional().describe("Limits the history of a request."),
  prices: pricesSchema.optional().describe("Dollars a million tokens by model. They outrank the built-in table."),
  guards: z.array(z.string()).optional().describe("Modules that export a guard, as `path` or `path#export`."),
  // A name with nothing under it still counts towards `registry.auto`.
  tools: z
    .record(
      z.string(),
      z.preprocess((rules) => rules ?? {}, toolSchema),
    )
    .optional()
    .describe("Settings by tool name."),
});

export type ToolRules = z.output<typeof toolSchema>;
/** A policy file as it was read, with the rule packs that it names in place of their paths. */
export type PolicyRules = Omit<z.output<typeof policySchema>, "rule_packs"> & { rule_packs?: RuleSet[] };
