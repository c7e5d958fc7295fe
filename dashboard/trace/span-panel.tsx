import type { ComponentChildren, VNode } from "preact";
import { useContext, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { SpanRecord, StoredFinding } from "../../collector/api-types.ts";
import { tracePath } from "../../collector/dashboard-paths.ts";
import { type Attributes, stringOf, titleOf } from "../../collector/span.ts";
import type { TreeNode } from "../../collector/span-tree.ts";
import * as attr from "../../core/attributes.ts";
import { Data, Prose, Sought } from "../components/captured.tsx";
import { CopyButton } from "../components/copy-button.tsx";
import { Cost, Facts } from "../components/figures.tsx";
import { count, duration, plural, tokensOf } from "../format.ts";
import { Evidence, type Passages, WithPassage } from "./evidence.tsx";
import { kindOf, marksOf, usageOf } from "./span-labels.ts";
import { Findings, Marks, PAYLOADS, Parts, Payloads, SpanIcon } from "./span-parts.tsx";
import { inputOf, outputOf, type Turn } from "./turns.ts";

const LATEST_TURNS = 6;
const MAX_INLINE_CHARS = 200;
/** Shown above the table of attributes, in a form that is easier to read. */
const CONTENT = new Set([
  attr.ATTR_INPUT_MESSAGES,
  attr.ATTR_OUTPUT_MESSAGES,
  attr.ATTR_SYSTEM_INSTRUCTIONS,
  ...Object.values(PAYLOADS),
]);

interface GroupProps {
  title: string;
  size: number;
  open?: boolean;
  children: ComponentChildren;
}

function Group({ title, size, open, children }: GroupProps): VNode | null {
  if (size === 0) return null;
  return (
    <details class="group" open={open}>
      <summary>
        {title} <span class="muted">{count(size)}</span>
      </summary>
      <div class="stack tight">{children}</div>
    </details>
  );
}

function Pairs({ of: attributes, names = Object.keys(attributes) }: { of: Attributes; names?: string[] }): VNode {
  return (
    <dl class="pairs">
      {names.toSorted().map((name) => {
        const text = stringOf(attributes[name]) ?? JSON.stringify(attributes[name]);
        // A stack trace, a prompt or a document.
        const isBlock = text.length > MAX_INLINE_CHARS || text.includes("\n");
        return (
          <div key={name} class={isBlock ? "block" : undefined}>
            <dt>{name}</dt>
            <dd>{isBlock ? <Data value={text} /> : <Prose text={text} />}</dd>
          </div>
        );
      })}
    </dl>
  );
}

function Turns({ title, turns }: { title: string; turns: Turn[] }): VNode {
  const [all, setAll] = useState(false);
  const find = useContext(Sought);
  const lastHit = useMemo(
    () => turns.findLastIndex(({ parts }) => find(JSON.stringify(parts)).length > 0),
    [turns, find],
  );
  const folded = all ? 0 : Math.max(0, Math.min(turns.length - LATEST_TURNS, lastHit === -1 ? Infinity : lastHit));
  return (
    <Group title={title} size={turns.length} open>
      {folded > 0 && (
        <button type="button" class="button small" onClick={() => setAll(true)}>
          Show {plural(folded, "earlier message")}
        </button>
      )}
      {turns.slice(folded).map((turn, offset) => (
        <div key={folded + offset} class="turn">
          <b class="capitalised">{turn.role}</b>
          <Parts turn={turn} />
        </div>
      ))}
    </Group>
  );
}

function SpanBody({
  span,
  findings,
  traceStartMs,
  counted,
  passages,
}: Omit<Props, "node"> & { span: SpanRecord }): VNode {
  const { attributes, resource, events, links = [] } = span;
  const usage = usageOf(span);
  const billed = kindOf(span) === "model" && (tokensOf(usage) > 0 || usage.cost_usd > 0);
  const firstChunk = attributes[attr.ATTR_TIME_TO_FIRST_CHUNK];
  const allowed = attributes[attr.ATTR_GUARD_ACTION] === "allow" && marksOf(span).length === 0;
  const names = Object.keys(attributes).filter((name) => !CONTENT.has(name));
  const [input, output] = useMemo(() => [inputOf(span), outputOf(span)], [span]);
  return (
    <>
      <div class="card-body">
        <Marks span={span} />
        <Evidence span={span} />
        <Findings of={findings} />
        <Facts
          of={{
            Start: `+${duration(span.startMs - traceStartMs)}`,
            Duration: duration(span.endMs - span.startMs),
            "First chunk": typeof firstChunk === "number" && duration(firstChunk * 1000),
            Tokens: billed && `${count(usage.input_tokens)} in, ${count(usage.output_tokens)} out`,
            Cost: billed && <Cost of={usage} />,
            Guards: allowed && "Allowed",
            "Span id": span.spanId,
          }}
        />
        {!counted && (
          <p class="muted">A span inside this one reports the same call, so the totals leave this one out.</p>
        )}
        <WithPassage span={span} passages={passages}>
          <Payloads span={span} />
        </WithPassage>
      </div>
      <Turns title="Input" turns={input} />
      <Turns title="Output" turns={output} />
      <Group title="Attributes" size={names.length} open>
        <Pairs of={attributes} names={names} />
      </Group>
      <Group title="Events" size={events.length} open={events.some(({ name }) => name !== attr.EVENT_FINDING)}>
        {events.map(({ name, timeMs, attributes }, place) => (
          <div key={place} class="labelled">
            <h3>
              {name}
              {timeMs >= traceStartMs && ` at +${duration(timeMs - traceStartMs)}`}
            </h3>
            <Pairs of={attributes} />
          </div>
        ))}
      </Group>
      <Group title="Links" size={links.length}>
        {links.map(({ traceId, spanId }) => (
          <a key={traceId + spanId} href={tracePath(traceId, spanId)}>
            {traceId}
          </a>
        ))}
      </Group>
      <Group title="Resource" size={Object.keys(resource).length}>
        <Pairs of={resource} />
      </Group>
    </>
  );
}

interface Props {
  node: TreeNode;
  findings: StoredFinding[] | undefined;
  traceStartMs: number;
  counted: boolean;
  passages: Passages;
}

export function SpanPanel({ node: { id, span }, ...rest }: Props): VNode {
  const panel = useRef<HTMLElement>(null);
  const find = useContext(Sought);
  // Within the panel alone, since the page must not move under someone who is typing.
  useLayoutEffect(() => {
    const { current: element } = panel;
    const hit = element?.querySelector("mark.hit")?.getBoundingClientRect();
    if (element && hit && hit.bottom > innerHeight) element.scrollBy(0, hit.top - innerHeight / 2);
  }, [find]);
  return (
    <section ref={panel} class="card span-panel" aria-label="Selected span">
      <header class="card-header">
        <SpanIcon span={span} />
        <h2>{span ? titleOf(span) : "Missing span"}</h2>
        <div class="actions">
          {span && <CopyButton text={() => JSON.stringify(span, null, 2)} label="Copy the span as JSON" />}
        </div>
      </header>
      {span ? (
        <SpanBody span={span} {...rest} />
      ) : (
        <p class="card-body muted">
          Other spans name {id} as their parent, but it has not arrived. It may still be running, its process may have
          died, or it may have gone to another backend.
        </p>
      )}
    </section>
  );
}
