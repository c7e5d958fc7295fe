import { setImmediate as nextTurn } from "node:timers/promises";
import type { TraceDetail } from "../api-types.ts";
import type { Database } from "../store/database.ts";
import { detailsOf } from "../store/details.ts";
import { findTraceRows, type TraceFilter } from "../store/traces.ts";
import { batchesOf } from "./batches.ts";

const PAGE = 500;

/** Up to `limit` whole traces, newest first. Other requests are served between pages. */
export async function* selectedRuns(db: Database, filter: TraceFilter, limit: number): AsyncGenerator<TraceDetail> {
  let cursor: string | undefined;
  for (let left = limit; left > 0; await nextTurn()) {
    const [rows, next] = await findTraceRows(db, filter, Math.min(left, PAGE), cursor);
    for (const batch of batchesOf(rows)) yield* await detailsOf(db, batch);
    if (next === null) return;
    left -= rows.length;
    cursor = next;
  }
}
