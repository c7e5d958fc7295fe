import { z } from "zod";
import { choice, section } from "../../../policy/section.ts";
import { storageKeys, withStorageNamed } from "../ledger/schema.ts";

export const stateSections = {
  state_flush: withStorageNamed(
    section({
      ...storageKeys,
      flush_on: z
        .array(choice(["record", "cancel", "disconnect", "error"]))
        .optional()
        .describe("When to save. Default: at each."),
      flush_on_complete: z.boolean().optional().describe("Saves when the work returns. Default: `true`."),
    }),
  )
    .optional()
    .describe("The state that `withState` saves."),
  memory: withStorageNamed(section(storageKeys)).optional().describe("The conversations that `memory` keeps."),
};
