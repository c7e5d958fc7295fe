import { z } from "zod";
import { STOP_KINDS } from "../../core/pipeline/stops.ts";

export const Stop = z.object({
  id: z.string(),
  kind: z.enum(STOP_KINDS),
  subject: z.string().describe("The id of the user, session or tenant, or the agent's name"),
  tenant: z.string().nullable().describe("Null where it holds in every tenant"),
  reason: z.string().nullable(),
  stopped_by: z.string(),
  created_ms: z.number(),
});
export type Stop = z.infer<typeof Stop>;

export const AddedStop = Stop.extend({
  has_runs: z.boolean().describe("False where no stored run has this id or name, which may then be misspelt"),
});
export type AddedStop = z.infer<typeof AddedStop>;
