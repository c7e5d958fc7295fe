/** Sessions and findings in the shapes of MIMORI's read API, whichever way they came in. */

import { type EventType, eventsOf } from "../../exporter/mimori/events.ts";
import { oldestFirst } from "../analysis/stored-runs.ts";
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

/** Each payload may hold a whole history, so events are made one at a time, and none is kept. */
async function* eventsOfRun(
  { traces, control }: Stores,
  { trace, spans, findings }: TraceDetail,
): AsyncGenerator<SessionEvent> {
  const sent = spans[0]?.scope === MIMORI_SCOPE ? await traces.getMimoriEvents(trace.trace_id) : [];
  const ids = findings.map(({ id }) => id);
  const detections = detectionsByEvent(ids.length > 0 ? await control.findings.findRows({ ids }, ids.length) : []);
  const placed = (place: number | string, timeMs: number) => {
    const id = eventIdOf(trace.trace_id, place);
    return { id, created_at: isoTime(timeMs), detections: detections.get(id) ?? [] };
  };
  for (const row of sent) {
    const { type, sequence, payload, timeMs } = eventOf(row);
    yield { event_type: type, sequence_number: sequence, payload, ...placed(sequence, timeMs) };
  }
  if (sent.length > 0) return;
  const times = spans.flatMap((span) => eventsOf(span).map(({ timeMs }, n) => ({ span, n, timeMs })));
  for (const { span, n, timeMs } of times.sort((a, b) => a.timeMs - b.timeMs)) {
    const { event_type, payload } = eventsOf(span)[n] as Pick<SessionEvent, "event_type" | "payload">;
    yield { event_type, sequence_number: 0, payload, ...placed(n ? `${span.spanId} ${n}` : span.spanId, timeMs) };
  }
}

/** Oldest first. Events that were made from spans are numbered here. */
export async function* sessionEvents(stores: Stores, sessionId: string): AsyncGenerator<SessionEvent> {
  let count = 0;
  for await (const run of oldestFirst(stores.traces, { session_id: sessionId }, MAX_RUNS)) {
    for await (const event of eventsOfRun(stores, run)) {
      count++;
      yield { ...event, sequence_number: event.sequence_number || count };
    }
  }
}

export async function* sessionEventsJson(stores: Stores, sessionId: string): AsyncGenerator<string> {
  yield `{"session_id":${JSON.stringify(sessionId)},"events":[`;
  let comma = "";
  for await (const event of sessionEvents(stores, sessionId)) {
    yield comma + JSON.stringify(event);
    comma = ",";
  }
  yield "]}";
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
