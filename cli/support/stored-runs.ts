/** Reading many runs from a collector. */
import { batchesOf } from "../../collector/analysis/batches.ts";
import type { TraceDetail, TracePage, TraceSummary } from "../../collector/api-types.ts";
import type { CollectorClient } from "./collector-client.ts";
import { Progress } from "./progress.ts";

export const DEFAULT_RUN_LIMIT = 10_000;
export const SELECTOR_HELP = `
Runs are named by a session, the start of a trace id, a service version, or by pairs with commas between them:
  session=, trace=, run=, agent=, user=, tenant=, service=, version=, tool=, model=,
  since= and until= (2h, 7d or a date)`;

const PAGE = 1000;

/** The newest `limit` runs that match, newest first. */
export async function findRuns(
  client: CollectorClient,
  filter: Record<string, string | undefined>,
  limit: number,
): Promise<TraceSummary[]> {
  const progress = new Progress();
  const runs: TraceSummary[] = [];
  let cursor: string | null = "";
  while (cursor !== null && runs.length < limit) {
    const parameters = { ...filter, cursor, limit: String(Math.min(PAGE, limit - runs.length)) };
    const query = new URLSearchParams(
      Object.entries(parameters).map(([key, value = ""]): [string, string] => [key, value]),
    );
    const page: TracePage = await client.request(`/api/traces?${query}`);
    runs.push(...page.traces);
    cursor = page.next;
    progress.show(`Searching: ${runs.length} runs so far`);
  }
  progress.end();
  return runs;
}

/** The newest `limit` runs that a selector names, whole, oldest first. It is an error if there are none. */
export async function* readRuns(
  client: CollectorClient,
  selector: string | undefined,
  limit: number,
): AsyncGenerator<TraceDetail> {
  if (selector?.trim() === "") throw new Error("the runs are named by an empty text. Is a variable unset?");
  const runs = (await findRuns(client, { select: selector }, limit)).reverse();
  if (runs.length === 0) {
    throw new Error(
      selector === undefined
        ? 'there are no stored runs. Record some with "belay run -- node app.js".'
        : `no stored run matches "${selector}". "belay traces" lists the runs.`,
    );
  }
  const progress = new Progress();
  let done = 0;
  for (const batch of batchesOf(runs)) {
    yield* await client.traces(batch.map(({ trace_id }) => trace_id));
    done += batch.length;
    progress.show(`Read ${done} of ${runs.length} runs`);
  }
  progress.end();
}
