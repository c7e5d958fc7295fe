/** What `belay diff` says of two sessions, in the shape of MIMORI's answer. */
import { diffOf } from "../analysis/diff.ts";
import { Profile } from "../analysis/profile.ts";
import { selectedRuns } from "../analysis/stored-runs.ts";
import type { Database } from "../store/database.ts";
import { SEVERITIES } from "../store/entry.ts";
import { nameIn } from "./pairing.ts";
import { MAX_RUNS, type SessionEvent, sessionEvents } from "./session-events.ts";

type Counts = Record<string, number>;

function tally(labels: readonly string[]): Counts {
  const counts: Counts = {};
  for (const label of labels) counts[label] = (counts[label] ?? 0) + 1;
  return counts;
}

function signatureOf({ event_type, payload }: SessionEvent): string {
  const name = nameIn(payload)?.trim().toLowerCase();
  return name ? `${event_type}:${name}` : event_type;
}

function countsOf(events: readonly SessionEvent[]) {
  const detections = events.flatMap((event) => event.detections);
  return {
    eventCount: events.length,
    eventTypes: tally(events.map(({ event_type }) => event_type)),
    signatures: tally(events.map(signatureOf)),
    detections: tally(detections.map(({ severity, category }) => `${severity}:${category}`)),
    detectionCount: detections.length,
    maxSeverity: SEVERITIES.findLast((level) => detections.some(({ severity }) => severity === level)) ?? null,
  };
}

function surplus(more: Counts, fewer: Counts): { label: string; count: number }[] {
  const differences = Object.entries(more).map(([label, count]) => ({ label, count: count - (fewer[label] ?? 0) }));
  return differences.filter(({ count }) => count > 0);
}

async function sideOf(db: Database, sessionId: string) {
  const profile = await Profile.of(sessionId, selectedRuns(db, { session_id: sessionId }, MAX_RUNS));
  const shapesOf = (tool: string): string[] => [...(profile.shapes.get(tool)?.keys() ?? [])].sort();
  return { profile, shapesOf, counts: countsOf(await sessionEvents(db, sessionId)) };
}

export async function behaviorDiff(db: Database, baselineId: string, candidateId: string): Promise<object> {
  const [before, after] = [await sideOf(db, baselineId), await sideOf(db, candidateId)];
  const { status, summary, changes, warnings } = diffOf(before.profile, after.profile, MAX_RUNS);
  const reshaped = new Set(changes.filter(({ kind }) => kind === "arguments").map(({ subject }) => subject));
  return {
    baseline: before.counts,
    candidate: after.counts,
    added: surplus(after.counts.signatures, before.counts.signatures),
    removed: surplus(before.counts.signatures, after.counts.signatures),
    detectionChanges: surplus(after.counts.detections, before.counts.detections),
    removedDetections: surplus(before.counts.detections, after.counts.detections),
    inputChanges: [...reshaped].map((tool) => ({
      behavior: `tool_start:${tool.toLowerCase()}`,
      baselineFingerprints: before.shapesOf(tool),
      candidateFingerprints: after.shapesOf(tool),
    })),
    orderChanged: changes.some(({ kind }) => kind === "order"),
    comparisonWarnings: warnings,
    status,
    summary,
    changes,
  };
}
