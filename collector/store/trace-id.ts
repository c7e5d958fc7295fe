import type { TraceSummary } from "../api-types.ts";
import { notFound, Refusal } from "../http.ts";
import { foldQuery } from "../texts/fold.ts";
import type { PageQuery, TraceFilter } from "./trace-store.ts";

/** The one trace whose id starts with `prefix`. `find` is given hexadecimal only. */
export async function oneWithPrefix<Trace = TraceSummary>(
  prefix: string,
  find: (prefix: string, limit: number) => Promise<Trace[]>,
): Promise<Trace> {
  const [trace, other] = /^[\da-f]+$/i.test(prefix) ? await find(prefix, 2) : [];
  if (!trace) throw notFound("trace");
  if (other) throw new Refusal(409, "ambiguous_id", `Several trace ids start with ${prefix}. Give more of it.`);
  return trace;
}

/** The traces that a filter names outright: by `trace`, or by a search for the start of an id. */
export async function namedTraces(
  { trace, q = "" }: TraceFilter,
  { limit, cursor }: PageQuery,
  find: (prefix: string, limit: number) => Promise<TraceSummary[]>,
): Promise<TraceSummary[] | undefined> {
  if (trace !== undefined) return [await oneWithPrefix(trace, find)];
  const query = foldQuery(q);
  const named = !cursor && /^[\da-f]{8,32}$/.test(query) ? await find(query, limit) : [];
  return named.length > 0 ? named : undefined;
}
