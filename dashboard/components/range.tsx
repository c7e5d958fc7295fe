import type { VNode } from "preact";
import { dayAndTime } from "../format.ts";
import { type Params, setParams, useParams } from "../router.ts";
import { Segments } from "./filters.tsx";

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const DAY_MS = 24 * HOUR_MS;
/** Totals are kept in buckets. A range starts where one does, so that every page means the same runs by it. */
const RANGES = new Map([
  ["1h", { ms: HOUR_MS, bucketMs: MINUTE_MS }],
  ["24h", { ms: DAY_MS, bucketMs: HOUR_MS }],
  ["7d", { ms: 7 * DAY_MS, bucketMs: 3 * HOUR_MS }],
  ["30d", { ms: 30 * DAY_MS, bucketMs: DAY_MS }],
]);

export const USUAL_RANGE = "24h";

function startOf(range: unknown): number | undefined {
  const length = RANGES.get(String(range));
  return length && Math.floor((Date.now() - length.ms) / length.bucketMs) * length.bucketMs;
}

/** The API's `from` and `to`. A named range ends now, so call this for each request. */
export function periodOf({ range, from, to }: Params): Params {
  return from || to ? { from, to } : { from: startOf(range) };
}

function TimeInput({ param, label }: { param: string; label: string }): VNode {
  const date = new Date(Number(useParams()[param]));
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return (
    <input
      type="datetime-local"
      aria-label={label}
      value={Number.isNaN(local.getTime()) ? "" : local.toISOString().slice(0, 16)}
      onChange={({ currentTarget: { value } }) => Date.parse(value) > 0 && setParams({ [param]: Date.parse(value) })}
    />
  );
}

/** `usual` is the range when the address names none: a length, or "All". */
export function RangePicker({ usual }: { usual: string }): VNode {
  const { range = usual, from, to } = useParams();
  const chosen = from || to ? "Custom" : range;
  const names = [...new Set([...RANGES.keys(), usual, "Custom"])];
  const start = startOf(chosen);
  function choose(name: string): void {
    const now = Date.now();
    if (name !== "Custom") setParams({ range: name === usual ? null : name, from: null, to: null });
    else if (chosen !== name) setParams({ range: null, from: startOf(range) ?? now - DAY_MS, to: now });
  }
  return (
    <>
      {chosen === "Custom" && <TimeInput param="from" label="From" />}
      {chosen === "Custom" && <TimeInput param="to" label="To" />}
      {start && <span class="muted">Since {dayAndTime(start)}</span>}
      <Segments label="Time range" options={names.map((name) => [name, name])} chosen={chosen} onChoose={choose} />
    </>
  );
}
