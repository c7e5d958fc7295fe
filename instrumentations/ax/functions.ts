import { isDeepStrictEqual } from "node:util";
import type { VetoError } from "../../core/errors.ts";
import { type Part, parseArguments } from "../../core/messages.ts";
import type { ModelOperation } from "../../core/pipeline/model.ts";
import type { Operation } from "../../core/pipeline/operation.ts";
import { ToolOperation } from "../../core/pipeline/tool.ts";
import { within } from "../ai/run.ts";

interface Extra {
  abortSignal?: AbortSignal;
}

export interface AxFunction {
  name: string;
  parameters?: unknown;
  func?(...args: unknown[]): unknown;
}

/** How Ax gets a structured answer from a model. They are no tools of the app's, and it forbids these names to those. */
const OUTPUT_FUNCTIONS = new Set(["__axOutput", "__finalResult"]);

const lastModelCall = new WeakMap<Operation, ModelOperation>();
const answered = new WeakSet<Part>();

export function noteModelCall(call: ModelOperation): void {
  if (call.parent) lastModelCall.set(call.parent, call);
}

/** Ax does not tell a function its call's id, so it is looked up in the response that the run last got. */
function callIdOf(run: Operation | undefined, name: string, args: unknown): string | undefined {
  for (const { parts } of (run && lastModelCall.get(run)?.response?.messages) ?? []) {
    for (const part of parts) {
      if (part.type !== "tool_call" || part.name !== name || answered.has(part)) continue;
      if (!isDeepStrictEqual(parseArguments(part.arguments) || {}, args)) continue;
      answered.add(part);
      return part.id;
    }
  }
  return undefined;
}

/** A sub-agent ends its caller's turn by throwing this. */
function isControlFlow(thrown: unknown): boolean {
  return thrown instanceof Error && thrown.name === "AxAgentProtocolCompletionSignal";
}

function gate(
  { name }: AxFunction,
  run: Operation | undefined,
  given: unknown,
  extra: Extra | undefined,
  execute: (args: unknown) => unknown,
  refuse?: (veto: VetoError) => unknown,
): Promise<unknown> {
  const args = given || {};
  const call = { name, arguments: args, callId: callIdOf(run, name, args), signal: extra?.abortSignal, isControlFlow };
  const operation = within(run, () => new ToolOperation({ ...call, layer: "ax" }));
  return operation.run((judged) => execute(judged === args ? given : judged), refuse);
}

/** For a function that the model calls. The refusal is its result, since Ax ends the whole run on an error. */
export function gateForModel(tool: AxFunction, run: Operation | undefined): AxFunction {
  const { func } = tool;
  if (!func || OUTPUT_FUNCTIONS.has(tool.name)) return tool;
  const refuse = (veto: VetoError): string => veto.message;
  // Ax decides what to pass by the number of parameters that a function declares.
  const withArguments = (args: unknown, extra: Extra): unknown =>
    gate(tool, run, args, extra, (judged) => func.apply(tool, func.length === 2 ? [judged, extra] : [judged]), refuse);
  const withNone = (extra: Extra): unknown =>
    gate(tool, run, {}, extra, () => func.apply(tool, func.length === 1 ? [extra] : []), refuse);
  return { ...tool, func: tool.parameters ? withArguments : withNone };
}

/** For a function that the model's code calls. The refusal is thrown, so that the code does not go on as if it ran. */
export function gateForCode(tool: AxFunction, run: Operation | undefined): AxFunction {
  const func = (args: unknown, extra: Extra): unknown =>
    gate(tool, run, args, extra, (judged) => tool.func?.(judged, extra));
  return { ...tool, func };
}
