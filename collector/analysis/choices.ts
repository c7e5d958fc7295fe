/** The sets of runs that a person can pick from, and the one that they meant by a selector typed loosely. */
import { nearest } from "../../policy/nearest.ts";
import type { TraceSummary } from "../api-types.ts";
import { Refusal } from "../http.ts";
import type { TraceReader } from "../store/trace-store.ts";

const SAMPLE_RUNS = 100;
const MAX_SAMPLES = 24;
/** So many samples follow each other with no gap. */
const CLOSE_SAMPLES = 4;
const FIRST_STEP_MS = 60_000;
const STEP_GROWTH = 1.6;
const MAX_SESSIONS = 20;

/** The newest runs, and then others ever further apart, since a baseline is often a version that no longer runs. */
async function sampledRuns(store: TraceReader): Promise<TraceSummary[]> {
  const runs: TraceSummary[] = [];
  let to: number | undefined;
  for (let sample = 0; sample < MAX_SAMPLES; sample++) {
    const { traces, next } = await store.findTraces({ to }, { limit: SAMPLE_RUNS });
    runs.push(...traces);
    const oldest = traces.at(-1);
    if (next === null || !oldest) break;
    to = oldest.start_ms - (sample < CLOSE_SAMPLES ? 0 : FIRST_STEP_MS * STEP_GROWTH ** sample);
  }
  return runs;
}

/** The newest first within each kind. */
export async function knownSelectors(store: TraceReader): Promise<string[]> {
  const runs = await sampledRuns(store);
  const named = (key: "version" | "agent" | "session"): string[] => [
    ...new Set(runs.flatMap((run) => (run[key] ? `${key}=${run[key]}` : []))),
  ];
  return [...named("version"), ...named("agent"), ...named("session").slice(0, MAX_SESSIONS)];
}

const loosely = (text: string): string => text.toLowerCase().replace(/\s|["']|(?<=^|=)\s*v(?=\d)/g, "");

/** Case, spaces, a version's "v" and the key are forgiven. A near miss is only suggested: 1.4.1 is not 1.4.0. */
export function selectorMeant(typed: string, known: readonly string[]): string {
  const spellingOf = (selector: string): string =>
    loosely(typed.includes("=") ? selector : selector.replace(/^\w+=/, ""));
  const spellings = known.map(spellingOf);
  const same = known.filter((_, place) => spellings[place] === loosely(typed));
  if (same.length === 1) return same[0] as string;
  const guess = known[spellings.indexOf(nearest(loosely(typed), spellings) ?? "")];
  if (!guess) return typed;
  throw new Refusal(404, "runs_not_found", `No stored run matches "${typed}". Did you mean "${guess}"?`);
}
