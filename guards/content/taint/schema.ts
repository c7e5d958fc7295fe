import { z } from "zod";
import { choice, section } from "../../../policy/section.ts";

const names = z.preprocess((value) => (typeof value === "string" ? [value] : value), z.array(z.string().min(1)));
const trust = choice(["trusted", "untrusted"]);

/** The keys under a tool's name. */
export const taintToolKeys = {
  returns: trust.optional().describe("Whether a stranger can write part of its results."),
  trusted_fields: names.optional().describe("Fields of an untrusted result that only the service fills in."),
  sink: names
    .optional()
    .describe("Arguments that may not come from untrusted content. `[]` also exempts the tool from `taint.infer`."),
};

export const taintSchema = section({
  action: choice(["deny", "ask"]).optional().describe("What becomes of a tainted call. Default: deny."),
  infer: z.boolean().optional().describe("Stops calls that obey an injected passage, with no labels. Default: `true`."),
  graded: z
    .boolean()
    .optional()
    .describe("Lets a sink take a record's own fields, links, names and stated facts. Default: `true`."),
  strict: z.boolean().optional().describe("Also stops every irreversible call after taint."),
  open_world: trust.optional().describe("MCP tools that declare an open world. Default: untrusted."),
});
