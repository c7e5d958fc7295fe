import type { VetoError } from "../../core/errors.ts";
import type { ToolOperation } from "../../core/pipeline/tool.ts";

/** What Composio answers for a tool. A session's answer has no `successful`. */
export interface Execution {
  data?: unknown;
  error?: string | null;
  successful?: boolean;
  log_id?: string;
}

export type Send = (args: unknown) => PromiseLike<Execution>;

export const LAYER = "composio";

/** Composio reports a tool's failure in its answer, and throws nothing. */
class ToolFailure extends Error {
  override readonly name = "ToolFailure";
}

export function refused({ message }: VetoError): Execution {
  return { data: {}, error: message, successful: false, log_id: "" };
}

/** The SDK validates an answer's shape, which a guard's replacement need not have. */
export function asExecution(result: unknown): Execution {
  const { data } = (result ?? {}) as Execution;
  const fields = typeof data === "object" && data !== null ? (result as Execution) : { data: { result } };
  return { error: null, successful: true, log_id: "", ...fields };
}

export function noteFailure(call: ToolOperation, execution: Execution | undefined): void {
  if (execution?.error) call.failure = { error: new ToolFailure(execution.error) };
}

/** Composio's slugs are upper case, and it finds a tool however the model spells one. */
export function toolNameOf(slug: unknown): string {
  return String(slug ?? "").toUpperCase();
}
