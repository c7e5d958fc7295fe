import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { TreeNode } from "../../collector/span-tree.ts";
import { Badge } from "../components/badges.tsx";
import { Cost, Tokens } from "../components/figures.tsx";
import { Icon } from "../components/icon.tsx";
import { Text } from "../components/text.tsx";
import { duration, type Usage } from "../format.ts";
import { useShortcuts } from "../shortcuts.ts";
import { kindOf, marksOf, shortName } from "./span-labels.ts";
import { type FindingsBySpan, SpanIcon } from "./span-parts.tsx";

const ROW_PX = 30;
const SPARE_ROWS = 8;
const PAGE_ROWS = 15;
/** So many fit without scrolling in the lowest window. */
const FEW_ROWS = 10;
const MAX_INDENT = 12;
const TICKS = [0, 0.25, 0.5, 0.75];

interface Interval {
  readonly startMs: number;
  readonly endMs: number;
}

interface Props {
  rows: readonly TreeNode[];
  selected: TreeNode;
  collapsed: ReadonlySet<string>;
  findings: FindingsBySpan;
  usage: ReadonlyMap<TreeNode, Usage>;
  whole: Interval;
  /** Whether the timeline covers only the rows in sight. */
  fitted: boolean;
  onSelect(id: string): void;
  onToggle(id: string): void;
}

/** An open parent is left out, since it lasts as long as children that may be far out of sight. */
function intervalOf(rows: readonly TreeNode[], collapsed: ReadonlySet<string>): Interval | undefined {
  const leaves = rows.filter(({ id, children }) => children.length === 0 || collapsed.has(id));
  if (leaves.length === 0) return undefined;
  return {
    startMs: Math.min(...leaves.map(({ startMs }) => startMs)),
    endMs: Math.max(...leaves.map(({ endMs }) => endMs)),
  };
}

function tickLabel(share: number, view: Interval, whole: Interval): string {
  const offset = view.startMs - whole.startMs;
  return share === 0 ? duration(offset) : `${offset > 0 ? "+" : ""}${duration((view.endMs - view.startMs) * share)}`;
}

function Bar({ node, view, hue }: { node: TreeNode; view: Interval; hue: string }): VNode | null {
  if (node.endMs < view.startMs || node.startMs > view.endMs) return null;
  const percent = (ms: number): number =>
    Math.max(0, Math.min(100, ((ms - view.startMs) / (view.endMs - view.startMs || 1)) * 100));
  const left = percent(node.startMs);
  return <span class={`bar ${hue}`} style={{ left: `${left}%`, width: `${percent(node.endMs) - left}%` }} />;
}

function Row({
  node,
  place,
  selected,
  collapsed,
  findings,
  usage,
  view,
}: Props & { node: TreeNode; place: number; view: Interval }): VNode {
  const { id, span, depth, children } = node;
  const [mark] = span ? marksOf(span) : [];
  const used = usage.get(node);
  const found = findings.get(id);
  const stopped = mark?.tone === "veto" || mark?.tone === "error";
  return (
    <div
      id={`span-${id}`}
      data-span={id}
      class={span ? "span-row" : "span-row missing"}
      role="treeitem"
      tabIndex={-1}
      aria-level={depth + 1}
      aria-selected={node === selected}
      aria-expanded={children.length > 0 ? !collapsed.has(id) : undefined}
      style={{ top: `${place * ROW_PX}px`, height: `${ROW_PX}px`, "--depth": String(Math.min(depth, MAX_INDENT)) }}
    >
      <span class="span-label" title={span?.name}>
        <span class="twisty">{children.length > 0 && <Icon name="chevron" />}</span>
        <SpanIcon span={span} />
        <span class="span-name">
          <Text of={span ? shortName(span) : "Missing span"} />
        </span>
        {mark && (
          <Badge tone={mark.tone} title={mark.detail}>
            {mark.label}
          </Badge>
        )}
        {found && (
          <Badge tone="warning" icon="findings" title={found.map(({ rule }) => rule).join(", ")}>
            {found.length}
          </Badge>
        )}
      </span>
      <span class="span-time span-tokens">{used && <Tokens of={used} />}</span>
      <span class="span-time">{used && <Cost of={used} />}</span>
      <span class="span-time">{span && duration(span.endMs - span.startMs)}</span>
      <span class="lane">
        <Bar node={node} view={view} hue={stopped ? mark.tone : kindOf(span)} />
      </span>
    </div>
  );
}

/** Only the rows in sight exist, so the size of a trace does not slow it. */
export function Waterfall(props: Props): VNode {
  const { rows, selected, collapsed, whole, fitted, onSelect, onToggle } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const [topRow, setTopRow] = useState(0);
  const place = rows.indexOf(selected);
  const first = Math.max(0, Math.min(topRow, rows.length - 1) - SPARE_ROWS);
  const inSight = rows.slice(first, first + Math.ceil(innerHeight / ROW_PX) + 2 * SPARE_ROWS);
  const shownRows = Math.ceil((scroller.current?.clientHeight ?? innerHeight) / ROW_PX);
  const view = (fitted && intervalOf(rows.slice(topRow, topRow + shownRows + 1), collapsed)) || whole;
  const onScroll = (): void => setTopRow(Math.floor((scroller.current?.scrollTop ?? 0) / ROW_PX));

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element || place === -1) return;
    const top = place * ROW_PX;
    const nearest = Math.min(top, Math.max(element.scrollTop, top + ROW_PX - element.clientHeight));
    const far = Math.abs(nearest - element.scrollTop) > ROW_PX;
    element.scrollTop = far ? top - element.clientHeight / 2 : nearest;
    onScroll();
  }, [selected.id, place]);

  function moveTo(target: number): void {
    const row = rows[Math.max(0, Math.min(rows.length - 1, target))];
    if (row) onSelect(row.id);
  }
  useShortcuts({ j: () => moveTo(place + 1), k: () => moveTo(place - 1) });

  function onKeyDown(event: KeyboardEvent): void {
    const isOpen = selected.children.length > 0 && !collapsed.has(selected.id);
    const action = {
      ArrowDown: () => moveTo(place + 1),
      ArrowUp: () => moveTo(place - 1),
      PageDown: () => moveTo(place + PAGE_ROWS),
      PageUp: () => moveTo(place - PAGE_ROWS),
      Home: () => moveTo(0),
      End: () => moveTo(rows.length),
      ArrowLeft: () => (isOpen ? onToggle(selected.id) : onSelect((selected.parent ?? selected).id)),
      ArrowRight: () => (collapsed.has(selected.id) ? onToggle(selected.id) : isOpen && moveTo(place + 1)),
    }[event.key];
    if (!action || event.altKey || event.metaKey) return;
    event.preventDefault();
    action();
  }

  function onClick(event: MouseEvent): void {
    const target = event.target as Element;
    const id = target.closest<HTMLElement>("[data-span]")?.dataset.span;
    if (!id) return;
    // A row is removed once it scrolls away, and would take the focus with it.
    scroller.current?.focus({ preventScroll: true });
    onSelect(id);
    if (target.closest("[aria-expanded] .twisty")) onToggle(id);
  }

  return (
    <div class={rows.length > FEW_ROWS ? "waterfall long" : "waterfall"}>
      <div class="ruler" aria-hidden="true">
        <span>Span</span>
        <span class="span-time span-tokens">Tokens</span>
        <span class="span-time">Cost</span>
        <span class="span-time">Duration</span>
        <span class="lane">
          {TICKS.map((share) => (
            <span key={share}>{tickLabel(share, view, whole)}</span>
          ))}
        </span>
      </div>
      <div
        ref={scroller}
        class="span-rows"
        role="tree"
        tabIndex={0}
        aria-label="Spans"
        aria-activedescendant={`span-${selected.id}`}
        onScroll={onScroll}
        onKeyDown={onKeyDown}
        onClick={onClick}
      >
        <div style={{ height: `${rows.length * ROW_PX}px` }}>
          {inSight.map((node, offset) => (
            <Row key={node.id} {...props} node={node} place={first + offset} view={view} />
          ))}
        </div>
      </div>
      {rows.length === 0 && <p class="card-body muted">No span matches.</p>}
    </div>
  );
}
