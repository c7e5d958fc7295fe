/** What a caller and the decision endpoint say to each other. */
import { z } from "zod";
import { parseExact } from "../../core/exact-json.ts";
import { isJsonText } from "../../core/json-text.ts";
import type { Action } from "../../core/pipeline/verdict.ts";
import { plainText, Refusal } from "../http.ts";

const MAX_NAME_CHARS = 500;
const MAX_WAIT_SECONDS = 86_400;

export function parseBody(text: string): unknown {
  try {
    return parseExact(text);
  } catch (error) {
    // A syntax error's message quotes the text, which may hold a secret.
    const cause = error instanceof RangeError ? `cannot be read: ${error.message}` : "is not valid JSON";
    throw new Refusal(400, "invalid_json", `The body ${cause}.`);
  }
}

/** Other languages write a missing value as null or as empty text. */
function optional<Value>(schema: z.ZodType<Value>) {
  return schema.nullish().transform((value) => (value === null || value === "" ? undefined : value));
}

const name = plainText.max(MAX_NAME_CHARS);
const idText = z.union([name, z.number().transform(String), z.bigint().transform(String)], "must be text");
const id = optional(idText);

/** An id, or an object with an `id` and any other fields for conditions to read. */
const user = z.preprocess(
  (value) => (value == null || value === "" ? undefined : typeof value === "object" ? value : { id: value }),
  z
    .looseObject({ id: idText.refine(Boolean, "must not be empty") }, "must be an id, or an object with an id")
    .optional(),
);

/** A model's API gives arguments as JSON text, and a caller may pass that on as it is. */
const args = z
  .unknown()
  .optional()
  .transform((value) =>
    typeof value === "string" && /^\s*\{/.test(value) && isJsonText(value) ? parseBody(value) : value,
  );

const call = {
  tool: name.min(1),
  arguments: args,
  call_id: id,
  session_id: id,
  user,
  tenant: id,
  request_id: id,
  agent: optional(name),
  traceparent: optional(z.string()),
};

export const toolCallSchema = z.object({
  ...call,
  user_request: optional(z.string()),
  result_timeout: optional(z.number().positive().max(MAX_WAIT_SECONDS)),
});

export const toolResultSchema = z.object({
  ...call,
  decision_id: optional(name),
  result: z.unknown().optional(),
  error: z.unknown().optional(),
});

export type ToolCallRequest = z.infer<typeof toolCallSchema>;
export type ToolResultRequest = z.infer<typeof toolResultSchema>;

const action = z.enum(["allow", "deny", "modify", "replay", "ask"] satisfies Action[]);

export const Answer = z.object({
  action: action.describe("What the caller must do"),
  verdict: action.describe("What the policy said, which differs in `warn` and `audit` mode"),
  decision_id: z.string(),
  guard: z.string().optional(),
  reason: z.string().optional(),
  message: z.string().optional().describe("With a denial: the refusal to give the model"),
  approval_id: z.string().optional().describe("With a denial: the call is only pending, and this request stays open"),
  arguments: z.unknown().optional(),
  result: z.unknown().optional(),
  matched: z.boolean().optional().describe("For a result: whether this collector was waiting for it"),
});
export type Answer = z.infer<typeof Answer>;
