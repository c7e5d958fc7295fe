import type { HrTime } from "@opentelemetry/api";

const MAX_DRIFT_MS = 100;
let origin = performance.timeOrigin;

/** Epoch milliseconds with a fraction, so that spans which start within one millisecond keep their order. */
export function now(): number {
  const elapsed = performance.now();
  const wall = Date.now();
  // The monotonic clock stands still while a machine sleeps.
  if (Math.abs(origin + elapsed - wall) > MAX_DRIFT_MS) origin = wall - elapsed;
  return origin + elapsed;
}

export function toHrTime(epochMs: number): HrTime {
  const seconds = Math.floor(epochMs / 1000);
  return [seconds, Math.floor((epochMs - seconds * 1000) * 1e6)];
}

export function secondsBetween(start: HrTime, end: HrTime): number {
  return end[0] - start[0] + (end[1] - start[1]) / 1e9;
}
