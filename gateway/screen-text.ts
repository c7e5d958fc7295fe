import { stringifyExact } from "../core/exact-json.ts";
import type { Operation } from "../core/pipeline/operation.ts";
import { evaluate } from "../sdk/index.ts";

/** Scans what a server says outside a tool call as a tool's result. Answers whether it may reach the model. */
export async function screenText(value: unknown, operation: Operation): Promise<boolean> {
  const { mode } = operation.gate;
  if (mode === "off") return true;
  const { allowed, findings } = await evaluate(stringifyExact(value), { surface: "tool_result" });
  for (const finding of findings) operation.report(finding);
  return allowed || mode !== "block";
}
