import { processWide } from "../runtime.ts";

/** The tools that any server has listed as open-world, so that their results are known for that in a history too. */
export const openWorldToolNames: Set<string> = processWide("open-world tools", () => new Set());
