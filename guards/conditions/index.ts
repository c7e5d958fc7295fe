import { defineGuard, type Guard } from "../../core/pipeline/guard.ts";
import { deny } from "../../core/pipeline/verdict.ts";
import type { Policy } from "../policy/policy.ts";
import { toolSetting } from "../policy/tool-rules.ts";

/** Denies a call when one of its tool's `deny_if` conditions holds, or cannot be evaluated. */
export function denyIfGuard({ rules }: Policy): Guard | undefined {
  const conditionsOf = toolSetting(rules, "deny_if");
  if (!conditionsOf) return undefined;
  return defineGuard({
    name: "deny_if",
    tool: {
      rules({ toolName: tool, arguments: args }) {
        for (const { source, holds } of conditionsOf(tool)) {
          try {
            if (holds({ args, tool })) return deny(`the policy denies calls where ${source}`);
          } catch {
            const hint = "Pass every argument that it names, with the right type.";
            return deny(`the condition ${source} could not be evaluated`, hint);
          }
        }
        return undefined;
      },
    },
  });
}
