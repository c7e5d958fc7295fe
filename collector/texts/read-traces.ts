/** Reads traces in pages, and each distinct text once, from a store or over HTTP. The dashboard imports this file. */
import type { SpanPage, TextPage, TraceDetail } from "../api-types.ts";
import type { Template } from "./template.ts";
import { Unpacker, withOnly } from "./unpack.ts";

export const MAX_TEXTS_ASKED = 5000;

export interface SpanSource {
  getSpans(traceIds: readonly string[], cursor?: string): Promise<SpanPage>;
  getTexts(ids: readonly string[]): Promise<TextPage>;
}

/** `post` sends JSON to a path of the collector, and answers with the reply's. */
export function overHttp(post: (path: string, body: object) => Promise<unknown>): SpanSource {
  return {
    getSpans: (ids, cursor) => post("/api/spans", { ids, cursor }) as Promise<SpanPage>,
    getTexts: (ids) => post("/api/texts", { ids }) as Promise<TextPage>,
  };
}

/** For a reader that needs no long text but those of the attributes named. */
export function readingOnly(source: SpanSource, keys: readonly string[]): SpanSource {
  return {
    getTexts: (ids) => source.getTexts(ids),
    async getSpans(traceIds, cursor) {
      const page = await source.getSpans(traceIds, cursor);
      return { ...page, spans: page.spans.map((span) => withOnly(span, keys)) };
    },
  };
}

/** Adds to `texts` what it lacks of `refs`, and of all that those refer to. */
export async function loadTexts(
  source: Pick<SpanSource, "getTexts">,
  refs: Iterable<string>,
  texts: Map<string, Template>,
): Promise<void> {
  const wanted = new Set([...refs].filter((id) => !texts.has(id)));
  while (wanted.size > 0) {
    const asked: string[] = [];
    for (const id of wanted) if (asked.push(id) === MAX_TEXTS_ASKED) break;
    const page = Object.entries((await source.getTexts(asked)).texts);
    if (page.length === 0) throw new Error("the trace was removed while it was being read");
    for (const [id, template] of page) texts.set(id, template);
    for (const [id, template] of page) {
      wanted.delete(id);
      for (const ref of template.refs) if (!texts.has(ref)) wanted.add(ref);
    }
  }
}

/**
 * Whole traces, in the order of `traceIds`. A long attribute is put together only when it is read, and `messagesIn`
 * gives a history without doing so. To read the traces again, pass the same `texts`, and only new ones are fetched.
 */
export async function readTraces(
  source: SpanSource,
  traceIds: readonly string[],
  texts = new Map<string, Template>(),
): Promise<TraceDetail[]> {
  const details = new Map<string, TraceDetail>();
  const unpacker = new Unpacker((id: string) => texts.get(id) as Template);
  let cursor: string | undefined;
  do {
    const page = await source.getSpans(traceIds, cursor);
    for (const trace of page.traces) details.set(trace.trace_id, { trace, spans: [], findings: [], uncounted: [] });
    for (const finding of page.findings) details.get(finding.trace_id)?.findings.push(finding);
    for (const { traceId, spanId } of page.uncounted) details.get(traceId)?.uncounted.push(spanId);
    const refs = page.spans.flatMap((span) => span.refs ?? []);
    await loadTexts(source, refs, texts);
    for (const span of page.spans) details.get(span.traceId)?.spans.push(unpacker.span(span));
    cursor = page.next ?? undefined;
  } while (cursor !== undefined);
  // A single id may have been the start of one.
  return traceIds.length === 1 ? [...details.values()] : [...new Set(traceIds)].flatMap((id) => details.get(id) ?? []);
}
