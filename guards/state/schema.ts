import { z } from "zod";
import { storageKeys, withStorageNamed } from "../ledger/schema.ts";
import { choice, section } from "../policy/section.ts";

export const stateSections = {
  state_flush: withStorageNamed(
    section({
      ...storageKeys,
      flush_on: z.array(choice(["record", "cancel", "disconnect", "error"])).optional(),
      flush_on_complete: z.boolean().optional(),
    }),
  ).optional(),
  memory: withStorageNamed(section(storageKeys)).optional(),
};
