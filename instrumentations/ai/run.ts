import type { Operation } from "../../core/pipeline/operation.ts";
import { currentOperation } from "../../core/runtime.ts";

const leftToApp = new WeakMap<Operation, Set<string>>();

/** Notes a tool with no `execute`: the SDK hands its calls to the app. */
export function leaveToApp(run: Operation, toolName: string): void {
  leftToApp.set(run, (leftToApp.get(run) ?? new Set<string>()).add(toolName));
}

export function isLeftToApp(run: Operation | undefined, toolName: string): boolean {
  return run !== undefined && leftToApp.get(run)?.has(toolName) === true;
}

/** The SDK resumes its streams from the reader's context, which may lie outside the run. */
export function within<Result>(run: Operation | undefined, work: () => Result): Result {
  return !run || currentOperation() === run ? work() : run.enter(work);
}
