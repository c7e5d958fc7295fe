import { z } from "zod";
import { section } from "../../../policy/section.ts";

export const registrySchema = section({
  allowed: z.array(z.string()).optional().describe("No other tool runs."),
  denied: z.array(z.string()).optional().describe("These never run."),
  auto: z.boolean().optional().describe("With no `allowed`, allows only the names under `tools`."),
});
