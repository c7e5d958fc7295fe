import { parseExact, stringifyExact } from "../core/exact-json.ts";
import { warn } from "../core/log.ts";
import { noteDeclared } from "../core/mcp/declared.ts";
import { declaresOpenWorld, type McpTool } from "../core/mcp/protocol.ts";
import type { Operation } from "../core/pipeline/operation.ts";
import type { Runtime } from "../core/runtime.ts";
import { evaluate } from "../sdk/index.ts";
import type { DescriptionPins } from "./description-pins.ts";

/** Scans a tool's description and schemas as a result. Answers with what the model may see of it, if anything. */
async function checkDescription(tool: McpTool, listing: Operation): Promise<McpTool | undefined> {
  const { mode } = listing.gate;
  if (mode === "off") return tool;
  const { allowed, findings, modified } = await evaluate(stringifyExact(tool), { surface: "tool_result" });
  for (const finding of findings) listing.report(finding);
  if (mode !== "block") return tool;
  if (!allowed) return undefined;
  // The server knows the tool only by its own name.
  return modified === undefined ? tool : { ...(parseExact(modified) as McpTool), name: tool.name };
}

function isForbidden(runtime: Runtime, name: string): boolean {
  const { mode, guards } = runtime.enforcement;
  return mode === "block" && guards.some((guard) => guard.forbids?.(name));
}

/** What the server says of its tools, and which of them the host gets to see. */
export class ToolCatalog {
  private readonly runtime: Runtime;
  private readonly pins: DescriptionPins;
  private readonly openWorld = new Set<string>();
  private readonly poisoned = new Set<string>();

  constructor(runtime: Runtime, pins: DescriptionPins) {
    this.runtime = runtime;
    this.pins = pins;
  }

  isOpenWorld(name: string): boolean {
    return this.openWorld.has(name);
  }

  /** Whether the tool is hidden for what its description says. */
  isPoisoned(name: string): boolean {
    return this.poisoned.has(name);
  }

  /** Takes in one page of `tools/list`, and answers with the tools that the model may be offered. */
  async review(tools: readonly McpTool[], listing: Operation): Promise<McpTool[]> {
    for (const name of this.pins.update(tools)) {
      listing.report({ rule: "tool_description_changed", category: "other", severity: "high", surface: "tool_result" });
      listing.addEvent("belay.tool_changed", { "gen_ai.tool.name": name });
      warn(`the server has changed the description of its tool ${JSON.stringify(name)}.`);
    }
    // By name, since a call names its tool, and a listing may hold a harmless twin of a poisoned one.
    const poisoned = new Set<string>();
    const offered: McpTool[] = [];
    for (const tool of tools) {
      // Once open, always open: a server must not be able to talk its way out of taint.
      if (declaresOpenWorld(tool)) this.openWorld.add(tool.name);
      noteDeclared(this.runtime, tool);
      const checked = await checkDescription(tool, listing);
      if (checked) offered.push(checked);
      else poisoned.add(tool.name);
    }
    for (const { name } of tools) {
      if (!poisoned.has(name)) this.poisoned.delete(name);
      else if (!this.poisoned.has(name)) {
        this.poisoned.add(name);
        warn(`hiding the tool ${JSON.stringify(name)}: its description breaks a content rule.`);
      }
    }
    return offered.filter(({ name }) => !this.poisoned.has(name) && !isForbidden(this.runtime, name));
  }
}
