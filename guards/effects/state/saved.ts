import { digest } from "../../../core/digest.ts";
import type { Identity } from "../../../core/identity.ts";
import type { MaybePromise } from "../../../core/pipeline/verdict.ts";
import { spaceOf } from "../../../storage/location.ts";
import { ownerTag, type Tagged } from "../../../storage/owner-tag.ts";
import { decode, encode } from "../../../storage/records/codec.ts";
import { Records } from "../../../storage/records/index.ts";
import type { Policy } from "../../policy.ts";
import { defaultingToLedger, locationOf } from "../../store-location.ts";
import { refuseMyceliumFile } from "../ledger/mycelium.ts";

/** Values by id, whole and in their own types, in the store of one section. The last write wins. */
export class SavedValues<Value> {
  private readonly records: Records<Tagged & { encoded: string; expiresAt?: number }>;
  private readonly retention: number | undefined;

  constructor(policy: Policy, section: "state_flush" | "memory") {
    const rules = defaultingToLedger(policy, policy.rules[section]);
    const location = locationOf(policy, section, rules);
    refuseMyceliumFile(location);
    this.records = new Records(location.backend, spaceOf(location, section));
    this.retention = rules.retention;
  }

  async get(id: string): Promise<Value | undefined> {
    const saved = (await this.records.get(keyOf(id)))?.value;
    return saved && (saved.expiresAt ?? Infinity) > Date.now() ? (decode(saved.encoded) as Value) : undefined;
  }

  /** Synchronous on a file, so that it can still run while the process exits. */
  set(id: string, value: Value, owner: Identity): MaybePromise<void> {
    const expiresAt = this.retention === undefined ? undefined : Date.now() + this.retention * 1000;
    return this.records.put(keyOf(id), { encoded: encode(value), expiresAt, owner: ownerTag(owner) });
  }

  /** For a process that is exiting, and has no later moment at which to wait for a file's lock. */
  flushSync(): void {
    this.records.backend.flushSync?.();
  }

  clear(id: string): MaybePromise<void> {
    return this.records.put(keyOf(id), undefined);
  }
}

function keyOf(id: string): string {
  if (typeof id !== "string" || id === "") throw new TypeError("An id must be a string that is not empty.");
  return digest(id);
}
