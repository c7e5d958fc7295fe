import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { TraceDetail } from "../../collector/api-types.ts";
import type { Approval } from "../../collector/approvals/types.ts";
import { Loaded } from "../components/page.tsx";
import { Text } from "../components/text.tsx";
import { useQuery } from "../data/use-query.ts";
import { shortName } from "../trace/span-labels.ts";
import { Findings, NotCaptured, Parts, Payloads, payloadsOf } from "../trace/span-parts.tsx";
import { transcriptOf } from "../trace/transcript.ts";

const MAX_ENTRIES = 40;

interface Runs {
  traces: TraceDetail[];
  earlier: boolean;
}

function Entries({ traces, earlier }: Runs): VNode {
  const entries = useMemo(
    () =>
      transcriptOf(
        traces.flatMap(({ spans }) => spans),
        traces.flatMap(({ uncounted }) => uncounted),
      ).filter(({ span, turn }) => (turn ? turn.role !== "system" : payloadsOf(span).length > 0)),
    [traces],
  );
  const shown = entries.slice(-MAX_ENTRIES);
  const findings = traces.flatMap((detail) => detail.findings);
  const list = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => list.current?.closest("section")?.scrollTo(0, 1e9), [entries.length]);
  if (traces.length === 0) return <p class="muted">The collector has nothing from this run or its session yet.</p>;
  if (entries.length === 0) return <NotCaptured />;
  return (
    <div ref={list} class="stack">
      {(earlier || shown.length < entries.length) && <p class="muted">Earlier turns are in the session's traces.</p>}
      {shown.map(({ span, turn }, place) => (
        <div key={place} class="stack tight">
          <b class={turn && "capitalised"}>
            <Text of={turn ? turn.role : shortName(span)} />
          </b>
          {turn ? <Parts turn={turn} /> : <Payloads span={span} dense />}
          {shown[place + 1]?.span !== span && (
            <Findings of={findings.filter(({ span_id }) => span_id === span.spanId)} />
          )}
        </div>
      ))}
    </div>
  );
}

function Conversation({ id }: { id: string }): VNode {
  return (
    <Loaded query={useQuery<Runs>(`/api/approvals/${id}/conversation`, "traces")}>
      {(runs) => <Entries {...runs} />}
    </Loaded>
  );
}

/** It scrolls within the card, so that no button moves as it loads. It loads only while it is on the screen. */
export function ConversationSoFar({ approval }: { approval: Approval }): VNode {
  const pane = useRef<HTMLElement>(null);
  const [visible, setVisible] = useState(false);
  useEffect(() => {
    const observer = new IntersectionObserver((seen) => setVisible(seen.at(-1)?.isIntersecting ?? false), {
      rootMargin: "400px",
    });
    observer.observe(pane.current as HTMLElement);
    return () => observer.disconnect();
  }, []);
  return (
    <div class="so-far">
      <h3>Conversation so far</h3>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <section ref={pane} aria-label={`Conversation before ${approval.tool} ${approval.id.slice(0, 8)}`} tabIndex={0}>
        {visible && <Conversation id={approval.id} />}
      </section>
    </div>
  );
}
