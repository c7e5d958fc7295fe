import { randomUUID } from "node:crypto";
import { z } from "zod";
import { ATTR_CONVERSATION_ID, ATTR_SERVICE_NAME } from "../../core/attributes.ts";
import type { Severity } from "../../core/pipeline/verdict.ts";
import { redact } from "../../core/redaction/index.ts";
import { EVENT_TYPES } from "../../exporter/mimori/events.ts";
import { derivedId, sessionIdOf } from "../ids.ts";
import { isTooDeep } from "../ingest/limits.ts";
import { normalise } from "../ingest/normalise.ts";
import { scrubFields, storedId } from "../ingest/scrub.ts";
import type { Services } from "../services.ts";
import { type Attributes, isObject, type SpanRecord } from "../span.ts";
import type { Entry } from "../store/entry.ts";
import { labelOf, nameOf } from "../store/span-facts.ts";
import { storeEvents } from "./event-store.ts";
import { findingsIn, withoutEchoes } from "./findings.ts";
import { type Call, isOpen, type MimoriEvent } from "./pairing.ts";
import { type MimoriSession, spanOf } from "./spans.ts";

/** MIMORI's client stops at 100 levels. */
const MAX_PAYLOAD_DEPTH = 120;

const words = (most: number): z.ZodString => z.string().trim().min(1).max(most);

export const envelopeSchema = z.object({
  agent_name: words(200),
  session_id: words(500).optional(),
  framework: words(100).optional(),
  events: z.array(z.unknown()).max(500),
});

const eventSchema = z.object({
  event_type: z.enum(EVENT_TYPES),
  sequence_number: z.int().min(1),
  payload: z
    .custom<Attributes>(isObject, "must be an object")
    .refine((payload) => !isTooDeep(payload, MAX_PAYLOAD_DEPTH), `must nest at most ${MAX_PAYLOAD_DEPTH} levels deep`),
  timestamp: z.iso.datetime({ offset: true }).optional(),
});

/** Of a session's newest findings, so many are looked through for one that a new event only repeats. */
const MAX_KNOWN_FINDINGS = 1000;

export interface Receipt {
  accepted: number;
  session_id: string;
  session_record_id: string;
  immediate_detections: { event_sequence_number: number; category: string; severity: Severity; verdict: string }[];
  skipped?: { index: number; reason: string }[];
}

export function verdictOf(severity: Severity): string {
  return severity === "high" || severity === "critical" ? "malicious" : "suspicious";
}

/** Stores one request of MIMORI's ingest protocol. A session becomes one trace. */
export async function ingestEvents(
  { ingest, traces, control }: Services,
  envelope: z.output<typeof envelopeSchema>,
): Promise<Receipt> {
  const now = Date.now();
  const agent = nameOf(redact(envelope.agent_name)) as string;
  const sessionName = envelope.session_id ?? `sess_${randomUUID()}`;
  const session: MimoriSession = {
    traceId: derivedId(32, "mimori", envelope.agent_name, sessionName),
    agent,
    session: labelOf(storedId(sessionName, ATTR_CONVERSATION_ID)) as string,
    framework: envelope.framework && nameOf(redact(envelope.framework)),
  };
  await ingest.detector.refresh();
  const sent: MimoriEvent[] = [];
  const skipped: Receipt["skipped"] = [];
  for (const [index, item] of envelope.events.entries()) {
    const { data, error } = eventSchema.safeParse(item);
    if (error) {
      skipped.push({ index, reason: `${error.issues[0]?.path.join(".") || "event"}: ${error.issues[0]?.message}` });
      continue;
    }
    const { event_type: type, sequence_number: sequence, payload, timestamp } = data;
    const given = timestamp === undefined ? now : Date.parse(timestamp);
    const findings = findingsIn(type, payload, ingest.detector);
    sent.push({
      sequence,
      type,
      timeMs: given > 0 && given < now ? given : now,
      findings,
      payload: scrubFields(payload, ingest.mask),
    });
  }

  const flagged = new Map(sent.map(({ sequence, findings }) => [sequence, findings]));
  const known = sent.some(({ findings }) => findings.length > 0)
    ? await control.findings.findRows({ trace_id: session.traceId }, MAX_KNOWN_FINDINGS)
    : [];
  const events = withoutEchoes(sent, known, ingest.detector);
  const recordId = sessionIdOf(agent, session.session);
  const resource = { [ATTR_SERVICE_NAME]: agent };
  const finished: SpanRecord[] = [];
  const toEntry = (call: Call): Entry => {
    const span = spanOf(call, session, resource);
    normalise(span, ingest.price);
    if (!isOpen(call)) finished.push(span);
    return ingest.entryFor(span);
  };
  const accepted = await traces.edit([session.traceId], (editor) => {
    if (sent.length === 0) editor.listSession(session);
    return storeEvents(editor, session.traceId, events, toEntry);
  });
  ingest.announce(finished);
  return {
    accepted: accepted.length,
    session_id: sessionName,
    session_record_id: recordId,
    immediate_detections: accepted.flatMap(({ sequence }) =>
      (flagged.get(sequence) ?? []).map(({ category, severity }) => ({
        event_sequence_number: sequence,
        category,
        severity,
        verdict: verdictOf(severity),
      })),
    ),
    skipped: skipped.length > 0 ? skipped : undefined,
  };
}
