import type { Denial } from "./pipeline/verdict.ts";

/** A setting or policy that Belay cannot use. The message names the cause and the fix. */
export class ConfigurationError extends Error {
  override readonly name = "ConfigurationError";
}

/**
 * A guard stopped a tool call, an input or an output. The message is written for the model to read.
 *
 * @example
 * try {
 *   await pay(payment);
 * } catch (error) {
 *   if (!(error instanceof VetoError)) throw error;
 *   console.error(error.guard, error.reason);
 * }
 */
export class VetoError extends Error {
  override readonly name = "VetoError";
  readonly guard: string;
  /** Why, with no user content. */
  readonly reason: string;
  readonly denial: Denial;

  constructor(outcome: string, guard: string, denial: Denial) {
    super(`${outcome} Reason (${guard}): ${denial.reason}.${denial.hint ? ` ${denial.hint}` : ""}`);
    this.guard = guard;
    this.reason = denial.reason;
    this.denial = denial;
  }

  // A bundled app can hold its own copy of this class beside the preload's.
  static override [Symbol.hasInstance](value: unknown): boolean {
    return value instanceof Error && value.name === "VetoError" && "denial" in value;
  }
}
