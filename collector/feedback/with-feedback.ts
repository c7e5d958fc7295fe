import * as evaluation from "../../core/evaluation.ts";
import type { TraceSummary } from "../api-types.ts";
import type { SpanEvent } from "../span.ts";
import type { TraceStore } from "../store/trace-store.ts";
import { readTraces } from "../texts/read-traces.ts";
import type { Feedback } from "./store.ts";
import type { RunFeedback } from "./types.ts";

function eventOf({ name, score, label, comment, time_ms }: RunFeedback): SpanEvent {
  const attributes = {
    [evaluation.ATTR_EVALUATION_NAME]: name,
    ...(score !== null && { [evaluation.ATTR_EVALUATION_SCORE]: score }),
    ...(label !== null && { [evaluation.ATTR_EVALUATION_LABEL]: label }),
    ...(comment !== null && { [evaluation.ATTR_EVALUATION_COMMENT]: comment }),
  };
  return { name: evaluation.EVENT_EVALUATION, timeMs: time_ms, attributes };
}

/** Any trace store, with feedback on its runs: in their summaries, as events of their first spans, and as a filter. */
export function withFeedback(traces: TraceStore, feedback: Feedback): TraceStore {
  async function attach(summaries: TraceSummary[]): Promise<Map<string, RunFeedback[]>> {
    const found = await feedback.of(summaries.map(({ trace_id }) => trace_id));
    for (const summary of summaries) if (found.has(summary.trace_id)) summary.feedback = found.get(summary.trace_id);
    return found;
  }

  const store: TraceStore = {
    ...traces,
    async findTraces(filter, page) {
      const isFiltered = (filter.feedback ?? filter.feedback_name ?? filter.max_score) !== undefined;
      const ids = isFiltered ? await feedback.traceIds(filter, filter.from) : filter.ids;
      const found = await traces.findTraces({ ...filter, ids }, page);
      await attach(found.traces);
      return found;
    },
    async getSpans(traceIds, cursor) {
      const page = await traces.getSpans(traceIds, cursor);
      for (const [traceId, given] of await attach(page.traces)) {
        const first = page.spans.find((span) => span.traceId === traceId);
        if (first) first.events = [...first.events, ...given.map(eventOf)];
      }
      return page;
    },
    getTraces: (traceIds) => readTraces(store, traceIds),
    async expire(cutoffMs) {
      await feedback.expire(cutoffMs);
      return traces.expire(cutoffMs);
    },
  };
  return store;
}
