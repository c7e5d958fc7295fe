import { z } from "zod";
import { errorMessage } from "../../../core/log.ts";
import { section } from "../../../policy/section.ts";
import { hostPattern } from "./hosts.ts";
import { shapeSchema } from "./json-schema.ts";
import { linearPattern } from "./pattern.ts";

function compiled<Value>(compile: (source: string) => Value, fix: string): z.ZodType<Value> {
  return z.string().transform((source, context) => {
    try {
      return compile(source);
    } catch (error) {
      context.addIssue(`${errorMessage(error)}. ${fix}`);
      return z.NEVER;
    }
  });
}

const text = z.string().trim().min(1, "write something here.");
const params = z.union([text, z.array(text).min(1)]).transform((names) => [names].flat());

/** A key of the first kind does nothing without one of the second, which would leave the tool unguarded. */
const NEEDS = [
  ["entity_pattern", ["entity_param"]],
  ["path_base", ["allowed_paths"]],
  ["url_param", ["allowed_hosts"]],
  ["command_param", ["allowed_commands", "denied_commands"]],
  ["argv_param", ["allowed_commands", "denied_commands"]],
] as const;

export const boundedSchema = section({
  schema: shapeSchema({ closed: true }).optional().describe("The shape of the arguments."),
  output_schema: shapeSchema({ closed: false })
    .optional()
    .describe("The shape of the result, which is otherwise withheld."),
  entity_param: params.optional().describe("The argument that holds an id."),
  entity_pattern: compiled(linearPattern, "Use RE2 syntax, which has no lookaround or backreferences.")
    .optional()
    .describe("A pattern that the whole id must match."),
  allowed_paths: z.array(text).optional().describe("The folders that a path may lead into."),
  path_param: params.optional().describe("The argument that holds it. Default: `path`."),
  path_base: text.optional().describe("Where a relative path starts. Default: the working directory."),
  allowed_hosts: z
    .array(compiled(hostPattern, "Write a host, such as api.example.com or *.example.com."))
    .optional()
    .describe("The hosts that a URL may name."),
  url_param: params.optional().describe("The argument that holds it. Default: `url`."),
  allowed_commands: z.array(text).optional().describe("The only shell commands that may run."),
  denied_commands: z.array(text).optional().describe("Shell commands that may not run."),
  command_param: params.optional().describe("The argument that holds the line. Default: `command`."),
  argv_param: params.optional().describe("An argument that lists words to run with no shell."),
}).superRefine((bounds, context) => {
  for (const [key, needed] of NEEDS) {
    if (bounds[key] === undefined || needed.some((other) => bounds[other] !== undefined)) continue;
    context.addIssue({ code: "custom", path: [key], message: `add ${needed.join(" or ")} beside it.` });
  }
});

export type Bounds = z.output<typeof boundedSchema>;
