import { storedIds } from "../ingest/scrub.ts";
import type { TraceStore } from "./trace-store.ts";

/** Any trace store, asked by real ids though it holds some of them masked. */
export function withMaskedIds(traces: TraceStore): TraceStore {
  return {
    ...traces,
    findTraces: (filter, page) => traces.findTraces(storedIds(filter), page),
    findSessions: (filter, page) => traces.findSessions(storedIds(filter), page),
    async erase(subject) {
      // Runs from before the policy masked such ids have the real one.
      const plain = await traces.erase(subject);
      const masked = storedIds(subject);
      if (masked === subject) return plain;
      return { traces: [...plain.traces, ...(await traces.erase(masked)).traces] };
    },
  };
}
