import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { SpanRecord, TraceDetail, TraceSummary } from "../../collector/api-types.ts";
import { tracePath } from "../../collector/dashboard-paths.ts";
import { ATTR_SPEAKERS_FROM_TEXT, titleOf } from "../../collector/span.ts";
import { Cost } from "../components/figures.tsx";
import { Card } from "../components/page.tsx";
import { Text } from "../components/text.tsx";
import { count, fullTime } from "../format.ts";
import { Evidence, passagesOf, WithPassage } from "./evidence.tsx";
import { shortName } from "./span-labels.ts";
import { bySpan, Findings, Marks, NotCaptured, Parts, Payloads, payloadsOf, SpanIcon } from "./span-parts.tsx";
import { type Entry, transcriptOf } from "./transcript.ts";

interface Props {
  /** Oldest first. */
  runs: readonly TraceDetail[];
  pageSize: number;
  selectedId?: string;
  onSelect(span: SpanRecord): void;
  /** Shown before the first entry. */
  children?: ComponentChildren;
}

function Speaker({ span, agent, turn, namesAgent }: Entry & { namesAgent: boolean }): VNode {
  if (!turn) {
    return (
      <>
        <SpanIcon span={span} />
        <span>
          <Text of={shortName(span)} />
          {namesAgent && <small>by {agent}</small>}
        </span>
      </>
    );
  }
  const isAgent = turn.role === "assistant" && agent !== "";
  return (
    <span>
      {isAgent && <Text of={agent} />}
      {isAgent ? <small class="capitalised">{turn.role}</small> : <span class="capitalised role">{turn.role}</span>}
      {!isAgent && namesAgent && <small>to {agent}</small>}
    </span>
  );
}

function RunStart({ trace }: { trace: TraceSummary }): VNode {
  return (
    <p class="run-start">
      <a href={tracePath(trace.trace_id)}>{fullTime(trace.start_ms)}</a>
      <Text of={[trace.agent, trace.user].filter(Boolean).join(" for ")} />
      <Cost of={trace} />
    </p>
  );
}

export function Conversation({ runs, pageSize, selectedId, onSelect, children }: Props): VNode {
  const { entries, findings, passages, namesAgent, hasGuessedSpeakers } = useMemo(() => {
    const spans = runs.flatMap((run) => run.spans);
    const entries = transcriptOf(
      spans,
      runs.flatMap((run) => run.uncounted),
    );
    return {
      entries,
      findings: new Map(runs.map((run) => [run.trace.trace_id, bySpan(run.findings)])),
      passages: passagesOf(spans),
      namesAgent: new Set(entries.map(({ agent }) => agent)).size > 1,
      hasGuessedSpeakers: spans.some(({ attributes }) => attributes[ATTR_SPEAKERS_FROM_TEXT]),
    };
  }, [runs]);
  const selectedPlace = entries.findIndex(({ span }) => span.spanId === selectedId);
  const selectedStart = selectedPlace - (selectedPlace % pageSize);
  const [start, setStart] = useState(selectedPlace === -1 ? 0 : selectedStart);
  useLayoutEffect(() => {
    if (selectedPlace !== -1) setStart(selectedStart);
  }, [selectedId]);
  const end = Math.min(entries.length, start + pageSize);
  const captured = entries.some(({ span, turn }) => turn || payloadsOf(span).length > 0);
  const paging = captured && (start > 0 || end < entries.length) && (
    <>
      <span class="muted">
        {count(start + 1)}–{count(end)} of {count(entries.length)}
      </span>
      <button type="button" class="button small" disabled={start === 0} onClick={() => setStart(start - pageSize)}>
        Earlier
      </button>
      <button type="button" class="button small" disabled={end === entries.length} onClick={() => setStart(end)}>
        Later
      </button>
    </>
  );

  function entryAt(entry: Entry, place: number): ComponentChildren {
    const { span, turn } = entry;
    const beginsRun = runs.length > 1 && (place === start || entries[place - 1]?.span.traceId !== span.traceId);
    const run = beginsRun && runs.find(({ trace }) => trace.trace_id === span.traceId);
    return [
      run && <RunStart key={span.traceId} trace={run.trace} />,
      <div key={place} class="entry" aria-current={span.spanId === selectedId}>
        <button type="button" class="speaker" title={`Show ${titleOf(span)}`} onClick={() => onSelect(span)}>
          <Speaker {...entry} namesAgent={namesAgent} />
        </button>
        <div class="stack tight">
          <WithPassage span={span} quoted={turn?.parts.map(({ id }) => id)} passages={passages}>
            {turn ? (
              <Parts turn={turn} />
            ) : (
              <div class="payloads">
                <Payloads span={span} dense />
              </div>
            )}
          </WithPassage>
          {!turn && <Marks span={span} />}
          {!turn && <Evidence span={span} />}
          {entries[place + 1]?.span !== span && <Findings of={findings.get(span.traceId)?.get(span.spanId)} />}
        </div>
      </div>,
    ];
  }

  return (
    <Card title="Conversation" actions={paging}>
      {start === 0 && children}
      {captured ? (
        entries.slice(start, end).flatMap((entry, offset) => entryAt(entry, start + offset))
      ) : (
        <div class="card-body">
          <NotCaptured />
        </div>
      )}
      {hasGuessedSpeakers && (
        <p class="run-start">Each prompt came as one text, so a result that imitates a speaker would show as theirs.</p>
      )}
    </Card>
  );
}
