/** Sessions and findings in the shapes of MIMORI's read API, whichever way they came in. */

import { type EventType, eventsOf } from "../../exporter/mimori/events.ts";
import { selectedRuns } from "../analysis/stored-runs.ts";
import type { Severity, StoredFinding, TraceDetail } from "../api-types.ts";
import type { FindingWithTrace } from "../control/findings.ts";
import { agentIdOf, derivedUuid, sessionIdOf } from "../ids.ts";
import type { Stores } from "../services.ts";
import type { Attributes } from "../span.ts";
import { entryOf } from "../store/figures.ts";
import { isoTime } from "../store/summaries.ts";
import { eventOf } from "./event-store.ts";
import { verdictOf } from "./ingest.ts";
import { MIMORI_SCOPE } from "./spans.ts";

export const MAX_RUNS = 10_000;
const CONFIDENCE: Record<Severity, number> = { low: 0.5, medium: 0.7, high: 0.85, critical: 0.95 };

export interface Detection {
  id: string;
  layer: string;
  category: string;
  severity: Severity;
  verdict: string;
  confidence: number;
  created_at: string;
  resolved_at: string | null;
}

export interface SessionEvent {
  id: string;
  event_type: EventType;
  sequence_number: number;
  payload: Attributes;
  created_at: string;
  detections: Detection[];
}

function detectionOf(finding: Omit<StoredFinding, "stopped">): Detection {
  const { id, source, category, severity, time_ms, resolved_ms } = finding;
  return {
    id,
    layer: source === "judge" ? "llm_judge" : "rule",
    category,
    severity,
    verdict: verdictOf(severity),
    confidence: CONFIDENCE[severity],
    created_at: isoTime(time_ms),
    resolved_at: resolved_ms === null ? null : isoTime(resolved_ms),
  };
}

/** A span's findings stand on its first event, unless it came as MIMORI's events, which have their own. */
const eventIdOf = (traceId: string, place: number | string): string => derivedUuid("event", traceId, place);

function detectionsByEvent(findings: readonly FindingWithTrace[]): Map<string, Detection[]> {
  const byEvent = new Map<string, Detection[]>();
  for (const finding of findings) {
    const id = eventIdOf(finding.trace_id, finding.sequence_number ?? finding.span_id);
    entryOf(byEvent, id, () => []).push(detectionOf(finding));
  }
  return byEvent;
}

async function eventsOfRun(
  { traces, control }: Stores,
  { trace, spans, findings }: TraceDetail,
): Promise<SessionEvent[]> {
  const sent = spans[0]?.scope === MIMORI_SCOPE ? await traces.getMimoriEvents(trace.trace_id) : [];
  const ids = findings.map(({ id }) => id);
  const detections = detectionsByEvent(ids.length > 0 ? await control.findings.findRows({ ids }, ids.length) : []);
  const events =
    sent.length > 0
      ? sent.map(eventOf).map((event) => ({ ...event, event_type: event.type, place: event.sequence }))
      : spans
          .flatMap((span) =>
            eventsOf(span).map((event, n) => ({
              ...event,
              sequence: 0,
              place: n ? `${span.spanId} ${n}` : span.spanId,
            })),
          )
          .sort((a, b) => a.timeMs - b.timeMs);
  return events.map(({ event_type, sequence, payload, timeMs, place }) => {
    const id = eventIdOf(trace.trace_id, place);
    const created_at = isoTime(timeMs);
    return { id, event_type, sequence_number: sequence, payload, created_at, detections: detections.get(id) ?? [] };
  });
}

/** Oldest first. Events that were made from spans are numbered here. */
export async function sessionEvents(stores: Stores, sessionId: string): Promise<SessionEvent[]> {
  const runs: SessionEvent[][] = [];
  for await (const run of selectedRuns(stores.traces, { session_id: sessionId }, MAX_RUNS))
    runs.push(await eventsOfRun(stores, run));
  const events = runs.reverse().flat();
  for (const [place, event] of events.entries()) event.sequence_number ||= place + 1;
  return events;
}

export function withEvent(finding: FindingWithTrace): Detection & { event: object } {
  const { trace_id, span_id, sequence_number, agent, session } = finding;
  const owner = { id: agentIdOf(agent), name: agent };
  const event = {
    id: eventIdOf(trace_id, sequence_number ?? span_id),
    sequence_number,
    trace_id,
    span_id,
    session: { id: session && sessionIdOf(agent, session), external_session_id: session, agent: owner },
  };
  return { ...detectionOf(finding), event };
}
