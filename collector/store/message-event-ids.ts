import { derivedId } from "../ids.ts";
import type { SpanKey } from "./rows.ts";

/** Gives ids to one request's records. A conversation can say the same thing twice, and a sender can repeat a request. */
export function messageEventIds(): (span: SpanKey, message: object) => string {
  const repeats = new Map<string, number>();
  return ({ trace_id, span_id }, message) => {
    const digest = derivedId(24, trace_id, span_id, message);
    repeats.set(digest, (repeats.get(digest) ?? 0) + 1);
    return `${digest}-${repeats.get(digest)}`;
  };
}
