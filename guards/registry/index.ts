import { defineGuard, type Guard } from "../../core/pipeline/guard.ts";
import { deny } from "../../core/pipeline/verdict.ts";
import type { Policy } from "../policy/policy.ts";
import { byToolName } from "../policy/tool-rules.ts";

function listing(patterns: readonly string[]): (name: string) => boolean {
  const matches = byToolName(patterns.map((pattern) => [pattern, pattern]));
  return (name) => matches(name).length > 0;
}

/** Which tools may be called at all. An empty allow-list allows none. */
export function registryGuard({ rules: { registry, tools } }: Policy): Guard | undefined {
  if (!registry) return undefined;
  const allowed = registry.auto && !registry.allowed?.length ? Object.keys(tools ?? {}) : registry.allowed;
  const isAllowed = allowed ? listing(allowed) : () => true;
  const isDenied = listing(registry.denied ?? []);
  return defineGuard({
    name: "registry",
    forbids: (toolName) => isDenied(toolName) || !isAllowed(toolName),
    tool: {
      rules({ toolName }) {
        if (isDenied(toolName)) return deny("the policy forbids this tool", "Do not call it again.");
        if (isAllowed(toolName)) return undefined;
        return deny("this tool is not on the allowed list", `Allowed tools: ${allowed?.join(", ") || "none"}.`);
      },
    },
  });
}
