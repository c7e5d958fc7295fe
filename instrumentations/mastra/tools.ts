/**
 * Two layers meet a Mastra tool. The agent's has the name that the model used, and stands outside the tool's output
 * schema, so it can replace a result. The tool's own sees the very values that the app's function receives, and is
 * the only one where a workflow step or a processor runs the tool.
 */
import type { Patcher } from "../../core/patcher.ts";
import type { Operation } from "../../core/pipeline/operation.ts";
import { ToolOperation } from "../../core/pipeline/tool.ts";
import type { ToolCall } from "../../core/pipeline/tool-call.ts";
import { currentOperation } from "../../core/runtime.ts";
import { leaveToApp, within } from "../ai/run.ts";

interface CallScope {
  toolCallId?: string;
  resumeData?: unknown;
  suspend?(...args: unknown[]): unknown;
}

interface CallContext extends CallScope {
  abortSignal?: AbortSignal;
  agent?: CallScope;
  workflow?: CallScope;
}

interface Tool {
  id?: string;
  execute?(input: unknown, context?: CallContext): unknown;
  validateInput?(input: unknown): { data?: unknown; error?: unknown };
  toModelOutput?(output: unknown): unknown;
}

type Tools = Record<string, Tool>;

/** The tool that each of the agent's calls is about to enter. */
const entering = new WeakMap<Operation, string | undefined>();

/** Mastra's `suspend` returns like any function, but the tool has not finished, and a ledger must not think so. */
class Suspended {
  readonly returned: unknown;

  constructor(returned: unknown) {
    this.returned = returned;
  }
}

function startCall(call: ToolCall): ToolOperation {
  return new ToolOperation({ ...call, isControlFlow: (thrown) => thrown instanceof Suspended });
}

async function runSuspendable(
  call: ToolOperation,
  scope: CallScope,
  execute: (args: unknown) => unknown,
): Promise<unknown> {
  const { suspend } = scope;
  let suspended = false;
  if (suspend) {
    scope.suspend = (...args) => {
      suspended = true;
      return suspend(...args);
    };
  }
  try {
    return await call.run(async (args) => {
      const result = await execute(args);
      if (suspended) throw new Suspended(result);
      return result;
    });
  } catch (thrown) {
    if (thrown instanceof Suspended) return thrown.returned;
    throw thrown;
  }
}

function gateForAgent(name: string, tool: Tool, run: Operation | undefined): Tool {
  const { execute, toModelOutput } = tool;
  if (typeof execute !== "function") {
    // A client tool, which Mastra hands back to its caller.
    if (run) leaveToApp(run, name);
    return tool;
  }
  const guardTexts = new Set<unknown>();

  async function gated(input: unknown, given: CallContext = {}): Promise<unknown> {
    const validated = tool.validateInput?.(input);
    // Mastra answers with the validation error, and does not run the tool.
    if (validated?.error && given.resumeData == null) return execute?.call(tool, input, given);
    const args = validated && !validated.error ? validated.data : input;
    const context = { ...given };
    const { toolCallId: callId, abortSignal: signal } = context;
    const call = within(run, () => startCall({ name, arguments: args, callId, signal, layer: "mastra" }));
    let returned: unknown;
    const result = await runSuspendable(call, context, async (judged) => {
      entering.set(call, tool.id);
      returned = await execute?.call(tool, judged === args ? input : judged, context);
      return returned;
    });
    if (result !== returned && typeof result === "string") guardTexts.add(result);
    return result;
  }

  const property = (value: unknown): PropertyDescriptor => ({
    value,
    enumerable: true,
    writable: true,
    configurable: true,
  });
  // The tool's own converter expects its own shape, and would crash on a guard's text.
  const convert = (output: unknown): unknown =>
    guardTexts.has(output) ? { type: "text", value: output } : toModelOutput?.call(tool, output);
  return Object.create(Object.getPrototypeOf(tool), {
    ...Object.getOwnPropertyDescriptors(tool),
    execute: property(gated),
    ...(toModelOutput && { toModelOutput: property(convert) }),
  });
}

/** A refusal is thrown, which Mastra reports to the model. The app's own hooks come before the gate. */
export function gateAgentTools(patcher: Patcher): void {
  patcher.method<(this: unknown, tools: Tools, hooks: unknown) => Tools>(
    "Agent",
    "wrapToolsWithHooks",
    (original) =>
      function wrapToolsWithHooks(tools, hooks) {
        const run = currentOperation();
        const gated = Object.entries(tools).map(([name, tool]) => [name, tool && gateForAgent(name, tool, run)]);
        return original.call(this, Object.fromEntries(gated), hooks);
      },
  );
}

function gateDefinition(definition: Tool): Tool {
  const { id = "", execute } = definition ?? {};
  if (typeof execute !== "function") return definition;
  const gated: Tool["execute"] = (input, context = {}) => {
    const parent = currentOperation();
    const outer =
      parent && entering.get(parent) === id && entering.delete(parent) ? (parent as ToolOperation) : undefined;
    // A guard's arguments have been through the schema again, and its transforms would apply twice.
    const args = outer && outer.arguments !== outer.call.arguments ? outer.arguments : input;
    const scope = context.agent ?? context.workflow ?? context;
    const name = outer?.toolName ?? id;
    const call = startCall({
      name,
      arguments: args,
      callId: scope.toolCallId,
      signal: context.abortSignal,
      layer: "mastra tool",
    });
    return runSuspendable(call, scope, (judged) => execute(judged, context));
  };
  return { ...definition, execute: gated };
}

export function patchTools(patcher: Patcher): void {
  patcher.function<(definition: Tool) => Tool>(
    "createTool",
    (original) => (definition) => original(gateDefinition(definition)),
  );
  patcher.construction<[Tool], Tool>("Tool", ([definition], create) => create([gateDefinition(definition)]));
}
