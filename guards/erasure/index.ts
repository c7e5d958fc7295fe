/** Erasure from the stores that a policy gives its guards. Quotas' totals stay, or an erasure would renew an allowance. */
import { existsSync } from "node:fs";
import { errorMessage } from "../../core/log.ts";
import type { StoreLocation } from "../../storage/location.ts";
import type { Ledger } from "../effects/ledger/ledger.ts";
import { hasActionLedger, LedgerSettings } from "../effects/ledger/settings.ts";
import type { Policy } from "../policy.ts";
import { defaultingToLedger, locationOf } from "../store-location.ts";
import { eraseEntries, eraseRecords, findLedgerSessions, findSessions, type Tally } from "./records.ts";
import type { Target } from "./target.ts";

const SECTIONS = ["sessions", "state_flush", "memory"] as const;

export interface StoreReport extends Tally {
  readonly storage: StoreLocation["storage"];
  readonly store: string;
  /** The policy uses a file that is not on this machine, or that the app has yet to make. */
  readonly isMissing: boolean;
  /** Why it may still hold some of the target. */
  problem?: string;
}

interface Store {
  readonly location: StoreLocation;
  readonly ledgers: Ledger[];
  readonly report: StoreReport;
}

/** Each once. A file that does not exist is left out, unless the policy says that it uses one. */
function storesOf(policy: Policy): Store[] {
  const stores: Store[] = [];
  const add = (location: StoreLocation, isUsed: boolean): Store | undefined => {
    const { backend, name, storage, file } = location;
    const known = stores.find((each) => each.location.backend === backend && each.location.name === name);
    const isMissing = file !== undefined && !existsSync(file);
    if (known || (isMissing && !isUsed)) return known;
    const store =
      (file ?? { redis: "Redis", postgres: "PostgreSQL" }[storage as string] ?? storage) + (name ? ` (${name})` : "");
    const report = { store, storage, isMissing, erased: {}, running: 0, unowned: 0 };
    return stores[stores.push({ location, ledgers: [], report }) - 1];
  };
  for (const kind of ["action", "task"] as const) {
    for (const ledger of new LedgerSettings(policy, kind).all()) {
      const ledgers = add(ledger.location, kind === "action" && hasActionLedger(policy))?.ledgers;
      if (ledgers?.every((other) => other.kind !== kind)) ledgers.push(ledger);
    }
  }
  for (const section of SECTIONS) {
    const rules = policy.rules[section];
    add(locationOf(policy, section, defaultingToLedger(policy, rules)), Boolean(rules?.storage ?? rules?.path));
  }
  return stores;
}

/** One store that fails stops no other. */
export async function eraseStores(policy: Policy, target: Target): Promise<StoreReport[]> {
  const stores = storesOf(policy);
  async function inEach(work: (store: Store) => Promise<void>): Promise<void> {
    for (const store of stores.filter(({ report }) => !report.isMissing && !report.problem)) {
      await work(store).catch((error: unknown) => {
        store.report.problem = errorMessage(error);
      });
    }
  }
  await inEach(async ({ location, ledgers }) => {
    await findSessions(location, target);
    for (const ledger of ledgers) await findLedgerSessions(ledger, target);
  });
  await inEach(async ({ location, ledgers, report }) => {
    await eraseRecords(location, target, report);
    for (const ledger of ledgers) await eraseEntries(ledger, target, report);
    await location.backend.purge?.();
    if (report.running > 0) report.problem = `calls are still running (${report.running}). Stop them, and erase again.`;
  });
  return stores.map(({ report }) => report);
}
