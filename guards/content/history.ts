import type { Message, Part } from "../../core/messages.ts";
import type { ModelOperation } from "../../core/pipeline/model.ts";
import type { Surface } from "../../core/pipeline/verdict.ts";
import type { RuleEngine } from "./engine.ts";
import type { Rule } from "./rule.ts";
import { mapTexts, textsIn } from "./values.ts";

/** A part of a conversation that matched rules. */
export interface Hit {
  /** The place of its message. */
  readonly index: number;
  readonly surface: Surface;
  readonly content: unknown;
  readonly callId?: string;
  readonly rules: readonly Rule[];
}

function contentOf(part: Part): unknown {
  if (part.type === "text") return part.content;
  return part.type === "tool_call_response" ? part.response : undefined;
}

function toolNamed(id: string | undefined, messages: readonly Message[], before: number): string | undefined {
  for (let index = before - 1; index >= 0; index--) {
    for (const part of messages[index]?.parts ?? []) if (part.type === "tool_call" && part.id === id) return part.name;
  }
  return undefined;
}

/** Scans what users and tools said. The app wrote the system messages, and answers were scanned as they came. */
export function scanHistory(
  engine: RuleEngine,
  messages: readonly Message[],
  scanned?: WeakMap<object, readonly Rule[]>,
): Hit[] {
  const hits: Hit[] = [];
  for (let index = 0; index < messages.length; index++) {
    const { role, parts } = messages[index] as Message;
    for (const part of parts) {
      const isResult = part.type === "tool_call_response";
      if (!isResult && !(part.type === "text" && (role === "user" || role === "tool"))) continue;
      const surface = isResult || role === "tool" ? "tool_result" : "input";
      const content = contentOf(part);
      const isObject = typeof content === "object" && content !== null;
      let rules = (isObject && scanned?.get(content)) || engine.scan(content, surface);
      if (isObject) scanned?.set(content, rules);
      if (rules.length === 0) continue;
      if (isResult) rules = engine.withoutSkipped(rules, part.name ?? toolNamed(part.id, messages, index) ?? "");
      if (rules.length > 0) hits.push({ index, surface, content, rules, callId: isResult ? part.id : undefined });
    }
  }
  return hits;
}

/**
 * A copy of the history with the hits' texts changed, or nothing if one of them would still be sent. It looks for
 * the texts themselves, and so serves every API's shape and leaves ids and signed blocks alone.
 */
export function rewriteHistory(
  { history = [], request }: ModelOperation,
  hits: readonly Hit[],
  change: (text: string, hit: Hit) => string,
): unknown[] | undefined {
  const items = [...history];
  for (const hit of hits) {
    const changes = new Map(textsIn(hit.content, true).map((text) => [text, change(text, hit)]));
    const item = mapTexts(items[hit.index], (text) => changes.get(text) ?? text);
    const remaining = textsIn(request.format?.toMessage(item as never).parts.map(contentOf), true);
    const written = new Set(changes.values());
    if (remaining.some((text) => changes.has(text) && !written.has(text))) return undefined;
    items[hit.index] = item;
  }
  return items;
}
