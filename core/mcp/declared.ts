import { perRuntime, type RuntimeState } from "../runtime-state.ts";
import type { McpTool } from "./protocol.ts";

/** What a tool says of itself, from which a guard may infer its effect. */
export interface Declared {
  readonly description?: string;
  readonly readOnly?: boolean;
  readonly destructive?: boolean;
}

const MAX_TOOLS = 10_000;
const MAX_DESCRIPTION_CHARS = 200;

/** The tools that any server has listed as open-world, so that their results are known for that in a history too. */
export const openWorldToolNames = perRuntime(() => new Set<string>());

export const declaredTools = perRuntime(() => new Map<string, Declared>());

/** A description that a model is shown adds nothing to what a server has declared. */
export function noteDeclared(holder: { state: RuntimeState }, { name, description, annotations }: McpTool): void {
  const declared = declaredTools(holder);
  if (declared.has(name) ? !annotations : declared.size >= MAX_TOOLS) return;
  declared.set(name, {
    description: typeof description === "string" ? description.slice(0, MAX_DESCRIPTION_CHARS) : undefined,
    readOnly: annotations?.readOnlyHint === true,
    destructive: annotations?.destructiveHint === true,
  });
}
