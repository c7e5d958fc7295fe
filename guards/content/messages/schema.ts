import { z } from "zod";
import { section } from "../../../policy/section.ts";

export const messageValidatorSchema = z.union([
  z.boolean(),
  section({
    enabled: z.boolean().optional().describe("Default: `true`."),
    repair: z.boolean().optional().describe("With `false`, a faulty history is denied."),
    strict_roles: z.boolean().optional().describe("Denies an unknown role. Default: `true`."),
    check_indices: z.boolean().optional().describe("Numbers tool calls from 0. Default: `true`."),
    check_parsed: z.boolean().optional().describe("Drops the `openai` client's `parsed` field. Default: `true`."),
  }),
]);
