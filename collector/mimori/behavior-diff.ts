/** MIMORI's comparison of two sessions. Unlike `belay diff`, it counts any change of an input's value. */
import { STATUS_WORDS } from "../analysis/diff.ts";
import type { DiffStatus } from "../api-types.ts";
import { derivedId } from "../ids.ts";
import { type Attributes, isObject, objectOf } from "../span.ts";
import { SEVERITIES } from "../store/entry.ts";
import { entryOf } from "../store/figures.ts";
import { nameIn } from "./pairing.ts";
import type { SessionEvent } from "./session-events.ts";

const INPUT_KEYS =
  "input inputs arguments args kwargs parameters command sql url uri destination endpoint path prompt prompts messages tool_input interrupts".split(
    " ",
  );
/** What differs from one run to the next by itself. */
const NOISE = new Set("run_id parent_run_id tags metadata callbacks run_manager tool_call_id".split(" "));
const MESSAGE_NOISE = new Set(["id", "tool_call_id", "usage_metadata", "response_metadata"]);

type Counts = Map<string, number>;

function tally(labels: readonly string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const label of labels) counts.set(label, (counts.get(label) ?? 0) + 1);
  return counts;
}

function without(fields: Attributes, noise: ReadonlySet<string>): Attributes {
  return Object.fromEntries(Object.entries(fields).filter(([key]) => !noise.has(key)));
}

function canonical(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(canonical);
  if (!isObject(value)) return value;
  const fields = "type" in value && "content" in value ? without(value, MESSAGE_NOISE) : value;
  return {
    fields: Object.keys(fields)
      .sort()
      .map((key) => [key, canonical(fields[key])]),
  };
}

function inputsOf(payload: Attributes): unknown[] {
  const { tool, action, tool_call } = payload;
  const holders = [payload, tool, action, payload.function, tool_call, objectOf(tool_call).function].map(objectOf);
  const inputs = holders.flatMap((holder, place) =>
    INPUT_KEYS.flatMap((key) => {
      const value = key === "kwargs" && isObject(holder[key]) ? without(holder[key], NOISE) : holder[key];
      const isAbsent = value === undefined || (key === "kwargs" && Object.keys(objectOf(value)).length === 0);
      return isAbsent ? [] : [[place, key, canonical(value)]];
    }),
  );
  return typeof action === "string" ? [...inputs, action] : inputs;
}

function profileOf(events: readonly SessionEvent[]) {
  const fingerprints = new Map<string, Set<string>>();
  let isMasked = false;
  const order = events.map(({ event_type, payload }) => {
    const name = nameIn(payload)?.trim().toLowerCase();
    const identity = name ? `${event_type}:${name}` : event_type;
    const inputs = inputsOf(payload);
    if (inputs.length === 0) return identity;
    isMasked ||= JSON.stringify(inputs).includes("[REDACTED");
    const fingerprint = derivedId(64, inputs);
    entryOf(fingerprints, identity, () => new Set()).add(fingerprint);
    return `${identity}:inputs#${fingerprint}`;
  });
  const detections = events.flatMap((event) => event.detections);
  const counts = {
    eventTypes: tally(events.map(({ event_type }) => event_type)),
    signatures: tally(order),
    detections: tally(detections.map(({ severity, category }) => `${severity}:${category}`)),
  };
  const published = {
    eventCount: events.length,
    ...Object.fromEntries(Object.entries(counts).map(([name, each]) => [name, Object.fromEntries(each)])),
    detectionCount: detections.length,
    maxSeverity: SEVERITIES.findLast((level) => detections.some(({ severity }) => severity === level)) ?? null,
  };
  return { ...counts, order, fingerprints, isMasked, published };
}

function surplus(more: Counts, fewer: Counts): { label: string; count: number }[] {
  const differences = [...more].map(([label, count]) => ({ label, count: count - (fewer.get(label) ?? 0) }));
  return differences.filter(({ count }) => count > 0);
}

/** The events of one side that the other has too, in order. */
function shared(order: readonly string[], other: Counts): string {
  const left = new Map(other);
  const take = (signature: string): boolean => {
    const count = left.get(signature) ?? 0;
    left.set(signature, count - 1);
    return count > 0;
  };
  return order.filter(take).join("\n");
}

export function behaviorDiff(baseline: readonly SessionEvent[], candidate: readonly SessionEvent[]): object {
  const [before, after] = [profileOf(baseline), profileOf(candidate)];
  const changes = {
    added: surplus(after.signatures, before.signatures),
    removed: surplus(before.signatures, after.signatures),
    detectionChanges: surplus(after.detections, before.detections),
    removedDetections: surplus(before.detections, after.detections),
  };
  const inputChanges = [...after.fingerprints]
    .map(([behavior, prints]) => ({
      behavior,
      baselineFingerprints: [...(before.fingerprints.get(behavior) ?? [])].sort(),
      candidateFingerprints: [...prints].sort(),
    }))
    .filter((change) => change.baselineFingerprints.length > 0)
    .filter((change) => change.baselineFingerprints.join() !== change.candidateFingerprints.join());
  const orderChanged = shared(before.order, after.signatures) !== shared(after.order, before.signatures);
  const isEmpty = baseline.length === 0 || candidate.length === 0;
  const comparisonWarnings = [
    ...(isEmpty ? ["One of the sessions has no events."] : []),
    ...(before.isMasked || after.isMasked ? ["Some inputs are masked, which can hide a change."] : []),
  ];
  let status: DiffStatus = isEmpty || orderChanged || Object.values(changes).flat().length > 0 ? "review" : "clear";
  if (changes.detectionChanges.some(({ label }) => /^(high|critical):/.test(label))) status = "high_risk";
  const profiles = { baseline: before.published, candidate: after.published };
  return {
    ...profiles,
    ...changes,
    inputChanges,
    orderChanged,
    comparisonWarnings,
    status,
    summary: STATUS_WORDS[status],
  };
}
