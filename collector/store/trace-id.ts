import type { TraceSummary } from "../api-types.ts";
import { notFound, Refusal } from "../http.ts";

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
