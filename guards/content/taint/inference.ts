import type { Mode } from "../../../core/settings.ts";
import type { Policy } from "../../policy.ts";

/** Whether calls are compared with injected passages. An app with no policy that only traces is spared the work. */
export function infersSinks({ rules, hash }: Policy, mode?: Mode): boolean {
  return rules.taint?.infer ?? (hash !== undefined || mode === "block");
}
