import type { SpanRecord } from "../span.ts";

/** A trace's spans by parent id, in their given order. Under null are the roots, and those whose parent never arrived. */
export function childrenOf(spans: readonly SpanRecord[]): Map<string | null, SpanRecord[]> {
  const parents = new Map(spans.map(({ spanId, parentSpanId }) => [spanId, parentSpanId]));
  // Spans that are each other's ancestors would be reached from no root, so one of each ring becomes one.
  const reachedFrom = new Map<string, string>();
  for (const { spanId } of spans) {
    let id: string | null | undefined = spanId;
    for (; id && !reachedFrom.has(id); id = parents.get(id)) reachedFrom.set(id, spanId);
    if (id && reachedFrom.get(id) === spanId) parents.set(id, null);
  }
  const children = new Map<string | null, SpanRecord[]>([[null, []]]);
  for (const { spanId } of spans) children.set(spanId, []);
  for (const span of spans) (children.get(parents.get(span.spanId) ?? null) ?? children.get(null))?.push(span);
  return children;
}
