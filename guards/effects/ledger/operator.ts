/** The ledgers as an operator sees them. */

import { existsSync } from "node:fs";
import { captureJson } from "../../../core/capture/value.ts";
import { identityInKey } from "../../../core/identity.ts";
import { decode } from "../../../storage/records/codec.ts";
import type { Policy } from "../../policy.ts";
import type { Entry, Kind, Status } from "./entry.ts";
import type { Ledger, Reading, Resolution } from "./ledger.ts";
import { LedgerSettings } from "./settings.ts";

const KEY_LENGTH = 32;
const MAX_SHOWN_CHARS = 10_000;

export interface Found {
  readonly ledger: Ledger;
  readonly reading: Reading;
}

export interface Filter {
  readonly status?: Status;
  readonly kind?: Kind;
  readonly tool?: (name: string) => boolean;
  readonly session?: string;
  /** Text that the business key holds. */
  readonly id?: string;
  /** Epoch milliseconds. */
  readonly since?: number;
  readonly limit: number;
}

/** Each store of the policy once. A file that does not exist is left out, so that looking creates nothing. */
export function ledgersOf(policy: Policy): Ledger[] {
  const ledgers = (["action", "task"] as const).flatMap((kind) => new LedgerSettings(policy, kind).all());
  const isSame = (a: Ledger, b: Ledger): boolean =>
    a.kind === b.kind && a.location.backend === b.location.backend && a.location.name === b.location.name;
  const distinct = ledgers.filter((ledger, index) => ledgers.findIndex((other) => isSame(ledger, other)) === index);
  const found = distinct.filter(({ location: { storage, file } }) => (file ? existsSync(file) : storage !== "memory"));
  if (found.length > 0) return found;
  const { file } = (distinct[0] as Ledger).location;
  const fix = "Run this in the app's folder with its BELAY_STATE_DIR, or name its policy with --config.";
  throw new Error(file ? `there is no ledger at ${file}. ${fix}` : "a ledger in memory cannot be read from outside.");
}

const sessionIdOf = ({ session }: Entry): string | undefined => identityInKey(session).sessionId;

function passes({ status, value }: Reading, filter: Filter): boolean {
  return (
    (!filter.status || status === filter.status) &&
    (!filter.tool || filter.tool(value.name)) &&
    (!filter.session || sessionIdOf(value) === filter.session) &&
    (!filter.id || value.id?.includes(filter.id) === true) &&
    value.startedAt >= (filter.since ?? 0)
  );
}

/** The newest entries that pass the filter, and how many pass in all. Memory grows with the limit only. */
export async function search(ledgers: readonly Ledger[], filter: Filter): Promise<{ found: Found[]; total: number }> {
  const newest = (all: Found[]): Found[] =>
    all.sort((a, b) => b.reading.value.startedAt - a.reading.value.startedAt).slice(0, filter.limit);
  let [found, total] = [[] as Found[], 0];
  for (const ledger of ledgers.filter(({ kind }) => kind === (filter.kind ?? kind))) {
    for await (const reading of ledger.readAll()) {
      if (!passes(reading, filter)) continue;
      total++;
      if (found.push({ ledger, reading }) > 2 * filter.limit) found = newest(found);
    }
  }
  return { found: newest(found), total };
}

/** By a key, or by the start of just one. */
export async function find(ledgers: readonly Ledger[], given: string): Promise<Found> {
  const key = given.trim().toLowerCase();
  const found: Found[] = [];
  for (const ledger of /^[0-9a-f]+$/.test(key) ? ledgers : []) {
    for await (const reading of key.length < KEY_LENGTH ? ledger.readAll() : [await ledger.read(key)]) {
      if (!reading?.key.startsWith(key)) continue;
      if (found.push({ ledger, reading }) > 1)
        throw new Error(`more than one entry starts with ${key}. Give more of it.`);
    }
  }
  if (!found[0]) throw new Error(`the ledger has no entry ${given}. "belay ledger list" shows the keys.`);
  return found[0];
}

/** Only an unknown outcome can be settled, and only once. */
export async function settle({ ledger, reading }: Found, as: Resolution, by: string, why: string): Promise<Found> {
  const { key, status } = reading;
  if (status === "running" || status === "waiting") {
    throw new Error(`${key} is ${status} under a lease that still holds. Wait for it, or stop its worker.`);
  }
  if (status !== "unknown") throw new Error(`${key} is already settled, as ${status}.`);
  if (!(await ledger.resolve(reading, as, by, why))) throw new Error(`${key} changed meanwhile. Look at it again.`);
  return find([ledger], key);
}

function time(epochMs: number | undefined): string | undefined {
  return epochMs === undefined ? undefined : new Date(epochMs).toISOString();
}

/** With secrets masked, since it goes to a terminal. */
export function describe({ ledger, reading: { key, status, value } }: Found): Record<string, unknown> {
  const died = status === "unknown" && value.status === "running";
  return {
    key,
    kind: ledger.kind,
    name: value.name,
    status,
    id: value.id,
    session: sessionIdOf(value),
    user: value.user,
    tenant: value.tenant,
    call_id: value.callId,
    trace_id: value.traceId,
    arguments: JSON.parse(value.arguments) ?? undefined,
    result: value.result && JSON.parse(captureJson(decode(value.result), MAX_SHOWN_CHARS)),
    error: died ? "its worker stopped before it recorded an outcome" : value.error,
    started_at: time(value.startedAt),
    finished_at: time(value.finishedAt),
    lease_until: time(value.leaseUntil),
    worker: `${value.machine.split(" ")[0]}, process ${value.pid}`,
    fence: value.fence,
    resolved_by: value.resolvedBy,
    resolved_because: value.resolvedBecause,
  };
}
