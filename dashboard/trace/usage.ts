import type { TreeNode } from "../../collector/span-tree.ts";
import { addFigures, entryOf, type Figures, noFigures, totalsOf } from "../../collector/store/figures.ts";
import { factsOf } from "../../collector/store/span-facts.ts";
import type { Usage } from "../format.ts";

/** What each span used, with all that is inside it, counted as the trace's totals are. */
export function usageByNode(nodes: readonly TreeNode[], uncounted: readonly string[]): Map<TreeNode, Usage> {
  const repeats = new Set(uncounted);
  const sums = new Map<TreeNode, Figures>();
  for (const node of nodes.toReversed()) {
    const own = node.span && !repeats.has(node.id) && factsOf(node.span).usage;
    if (own) addFigures(entryOf(sums, node, noFigures), own);
    const sum = sums.get(node);
    if (sum && node.parent) addFigures(entryOf(sums, node.parent, noFigures), sum);
  }
  return new Map([...sums].map(([node, sum]) => [node, totalsOf(sum)]));
}
