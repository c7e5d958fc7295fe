import { setImmediate as nextTurn } from "node:timers/promises";
import type { TraceDetail } from "../api-types.ts";
import type { TraceFilter, TraceReader } from "../store/trace-store.ts";
import { batchesOf } from "./batches.ts";

const PAGE = 500;

/** Up to `limit` whole traces, newest first. Other requests are served between pages. */
export async function* selectedRuns(
  store: TraceReader,
  filter: TraceFilter,
  limit: number,
): AsyncGenerator<TraceDetail> {
  let cursor: string | undefined;
  for (let left = limit; left > 0; await nextTurn()) {
    const { traces, next } = await store.findTraces(filter, { limit: Math.min(left, PAGE), cursor });
    for (const batch of batchesOf(traces)) yield* await store.getTraces(batch.map(({ trace_id }) => trace_id));
    if (next === null) return;
    left -= traces.length;
    cursor = next;
  }
}
