import { z } from "zod";

export const Erased = z.object({
  traces: z.number(),
  approvals: z.number(),
  feedback: z.number(),
  trace_ids: z.array(z.string()),
  sessions: z.array(z.string()).describe("Conversation ids, by which the agents' own stores can be searched"),
});
export type Erased = z.infer<typeof Erased>;
