import { useRef } from "preact/hooks";
import type { TraceDetail } from "../../collector/api-types.ts";
import { overHttp, readTraces } from "../../collector/texts/read-traces.ts";
import type { Template } from "../../collector/texts/template.ts";
import { request } from "./api.ts";

/** Reads whole runs. Each distinct message is fetched once for as long as the component lives. */
export function useRunReader(): (traceIds: readonly string[], signal: AbortSignal) => Promise<TraceDetail[]> {
  const texts = useRef(new Map<string, Template>());
  return async (traceIds, signal) => {
    // A read that breaks off may have a text without the texts inside it.
    const known = new Map(texts.current);
    const source = overHttp((path, body) => request(path, { method: "POST", body, signal }));
    const runs = await readTraces(source, traceIds, known);
    texts.current = known;
    return runs;
  };
}
