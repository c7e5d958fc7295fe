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

export interface Explanation {
  /** Recorded on the span, so it must hold no user content. One clause, with no full stop. */
  readonly reason: string;
  /** A reason that quotes the policy. Operators read it in place of `reason`, which can reach the app's users. */
  readonly detail?: string;
}

export interface Denial extends Explanation {
  readonly action: "deny";
  /** What the model should correct. Only the model and the caller see it. */
  readonly hint?: string;
  /** The request for approval that stays open, where the call is only pending. */
  readonly approvalId?: string;
}

/** What a check answers. Answering nothing allows. */
export type Verdict<Value = unknown> =
  | Denial
  | { readonly action: "modify"; readonly reason: string; readonly value: Value }
  /** Tool calls only: do not run, and hand back this result. */
  | { readonly action: "replay"; readonly reason: string; readonly result: unknown }
  /** Tool calls only: hold the call for the approval stage, and deny it unless a guard there approves. */
  | ({ readonly action: "ask" } & Explanation);

export type Action = "allow" | Verdict["action"];

/** A verdict with the guard that gave it. */
export interface Decision {
  readonly guard: string;
  readonly verdict: Verdict;
  /** It says that the call has already run, or is only pending, which the policy's `message` must not hide. */
  readonly tellsStatus?: boolean;
}

export function deny(reason: string, hint?: string): Denial {
  return { action: "deny", reason, hint };
}

export function recordedReason({ reason, detail }: Explanation): string {
  return detail ?? reason;
}

/** The denial of a call that asked for approval and did not get it. */
export function unapproved(ask: Explanation, why: string, hint?: string): Denial {
  return { ...deny(`${ask.reason}, and ${why}`, hint), detail: ask.detail && `${ask.detail}, and ${why}` };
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

/** Waits only if one of them is a promise. */
export function allDone(work: readonly unknown[]): MaybePromise<void> {
  return work.some((each) => each instanceof Promise) ? Promise.all(work).then(() => {}) : undefined;
}
