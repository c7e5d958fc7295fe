import { setImmediate as nextTurn } from "node:timers/promises";
import { ATTR_TOOL_ARGUMENTS } from "../../core/attributes.ts";
import type { TraceDetail, TraceSummary } from "../api-types.ts";
import type { TraceFilter, TraceReader } from "../store/trace-store.ts";
import { readingOnly, readTraces, type SpanSource } from "../texts/read-traces.ts";
import { batchesOf } from "./batches.ts";
import { profilesOf, type Side } from "./profile.ts";

const PAGE = 500;

/** Up to `limit` runs, newest first. Other requests are served between pages. */
async function listRuns(store: TraceReader, filter: TraceFilter, limit: number): Promise<TraceSummary[]> {
  const runs: TraceSummary[] = [];
  for (let cursor: string | undefined; runs.length < limit; await nextTurn()) {
    const { traces, next } = await store.findTraces(filter, { limit: Math.min(limit - runs.length, PAGE), cursor });
    runs.push(...traces);
    if (next === null) break;
    cursor = next;
  }
  return runs;
}

async function* wholeRuns(store: SpanSource, runs: readonly TraceSummary[]): AsyncGenerator<TraceDetail> {
  for (const batch of batchesOf(runs)) {
    yield* await readTraces(
      store,
      batch.map(({ trace_id }) => trace_id),
    );
    await nextTurn();
  }
}

/** The newest `limit` runs, whole. */
export async function* oldestFirst(
  store: TraceReader,
  filter: TraceFilter,
  limit: number,
): AsyncGenerator<TraceDetail> {
  yield* wholeRuns(store, (await listRuns(store, filter, limit)).reverse());
}

export async function readSide(
  store: TraceReader,
  selector: string,
  filter: TraceFilter,
  limit: number,
): Promise<Side> {
  const runs = await listRuns(store, filter, limit + 1);
  const calls = readingOnly(store, [ATTR_TOOL_ARGUMENTS]);
  return { selector, agents: await profilesOf(wholeRuns(calls, runs.slice(0, limit))), isPartial: runs.length > limit };
}
