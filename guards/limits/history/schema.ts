import { z } from "zod";
import { choice, section } from "../../../policy/section.ts";

export const historyGuardSchema = section({
  max_tokens: z.int().positive().nullish().describe("The most tokens in one request, by estimate."),
  max_messages: z.int().positive().nullish().describe("The most messages in one request."),
  warn_at: z.number().positive().max(1).optional().describe("The share of `max_tokens` that is flagged. Default: 0.9."),
  detect_duplicates: z.boolean().optional().describe("Denies a message that was added twice. Default: `true`."),
  on_limit: choice(["deny", "trim"]).optional().describe("`trim` leaves out the oldest turns. Default: `deny`."),
  on_drop: choice(["flag", "deny", "off"])
    .optional()
    .describe("For messages lost since the last request. Default: `flag`."),
});
