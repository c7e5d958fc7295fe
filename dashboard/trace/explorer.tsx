import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { TraceDetail } from "../../collector/api-types.ts";
import { type TreeNode, treeOf } from "../../collector/span-tree.ts";
import { phrasesOf } from "../../collector/texts/query.ts";
import { Sought } from "../components/captured.tsx";
import { Search } from "../components/filters.tsx";
import { Icon } from "../components/icon.tsx";
import { Card } from "../components/page.tsx";
import { queryFinder } from "../highlight.ts";
import { setParams, useParams } from "../router.ts";
import { useShortcuts } from "../shortcuts.ts";
import { Conversation } from "./conversation.tsx";
import { passagesOf } from "./evidence.tsx";
import { spanMatcher } from "./find.ts";
import { marksOf } from "./span-labels.ts";
import { SpanPanel } from "./span-panel.tsx";
import { bySpan } from "./span-parts.tsx";
import { usageByNode } from "./usage.ts";
import { narrowed, unfolded } from "./visible-nodes.ts";
import { Waterfall } from "./waterfall.tsx";

/** In a longer trace, most bars would be slivers on a timeline of the whole. */
const FIT_ABOVE_SPANS = 100;
const PAGE_SIZE = 30;

function hasMark({ span }: TreeNode, ...tones: string[]): boolean {
  return span !== undefined && marksOf(span).some(({ tone }) => tones.includes(tone));
}

/** The waterfall, the conversation and the selected span's panel, which all follow one selection. */
export function Explorer({ detail }: { detail: TraceDetail }): VNode | null {
  const { span: selectedId, q = "", only, timeline } = useParams();
  const [collapsed, setCollapsed] = useState<ReadonlySet<string>>(new Set());
  const nodes = useMemo(() => treeOf(detail.spans), [detail]);
  const findings = useMemo(() => bySpan(detail.findings), [detail]);
  const problems = useMemo(
    () => new Set(nodes.filter((node) => findings.has(node.id) || hasMark(node, "veto", "error", "warning"))),
    [nodes],
  );
  const runs = useMemo(() => [detail], [detail]);
  const usage = useMemo(() => usageByNode(nodes, detail.uncounted), [nodes]);
  const passages = useMemo(() => passagesOf(detail.spans), [detail]);
  const sought = useMemo(() => queryFinder(q), [q]);
  const hits = useMemo(() => {
    const phrases = phrasesOf(q);
    const mentions = spanMatcher(phrases);
    return phrases.length > 0 ? new Set(nodes.filter(({ span }) => span && mentions(span))) : undefined;
  }, [nodes, q]);
  const matching = useMemo(
    () => narrowed(nodes, (node) => (!only || problems.has(node)) && (hits?.has(node) ?? true)),
    [nodes, hits, only],
  );
  const rows = useMemo(() => unfolded(matching, collapsed), [matching, collapsed]);
  const firstChoice = useMemo(
    () => [...problems].find((node) => hasMark(node, "veto")) ?? [...problems][0] ?? nodes.find(({ span }) => span),
    [nodes],
  );
  const selected = nodes.find(({ id }) => id === selectedId) ?? [...(hits ?? [])][0] ?? firstChoice;
  const fitted = timeline ? timeline === "fit" : nodes.length > FIT_ABOVE_SPANS;

  function select(id: string): void {
    const open = new Set(collapsed);
    for (let above = nodes.find((node) => node.id === id)?.parent; above; above = above.parent) open.delete(above.id);
    if (open.size < collapsed.size) setCollapsed(open);
    setParams({ span: id });
  }

  function toggle(id: string): void {
    const next = new Set(collapsed);
    if (!next.delete(id)) next.add(id);
    setCollapsed(next);
  }

  function stepProblem(order: readonly TreeNode[]): void {
    const after = order.indexOf(selected as TreeNode) + 1;
    const next = [...order.slice(after), ...order.slice(0, after)].find((node) => problems.has(node));
    if (next) select(next.id);
  }

  const toggleFit = (): void => setParams({ timeline: fitted ? "whole" : "fit" });
  useShortcuts({ n: () => stepProblem(matching), p: () => stepProblem(matching.toReversed()), z: toggleFit });
  if (!selected) return null;

  const { start_ms, end_ms } = detail.trace;
  const controls = (
    <>
      <Search label="Find in this trace" resets="span" />
      {problems.size > 0 && (
        <button
          type="button"
          class="button small"
          aria-pressed={Boolean(only)}
          onClick={() => setParams({ only: only ? null : "problems" })}
        >
          Problems only
        </button>
      )}
      <button type="button" class="button small" aria-pressed={fitted} onClick={toggleFit}>
        Fit to rows
      </button>
    </>
  );
  return (
    <Sought.Provider value={sought}>
      {nodes.length > detail.spans.length && (
        <p class="notice neutral">
          <Icon name="waiting" />
          Part of this trace has not arrived. The run may still be going, or its process may have ended first. Totals
          count the spans that are here.
        </p>
      )}
      <div class="explorer">
        <Card title="Waterfall" actions={controls}>
          <Waterfall
            rows={rows}
            selected={selected}
            collapsed={collapsed}
            findings={findings}
            usage={usage}
            whole={{ startMs: start_ms, endMs: end_ms }}
            fitted={fitted}
            onSelect={select}
            onToggle={toggle}
          />
        </Card>
        <SpanPanel
          key={selected.id}
          node={selected}
          findings={findings.get(selected.id)}
          passages={passages}
          traceStartMs={start_ms}
          counted={!detail.uncounted.includes(selected.id)}
        />
        <Conversation
          runs={runs}
          pageSize={PAGE_SIZE}
          selectedId={selected.id}
          onSelect={({ spanId }) => select(spanId)}
        />
      </div>
    </Sought.Provider>
  );
}
