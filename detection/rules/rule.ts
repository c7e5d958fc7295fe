import type { Finding, Severity, Surface } from "../../core/pipeline/verdict.ts";
import type { Range } from "../../core/redaction/secrets.ts";
import type { Harm } from "../calls/index.ts";

export const SURFACES = ["input", "tool_call", "tool_result", "output"] as const;
export type RuleAction = "deny" | "flag" | "modify";

/**
 * Follows a stream. It takes each piece with its offset, and answers with the offset at which a match has begun or
 * may yet begin, or Infinity.
 */
export type Watcher = (text: string, offset: number) => number;

export interface Rule {
  readonly name: string;
  readonly description?: string;
  readonly category: string;
  readonly severity: Severity;
  readonly on: readonly Surface[];
  readonly action: RuleAction;
  /** Set where a call is denied only if its tool would run the match, or send it on. Any other match is flagged. */
  readonly deniesIf?: Harm;
  /** Where a match in an answer cannot be replaced, it passes if it only repeats the conversation. */
  readonly allowsEcho?: boolean;
  /** A result that matches is untrusted. */
  readonly taints?: boolean;
  readonly replacement?: string;
  /** What a refusal tells the model. */
  readonly message?: string;
  ranges(text: string): Iterable<Range>;
  /** Without it, a rule that denies or changes output holds the whole stream. */
  readonly watch?: () => Watcher;
}

/** Rules that are matched together. */
export interface RuleSet {
  readonly rules: readonly Rule[];
  /** `folded` is `fold(text)`. */
  matching(text: string, folded: string, surface: Surface): readonly Rule[];
}

export const NONE: readonly Rule[] = [];

export function union(some: readonly Rule[], more: readonly Rule[]): readonly Rule[] {
  return more.length === 0 ? some : [...new Set([...some, ...more])];
}

export function matches(rule: Rule, text: string): boolean {
  return !rule.ranges(text)[Symbol.iterator]().next().done;
}

export function findingOf({ name, category, severity }: Rule, surface: Surface): Finding {
  return { rule: name, category, severity, surface };
}
