const MAX_SPANS = 2000;
const MAX_TRACES = 200;

/** Splits traces into groups that are small enough to read whole. */
export function* batchesOf<Trace extends { spans: number }>(traces: readonly Trace[]): Generator<Trace[]> {
  let [batch, spans]: [Trace[], number] = [[], 0];
  for (const trace of traces) {
    if (batch.length > 0 && (spans + trace.spans > MAX_SPANS || batch.length === MAX_TRACES)) {
      yield batch;
      [batch, spans] = [[], 0];
    }
    batch.push(trace);
    spans += trace.spans;
  }
  if (batch.length > 0) yield batch;
}
