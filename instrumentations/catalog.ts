import type { Framework } from "../core/patcher.ts";
import { ai } from "./ai/modules.ts";
import { langchain } from "./langchain/modules.ts";
import { mcp } from "./mcp/modules.ts";
import { openai } from "./openai/modules.ts";

/** Every framework that Belay hooks. */
export const FRAMEWORKS: readonly Framework[] = [mcp, ai, langchain, openai];
