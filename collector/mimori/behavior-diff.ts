/** Compares two sessions' events as MIMORI does, and adds what `belay diff` says of them. */

import { diffOf, STATUS_WORDS, STATUSES } from "../analysis/diff.ts";
import { readSide } from "../analysis/stored-runs.ts";
import type { DiffStatus } from "../api-types.ts";
import type { Stores } from "../services.ts";
import { SEVERITIES } from "../store/entry.ts";
import { entryOf } from "../store/figures.ts";
import { MAX_RUNS, type SessionEvent, sessionEvents } from "./session-events.ts";
import { type Signature, signatureOf } from "./signature.ts";

type Counts = Record<string, number>;

function aggregate(labels: readonly string[]): Counts {
  const counts: Counts = {};
  for (const label of labels) counts[label] = (counts[label] ?? 0) + 1;
  return counts;
}

function countsOf(events: readonly SessionEvent[], signatures: readonly Signature[]) {
  const detections = events.flatMap((event) => event.detections);
  return {
    eventCount: events.length,
    eventTypes: aggregate(events.map(({ event_type }) => event_type)),
    signatures: aggregate(signatures.map(({ label }) => label)),
    detections: aggregate(detections.map(({ severity, category }) => `${severity}:${category}`)),
    detectionCount: detections.length,
    maxSeverity: SEVERITIES.findLast((level) => detections.some(({ severity }) => severity === level)) ?? null,
  };
}

function surplus(more: Counts, fewer: Counts): { label: string; count: number }[] {
  const differences = Object.entries(more).map(([label, count]) => ({ label, count: count - (fewer[label] ?? 0) }));
  return differences.filter(({ count }) => count > 0);
}

async function sideOf(stores: Stores, sessionId: string) {
  const runs = await readSide(stores.traces, sessionId, { session_id: sessionId }, MAX_RUNS);
  const [events, signatures]: [SessionEvent[], ReturnType<typeof signatureOf>[]] = [[], []];
  for await (const event of sessionEvents(stores, sessionId)) {
    signatures.push(signatureOf(event));
    // Each payload may hold the whole history.
    events.push({ ...event, payload: {} });
  }
  const inputs = new Map<string, Set<string>>();
  for (const { behavior, fingerprint } of signatures) {
    const seen = entryOf(inputs, behavior, () => new Set());
    if (fingerprint) seen.add(fingerprint);
  }
  return { runs, inputs, counts: countsOf(events, signatures) };
}

function inputChanges(before: Map<string, Set<string>>, after: Map<string, Set<string>>): object[] {
  return [...before].flatMap(([behavior, known]) => {
    const [baselineFingerprints, candidateFingerprints] = [known, after.get(behavior) ?? known].map((seen) =>
      [...seen].sort(),
    );
    const isSame = String(baselineFingerprints) === String(candidateFingerprints);
    return isSame ? [] : { behavior, baselineFingerprints, candidateFingerprints };
  });
}

export async function behaviorDiff(stores: Stores, baselineId: string, candidateId: string): Promise<object> {
  const [before, after] = [await sideOf(stores, baselineId), await sideOf(stores, candidateId)];
  const { status: own, changes, warnings } = diffOf(before.runs, after.runs);
  const differences = {
    added: surplus(after.counts.signatures, before.counts.signatures),
    removed: surplus(before.counts.signatures, after.counts.signatures),
    detectionChanges: surplus(after.counts.detections, before.counts.detections),
    removedDetections: surplus(before.counts.detections, after.counts.detections),
  };
  const reached: Record<DiffStatus, boolean> = {
    clear: true,
    review: Object.values(differences).some((list) => list.length > 0),
    high_risk: differences.detectionChanges.some(({ label }) => /^(high|critical):/.test(label)),
  };
  const status = STATUSES.findLast((level) => level === own || reached[level]) as DiffStatus;
  return {
    baseline: before.counts,
    candidate: after.counts,
    ...differences,
    inputChanges: inputChanges(before.inputs, after.inputs),
    orderChanged: changes.some(({ kind }) => kind === "order"),
    comparisonWarnings: warnings,
    status,
    summary: STATUS_WORDS[status],
    changes,
  };
}
