/** The words that name a set of runs, for diff, replay and drafting. */

import { nearest } from "../../policy/nearest.ts";
import { Refusal } from "../http.ts";
import type { TraceFilter, TraceReader } from "../store/trace-store.ts";

const LABELS = ["session", "trace", "run", "agent", "user", "tenant", "service", "version", "tool", "model"] as const;
const KEYS: readonly string[] = [...LABELS, "since", "until"];
const UNITS_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

const unusable = (message: string): Refusal => new Refusal(400, "invalid_selector", message);

export function noRuns(selector: string): Refusal {
  return new Refusal(404, "runs_not_found", `No stored run matches "${selector}". "belay traces" lists the runs.`);
}

function timeOf(text: string): number {
  const [, count, unit = ""] = text.toLowerCase().match(/^(\d+(?:\.\d+)?)([smhdw])$/) ?? [];
  if (count) return Date.now() - Number(count) * (UNITS_MS[unit] as number);
  // With no zone, JavaScript reads a date as UTC but a time as local.
  const [, date, time = "00:00", zone = "Z"] =
    text.match(/^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+)(Z|[+-][\d:]+)?)?$/i) ?? [];
  const ms = date ? Date.parse(`${date}T${time}${zone}`) : Number.NaN;
  if (Number.isNaN(ms))
    throw unusable(`"${text}" is not a time. Use an age such as 2h or 7d, or a date such as 2026-01-31.`);
  return ms;
}

async function sessionFilter(store: TraceReader, id: string): Promise<TraceFilter> {
  return (await store.getSession(id)) ? { session_id: id } : { session: id };
}

/** A word alone is a session, else the start of a trace id, else a service version. */
async function guess(store: TraceReader, word: string): Promise<TraceFilter> {
  const session = await sessionFilter(store, word);
  if ((await store.findTraces(session, { limit: 1 })).traces.length > 0) return session;
  const isTrace = /^[\da-f]{6,32}$/i.test(word) && (await store.findByIdPrefix(word, 1)).length > 0;
  return isTrace ? { trace: word } : { version: word };
}

/** Reads `key=value` pairs with commas between them, or one word. */
export async function filterOf(store: TraceReader, selector: string): Promise<TraceFilter> {
  if (!/^\s*\w+\s*=/.test(selector)) return guess(store, selector.trim());
  const filter: TraceFilter = {};
  for (const pair of selector.split(/,(?=\s*\w+\s*=)/)) {
    const key = pair.slice(0, pair.indexOf("=")).trim().toLowerCase();
    const value = pair.slice(pair.indexOf("=") + 1).trim();
    const label = LABELS.find((name) => name === key);
    if (key === "since" || key === "until") filter[key === "since" ? "from" : "to"] = timeOf(value);
    else if (label === "session") Object.assign(filter, await sessionFilter(store, value));
    else if (label) filter[label] = value;
    else {
      const meant = nearest(key, KEYS);
      throw unusable(
        `"${key}" does not select runs. ${meant ? `Did you mean "${meant}"?` : `Use one of: ${KEYS.join(", ")}.`}`,
      );
    }
  }
  return filter;
}
