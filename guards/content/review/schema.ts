import { z } from "zod";
import { choice, section } from "../../../policy/section.ts";

const score = z.number().min(0).max(1);
const name = z.string().min(1);

const layer = section({
  type: choice(["ollama", "openai", "laya", "onnx"]).describe("The kind of reviewer."),
  model: name.optional().describe("The model's name. For `onnx`, a folder or a name on Hugging Face."),
  url: z
    .url({ protocol: /^https?$/, error: "write an http or https address." })
    .optional()
    .describe("Its address. `ollama` and `laya` default to their usual ports on loopback."),
  api_key_env: name.optional().describe("The variable that holds the reviewer's key."),
  timeout: z.number().positive().max(3600).optional().describe("Seconds that one request may take. Default: 60."),
  min_score: score.optional().describe("Asks only about text that the detector scores at least this."),
  tools: z.array(name).optional().describe("The tools whose results it reviews. Default: all."),
  chunk_chars: z.int().min(500).optional().describe("Characters in one request. Default: 4,000."),
  max_chunks: z.int().min(1).optional().describe("A result that needs more requests is denied. Default: 200."),
  threshold: score.optional().describe("The least score that denies. Default: 0.75 for `laya`, 0.5 for `onnx`."),
  labels: z.array(name).optional().describe("For `onnx`, the labels that mean an injection."),
  dtype: name.optional().describe("For `onnx`, which weights to load. Default: `fp32`."),
}).superRefine(({ type, model, url }, context) => {
  const problem = (key: string, message: string): void => context.addIssue({ code: "custom", path: [key], message });
  if (type !== "laya" && !model) problem("type", `this ${type} reviewer needs a model. Add: model: NAME`);
  if (type === "openai" && !url) problem("type", "this reviewer needs a url, such as http://127.0.0.1:8080/v1");
});

/** One reviewer, or a list of them to ask in order. */
export const reviewSchema = z.preprocess((value) => (Array.isArray(value) ? value : [value]), z.array(layer));
