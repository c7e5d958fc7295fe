/** Erases a target from each kind of record in one store. */
import { identityInKey } from "../../core/identity.ts";
import { type StoreLocation, spaceOf } from "../../storage/location.ts";
import { ownerTag, type Tagged } from "../../storage/owner-tag.ts";
import { Records, type Stamped } from "../../storage/records/index.ts";
import type { Head, Item } from "../../storage/sessions/shared.ts";
import type { Entry } from "../effects/ledger/entry.ts";
import type { Ledger } from "../effects/ledger/ledger.ts";
import type { Target } from "./target.ts";

export interface Tally {
  /** By kind of record. */
  readonly erased: Record<string, number>;
  /** Ledgered calls that are under way, and would write their results afterwards. */
  running: number;
  /** Saved values that name no user or tenant, and that no session ties to the target. */
  unowned: number;
}

/** What tells whose a call was and what it held. Its key, name, status, times and digest stay. */
const ERASED: Partial<Entry> = {
  // No session has this key, so nobody is told more than that the call ran.
  session: "session-erased",
  user: undefined,
  tenant: undefined,
  id: undefined,
  callId: undefined,
  traceId: undefined,
  arguments: "null",
  result: undefined,
  envelope: undefined,
  error: undefined,
  resolvedBecause: undefined,
  expiresAt: undefined,
};

const TAGGED_SPACES = {
  conversation: "conversation records",
  approval: "held approvals",
  state_flush: "saved states",
  memory: "memories",
};

function count({ erased }: Tally, kind: string): void {
  erased[kind] = (erased[kind] ?? 0) + 1;
}

function tagOf({ session, user, tenant }: Entry) {
  return ownerTag({ ...identityInKey(session), user: user === undefined ? undefined : { id: user }, tenant });
}

const recordsIn = <Value extends object>(location: StoreLocation, kind: string): Records<Value> =>
  new Records<Value>(location.backend, spaceOf(location, kind));

/** Finds the target's sessions. It comes before any erasing, since a record in one store ties a session in another. */
export async function findSessions(location: StoreLocation, target: Target): Promise<void> {
  for (const kind of ["session", ...Object.keys(TAGGED_SPACES)]) {
    for await (const { value } of recordsIn<Partial<Head>>(location, kind).scan()) {
      if (target.isNamedBy(value.owner) && value.formerKey) target.sessionKeys.add(value.formerKey);
    }
  }
}

export async function findLedgerSessions(ledger: Ledger, target: Target): Promise<void> {
  for await (const { value } of ledger.readAll()) {
    const { sessionId } = identityInKey(value.session);
    if (target.isNamedBy(tagOf(value)) && sessionId !== undefined) target.addSession(sessionId);
  }
}

export async function eraseEntries(ledger: Ledger, target: Target, tally: Tally): Promise<void> {
  // The index of look-alike keys is made from what is about to go.
  await ledger.open();
  const isTargets = (entry: Entry): boolean => target.traces.has(entry.traceId ?? "") || target.owns(tagOf(entry));
  for await (const first of ledger.readAll()) {
    for (let reading: typeof first | undefined = first; reading && isTargets(reading.value); ) {
      const { key, stamp, value, status } = reading;
      if (status === "running" || status === "waiting") tally.running++;
      else if (await ledger.records.swap(key, stamp, { ...value, ...ERASED })) count(tally, "ledger results");
      else {
        reading = await ledger.read(key);
        continue;
      }
      break;
    }
  }
}

/** The oldest notes go first and the session's own record last, so that an erasure which is cut short can go on. */
async function eraseSession(location: StoreLocation, key: string): Promise<void> {
  const [heads, items] = [recordsIn<Head>(location, "session"), recordsIn<Item>(location, "session_item")];
  for (let head = await heads.get(key); head; head = await heads.get(key)) {
    const notes: [key: string, stamp: string][] = [];
    for (const { last } of Object.values(head.value.lists)) {
      for (let at: string | undefined = last; at !== undefined; ) {
        const item: Stamped<Item> | undefined = await items.get(at);
        if (item) notes.push([at, item.stamp]);
        at = item?.value.previous;
      }
    }
    for (const [at, stamp] of notes.reverse()) await items.remove(at, stamp);
    if (await heads.remove(key, head.stamp)) return;
  }
}

export async function eraseRecords(location: StoreLocation, target: Target, tally: Tally): Promise<void> {
  for (const [kind, name] of Object.entries(TAGGED_SPACES)) {
    const records = recordsIn<Tagged & { expiresAt?: number }>(location, kind);
    const isSaved = kind === "memory" || kind === "state_flush";
    for await (const { key, value } of records.scan()) {
      if (target.owns(value.owner, isSaved ? key : undefined)) {
        await records.put(key, undefined);
        count(tally, name);
      } else if (isSaved && !value.owner?.user && !value.owner?.tenant) tally.unowned++;
    }
  }
  for await (const { key, value } of recordsIn<Head>(location, "session").scan()) {
    if (!target.owns(value.owner) && !target.sessionKeys.has(key)) continue;
    await eraseSession(location, key);
    count(tally, "sessions");
  }
}
