/** Writes traces as JSON, a span at a time. With its histories put back, a trace can be a hundred times its stored size. */
import { setImmediate as nextTurn } from "node:timers/promises";
import { notFound } from "../http.ts";
import type { TraceReader } from "../store/trace-store.ts";
import { loadTexts } from "../texts/read-traces.ts";
import type { Template } from "../texts/template.ts";
import { type PackedSpan, Unpacker } from "../texts/unpack.ts";

const CHUNK_CHARS = 64 * 1024;
/** Texts are kept for later spans until they come to this, beyond what one span needs. */
const MAX_KEPT_CHARS = 4_000_000;

class KeptTexts extends Map<string, Template> {
  private chars = 0;
  private limit = MAX_KEPT_CHARS;

  override set(id: string, template: Template): this {
    this.chars += template.text.length;
    return super.set(id, template);
  }

  async jsonOf(store: TraceReader, span: PackedSpan): Promise<string> {
    if (this.chars > this.limit) {
      this.clear();
      this.chars = 0;
    }
    const isFresh = this.chars === 0;
    if (span.refs) await loadTexts(store, span.refs, this);
    if (isFresh) this.limit = this.chars + MAX_KEPT_CHARS;
    return JSON.stringify(new Unpacker((id: string) => this.get(id) as Template).span(span));
  }
}

function* listJson(items: readonly unknown[]): Generator<string> {
  yield "[";
  for (const [place, item] of items.entries()) yield (place > 0 ? "," : "") + JSON.stringify(item);
  yield "]";
}

/** A `TraceDetail`. */
export async function* traceJson(store: TraceReader, traceId: string): AsyncGenerator<string> {
  let page = await store.getSpans([traceId]);
  const { traces, findings } = page;
  if (!traces[0]) throw notFound("trace");
  yield `{"trace":${JSON.stringify(traces[0])},"spans":[`;
  const [texts, uncounted]: [KeptTexts, string[]] = [new KeptTexts(), []];
  for (let comma = ""; ; page = await store.getSpans([traceId], page.next)) {
    for (const span of page.spans) {
      yield comma + (await texts.jsonOf(store, span));
      comma = ",";
    }
    for (const { spanId } of page.uncounted) uncounted.push(spanId);
    if (page.next === null) break;
  }
  yield '],"findings":';
  yield* listJson(findings);
  yield `,"uncounted":${JSON.stringify(uncounted)}}`;
}

/** Those of the traces that are stored, oldest first. */
export async function* tracesJson(store: TraceReader, traceIds: readonly string[]): AsyncGenerator<string> {
  const found = [];
  for (const id of new Set(traceIds)) if (/^[\da-f]{32}$/.test(id)) found.push(...(await store.findByIdPrefix(id, 1)));
  yield '{"traces":[';
  for (const [place, { trace_id }] of found.sort((a, b) => a.start_ms - b.start_ms).entries()) {
    if (place > 0) yield ",";
    yield* traceJson(store, trace_id);
  }
  yield "]}";
}

/** Sends the parts as fast as the client reads them. A failure before the first chunk is an ordinary refusal. */
export async function streamedJson(parts: AsyncGenerator<string>): Promise<Response> {
  const nextChunk = async (): Promise<[chunk: Buffer, isLast: boolean]> => {
    let text = "";
    for (let part = await parts.next(); !part.done; part = await parts.next()) {
      text += part.value;
      if (text.length >= CHUNK_CHARS) return [Buffer.from(text), false];
    }
    return [Buffer.from(text), true];
  };
  const [first, isWhole] = await nextChunk();
  const headers = { "content-type": "application/json" };
  if (isWhole) return new Response(first, { headers });
  const body = new ReadableStream<Buffer>({
    start: (stream) => stream.enqueue(first),
    async pull(stream) {
      await nextTurn();
      const [chunk, isLast] = await nextChunk();
      stream.enqueue(chunk);
      if (isLast) stream.close();
    },
  });
  return new Response(body, { headers });
}
