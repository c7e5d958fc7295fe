import type { VetoError } from "../../core/errors.ts";
import { parseArguments } from "../../core/messages.ts";
import { ToolOperation } from "../../core/pipeline/tool.ts";

export interface Tool {
  name: string;
  timeoutMs?: number;
  executor(input: unknown): Promise<unknown>;
}

/** Tools take and give text, which guards judge as the JSON that it usually holds. */
function inFormOf(original: unknown, value: unknown): unknown {
  return typeof original === "string" && typeof value !== "string" ? JSON.stringify(value) : value;
}

/** A view of the tool for one request of the model's, with the gate around each attempt. */
export function gateTool(tool: Tool): Tool {
  let refusal: VetoError | undefined;
  async function executor(input: unknown): Promise<unknown> {
    // The agent retries whatever throws, and a refusal is final.
    if (refusal) throw refusal;
    const args = parseArguments(input);
    // The agent stops waiting at its timeout, so a call that is still held then must never start.
    const signal = tool.timeoutMs ? AbortSignal.timeout(tool.timeoutMs) : undefined;
    const call = new ToolOperation({ name: tool.name, arguments: args, signal, layer: "mitm-ai" });
    try {
      return await call.run((judged) => tool.executor(judged === args ? input : inFormOf(input, judged)));
    } finally {
      refusal ??= call.refusal;
    }
  }
  return new Proxy(tool, { get: (target, key) => (key === "executor" ? executor : Reflect.get(target, key)) });
}
