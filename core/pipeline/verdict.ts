export type MaybePromise<Value> = Value | Promise<Value>;

export type Surface = "input" | "tool_call" | "tool_result" | "output";
export type Severity = "low" | "medium" | "high" | "critical";

/** Something a guard noticed. It becomes a `belay.finding` event whatever the mode, and holds no user content. */
export interface Finding {
  readonly rule: string;
  readonly category: string;
  readonly severity: Severity;
  readonly surface: Surface;
}

export interface Denial {
  readonly action: "deny";
  /** Recorded on the span, so it must hold no user content. One clause, with no full stop. */
  readonly reason: string;
  /** What the model should correct. Only the model and the caller see it. */
  readonly hint?: string;
}

/** What a check answers. Answering nothing allows. */
export type Verdict<Value = unknown> =
  | Denial
  | { readonly action: "modify"; readonly reason: string; readonly value: Value }
  /** Tool calls only: do not run, and hand back this result. */
  | { readonly action: "replay"; readonly reason: string; readonly result: unknown }
  /** Tool calls only: hold the call for the approval stage, and deny it unless a guard there approves. */
  | { readonly action: "ask"; readonly reason: string };

export type Action = "allow" | Verdict["action"];

/** A verdict with the guard that gave it. */
export interface Decision {
  readonly guard: string;
  readonly verdict: Verdict;
}

export function deny(reason: string, hint?: string): Denial {
  return { action: "deny", reason, hint };
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === "function";
}

/** Chains without a promise where there is none, which keeps synchronous guards off the microtask queue. */
export function andThen<Value, Result>(
  value: MaybePromise<Value>,
  next: (value: Value) => MaybePromise<Result>,
): MaybePromise<Result> {
  return value instanceof Promise ? value.then(next) : next(value);
}
