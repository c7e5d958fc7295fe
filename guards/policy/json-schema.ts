import { z } from "zod";
import { policySchema } from "./schema.ts";

/** The policy file's JSON Schema, for editors. */
export function policyJsonSchema(): object {
  const schema = z.toJSONSchema(policySchema, { io: "input", target: "draft-7", unrepresentable: "any" });
  return { ...schema, title: "Belay policy" };
}
