/** Several spans, one inside another, may report the usage of one model call. Only the innermost is counted. */
import type { SpanRole } from "./rows.ts";
import type { SpanFacts } from "./span-facts.ts";
import type { Outline, TraceAggregate } from "./trace-aggregate.ts";

/** How many spans may lie between two that describe one model call, and between a total and what it adds up. */
const MAX_NESTING = { chat: 16, embeddings: 16, total: 64 };
const COUNTED_ROLES = ["chat", "embeddings", "total"] as const;

/** A span's place in its trace. */
export interface SpanNode {
  parent_id: string | null;
  role: SpanRole;
  /** Set if its usage is not counted. */
  covered: number;
}

/** One trace's spans, as a back end holds them. */
export interface SpanTree {
  readonly aggregate: TraceAggregate;
  nodeOf(spanId: string): Promise<SpanNode | undefined> | SpanNode | undefined;
  /** Records that the span is covered, and answers with what was counted of it. */
  markCovered(spanId: string): Promise<SpanFacts> | SpanFacts;
}

/** Stops counting the spans of this role from `firstId` upwards. */
async function cover(tree: SpanTree, firstId: string | null, role: keyof typeof MAX_NESTING): Promise<void> {
  for (let [id, steps] = [firstId, 0]; id !== null && steps < MAX_NESTING[role]; steps++) {
    const node: SpanNode | undefined = await tree.nodeOf(id);
    if (!node) return void tree.aggregate.awaited.add(`${role}:${id}`);
    if (node.role === role && !node.covered) {
      node.covered = 1;
      tree.aggregate.countModelCall(await tree.markCovered(id), -1);
    } else if (role === "total" ? node.role === "total" : node.role !== "plain") return;
    id = node.parent_id;
  }
}

/** Call it for each new span, once all of them are in the tree and counted. */
export async function discountOuterUsage(
  tree: SpanTree,
  span: Pick<Outline, "spanId" | "parentSpanId">,
  facts: SpanFacts,
): Promise<void> {
  const { awaited } = tree.aggregate;
  if (facts.usage && facts.callRole) await cover(tree, span.parentSpanId, facts.callRole);
  if (facts.usage) await cover(tree, span.parentSpanId, "total");
  if (awaited.size === 0) return;
  const roles = COUNTED_ROLES.filter((role) => awaited.delete(`${role}:${span.spanId}`));
  if (roles.length === 0) return;
  // Usage of any role covers a total.
  for (const role of new Set([...roles, "total" as const])) await cover(tree, span.spanId, role);
}
