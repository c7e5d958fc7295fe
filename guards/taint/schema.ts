import { z } from "zod";
import { choice, section } from "../policy/section.ts";

const names = z.preprocess((value) => (typeof value === "string" ? [value] : value), z.array(z.string().min(1)));
const trust = choice(["trusted", "untrusted"]);

/** The keys under a tool's name. */
export const taintToolKeys = {
  returns: trust.optional(),
  trusted_fields: names.optional(),
  sink: names.optional(),
};

export const taintSchema = section({
  action: choice(["deny", "ask"]).optional(),
  strict: z.boolean().optional(),
  open_world: trust.optional(),
});
