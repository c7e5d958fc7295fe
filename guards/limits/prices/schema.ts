import { z } from "zod";
import { section } from "../../../policy/section.ts";

const rate = z.number().nonnegative();

const ratesSchema = section({
  input: rate.describe("Required."),
  // Required, so that a forgotten line cannot make a dollar budget count answers as free.
  output: rate.describe("Required."),
  cache_read: rate.optional().describe("Default: `input`."),
  cache_write: rate.optional().describe("Default: `input`."),
  cache_write_1h: rate.optional().describe("Default: `cache_write`."),
  reasoning: rate.optional().describe("Default: `output`."),
  input_audio: rate.optional().describe("Default: `input`."),
  output_audio: rate.optional().describe("Default: `output`."),
  output_image: rate.optional().describe("Default: `output`."),
});

export const pricesSchema = z.record(z.string(), ratesSchema).transform((prices, context) => {
  const seen = new Set<string>();
  for (const name of Object.keys(prices)) {
    const report = (message: string): void => context.addIssue({ code: "custom", path: [name], message });
    if (name.slice(0, -1).includes("*")) report('a "*" may only end the name of a model.');
    if (seen.has(name.toLowerCase())) report("this model is priced twice.");
    seen.add(name.toLowerCase());
  }
  return Object.fromEntries(Object.entries(prices).map(([name, rates]) => [name.toLowerCase(), rates]));
});
