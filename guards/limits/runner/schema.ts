import { z } from "zod";
import { section } from "../../../policy/section.ts";
import { shapeSchema } from "../../tools/bounded/json-schema.ts";
import { boundedSchema } from "../../tools/bounded/schema.ts";
import { condition } from "../../tools/conditions/schema.ts";
import { MAX_TIMER_SECONDS } from "./timers.ts";

const seconds = z.number({ error: "write a number of seconds." }).positive().max(MAX_TIMER_SECONDS);
const count = z.int().min(0);
const answerShape = shapeSchema({ closed: false });

/** The keys of a tool's entry that bound its calls. */
export const limitKeys = {
  bounded: boundedSchema.optional().describe("Bounds on the arguments and the result."),
  approve_if: condition.optional().describe("A condition that holds the call for approval."),
  max_calls: count.optional().describe("The most calls in one session."),
  requires_grant: z.boolean().optional().describe("Runs only with arguments that the app has granted."),
  timeout: seconds.optional().describe("Seconds that one attempt may take."),
  retries: count.max(20).optional().describe("More attempts after an error or a timeout."),
  polling: z.boolean().optional().describe("Leaves the tool out of loop detection."),
};

/** The sections of a policy that bound a run. */
export const limitSections = {
  agents: z
    .record(
      z.string(),
      section({
        allowed_tools: z.array(z.string()).optional().describe("The only tools that it may call."),
        output_schema: answerShape.optional().describe("The shape of its answer."),
      }),
    )
    .optional()
    .describe("What each agent, and any that it hands work to, may call."),
  approval: section({
    wait: z
      .number({ error: "write a number of seconds." })
      .min(0)
      .max(MAX_TIMER_SECONDS)
      .optional()
      .describe("Seconds until the call is answered as pending. Default: `timeout`."),
    timeout: seconds.optional().describe("Seconds that a person has to decide. Default: 300."),
  })
    .optional()
    .describe("How long a held call waits."),
  budget: section({
    max_usd: z.number().min(0).optional().describe("Dollars of model calls."),
    max_tokens: count.optional().describe("Input and output tokens."),
    max_steps: count.optional().describe("Requests to a model, embeddings aside."),
    max_duration: seconds.optional().describe("Seconds since the outermost run or the first call began."),
  })
    .optional()
    .describe("What one session may spend."),
  loop_guard: z
    .union([
      z.boolean(),
      section({ max_repeats: z.int().min(2).optional().describe("Unchanged repeats that are allowed. Default: 3.") }),
    ])
    .optional()
    .describe("Refuses calls that repeat with no change. On unless `false`."),
  runner: section({
    max_tool_retries: count.max(20).optional().describe("Attempts for a result that fails its schema. Default: 3."),
    max_llm_retries: count.optional().describe("Rounds in which the model may correct rejected arguments. Default: 2."),
    output_schema: answerShape.optional().describe("The shape of the final answer."),
  })
    .optional()
    .describe("Retries of bad results and rejected arguments, and a schema for the final answer."),
};
