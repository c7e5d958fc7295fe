import { z } from "zod";
import { MODES } from "../../core/settings.ts";
import { condition } from "../conditions/schema.ts";
import { registrySchema } from "../registry/schema.ts";
import { choice, section } from "./section.ts";

const toolSchema = section({
  effect: choice(["read", "idempotent", "irreversible"]).optional(),
  deny_if: condition.optional(),
});

export const policySchema = section({
  mode: choice(MODES).optional(),
  registry: registrySchema.optional(),
  guards: z.array(z.string()).optional(),
  // A name with nothing under it still counts towards `registry.auto`.
  tools: z
    .record(
      z.string(),
      z.preprocess((rules) => rules ?? {}, toolSchema),
    )
    .optional(),
});

export type ToolRules = z.output<typeof toolSchema>;
export type PolicyRules = z.output<typeof policySchema>;
