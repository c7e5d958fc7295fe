import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Approval, ConversationSoFar as Runs } from "../../collector/approvals/types.ts";
import { Loaded } from "../components/page.tsx";
import { Text } from "../components/text.tsx";
import { request } from "../data/api.ts";
import { useLoad } from "../data/use-query.ts";
import { shortName } from "../trace/span-labels.ts";
import { Findings, Marks, NotCaptured, Parts, Payloads, payloadsOf } from "../trace/span-parts.tsx";
import { transcriptOf } from "../trace/transcript.ts";

const MAX_ENTRIES = 40;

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
  const lastRequest = useRef<HTMLDivElement>(null);
  const requestPlace = Math.max(
    0,
    shown.findLastIndex(({ turn }) => turn?.role === "user"),
  );
  // It opens on what the user last asked for.
  useLayoutEffect(
    () => void lastRequest.current?.closest("section")?.scrollTo(0, lastRequest.current.offsetTop),
    [requestPlace, shown.length > 0],
  );
  if (traces.length === 0) return <p class="muted">The collector has nothing from this run or its session yet.</p>;
  if (entries.length === 0) return <NotCaptured />;
  return (
    <div class="stack">
      {(earlier || shown.length < entries.length) && <p class="muted">Earlier turns are in the session's traces.</p>}
      {shown.map(({ span, agent, turn }, place) => (
        <div key={place} ref={place === requestPlace ? lastRequest : undefined} class="stack tight">
          <p>
            <b class={turn && "capitalised"}>
              <Text of={turn ? turn.role : shortName(span)} />
            </b>{" "}
            {turn?.role === "assistant" && (
              <span class="muted">
                <Text of={agent} />
              </span>
            )}
          </p>
          {turn ? <Parts turn={turn} /> : <Payloads span={span} dense />}
          {!turn && <Marks span={span} />}
          {shown[place + 1]?.span !== span && (
            <Findings of={findings.filter(({ span_id }) => span_id === span.spanId)} />
          )}
        </div>
      ))}
    </div>
  );
}

/** It scrolls within the card, so that no button moves as it loads. It loads only while it is on the screen. */
export function ConversationSoFar({ approval }: { approval: Approval }): VNode {
  const pane = useRef<HTMLElement>(null);
  const [visible, setVisible] = useState(false);
  const last = useRef<Runs | undefined>(undefined);
  const query = useLoad(String(visible), visible ? ["traces"] : [], async (signal) => {
    if (visible) last.current = await request<Runs>(`/api/approvals/${approval.id}/conversation`, { signal });
    return last.current;
  });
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
        <Loaded query={query}>{(runs) => runs && <Entries {...runs} />}</Loaded>
      </section>
    </div>
  );
}
