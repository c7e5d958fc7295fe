import { randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import { mayHaveWritten } from "../../../storage/errors.ts";
import { type StoreLocation, spaceOf } from "../../../storage/location.ts";
import { CorruptStoreError } from "../../../storage/records/backend.ts";
import { encode } from "../../../storage/records/codec.ts";
import { Records, type Stamped } from "../../../storage/records/index.ts";
import { Claim } from "./claim.ts";
import { type Entry, type Kind, STATUSES, type Status, statusOf, thisMachine } from "./entry.ts";
import { KeyIndex } from "./key-index.ts";
import { refuseMyceliumData } from "./mycelium.ts";
import type { Owner } from "./owner.ts";
import type { LedgerRules } from "./schema.ts";

const DEFAULT_LEASE_SECONDS = 30;
const DEFAULT_WAIT_SECONDS = 300;
const DROPPED = { arguments: "null", result: undefined, envelope: undefined, expiresAt: undefined };

/** Lets a duplicate in this process go on at once, where one in another process has to poll. */
const settled = new EventEmitter().setMaxListeners(0);

export type Call = Owner & Pick<Entry, "name" | "id" | "callId" | "traceId" | "arguments" | "argumentsDigest">;

export interface Reading extends Stamped<Entry> {
  readonly key: string;
  readonly status: Status;
}

export type Resolution =
  { readonly status: "completed"; readonly result?: unknown } | { readonly status: "not_executed" };

/** The entries of one kind in one store. */
export class Ledger {
  readonly kind: Kind;
  readonly location: StoreLocation;
  readonly records: Records<Entry>;
  readonly index: KeyIndex;
  readonly leaseMs: number;
  readonly maxWaitMs: number;
  private readonly retention: number | undefined;
  private checked = false;

  constructor(kind: Kind, location: StoreLocation, rules: LedgerRules) {
    this.kind = kind;
    this.location = location;
    this.leaseMs = (rules.in_flight_ttl || DEFAULT_LEASE_SECONDS) * 1000;
    this.maxWaitMs = (rules.max_wait ?? DEFAULT_WAIT_SECONDS) * 1000;
    this.retention = rules.retention;
    this.records = new Records<Entry>(location.backend, spaceOf(location, kind), (key, { stamp, value }) =>
      this.records.swap(key, stamp, { ...value, ...DROPPED }),
    );
    this.index = new KeyIndex(location, kind, this.records);
  }

  async read(key: string): Promise<Reading | undefined> {
    if (!this.checked) await this.check();
    if (this.location.retries.has(key)) await this.location.retries.flush(key);
    const record = await this.records.get(key);
    return record && this.reading(key, record);
  }

  /** An entry whose call has run, may have run, or is about to. */
  async readUsed(key: string): Promise<Reading | undefined> {
    const reading = await this.read(key);
    return reading?.status === "not_executed" ? undefined : reading;
  }

  /** Must have resolved before a key is claimed. */
  async open(): Promise<void> {
    if (!this.checked) await this.check();
    await this.index.ready();
  }

  async *readAll(): AsyncIterable<Reading> {
    await this.check();
    for await (const record of this.records.scan()) yield this.reading(record.key, record);
  }

  /** Claims a key that has no entry, or takes over the one read. Answers nothing if another got there first. */
  async claim(key: string, call: Call, over?: Reading): Promise<Claim | undefined> {
    const startedAt = Date.now();
    // Every field that a call will write is named, since V8 is slow to add one to a copy.
    const value: Entry = {
      name: call.name,
      id: call.id,
      session: call.session,
      user: call.user,
      tenant: call.tenant,
      inRequest: call.inRequest,
      callId: call.callId,
      traceId: call.traceId,
      arguments: call.arguments,
      argumentsDigest: call.argumentsDigest,
      status: "running",
      fence: (over?.value.fence ?? 0) + 1,
      claimId: randomUUID(),
      startedAt,
      leaseUntil: startedAt + this.leaseMs,
      machine: thisMachine(),
      pid: process.pid,
      finishedAt: undefined,
      result: undefined,
      envelope: undefined,
      error: undefined,
      expiresAt: undefined,
    };
    const previous = over && { ...over.value, status: over.status };
    try {
      const stamp = await this.records.swap(key, over?.stamp, value, { nowOrNever: true });
      return stamp ? new Claim(this, key, { stamp, value }, previous) : undefined;
    } catch (error) {
      // Left in the store, the claim would read as an unknown outcome of a call that never started.
      if (mayHaveWritten(error)) new Claim(this, key, { stamp: over?.stamp, value }, previous).withdrawLater();
      throw error;
    }
  }

  /** Settles an unknown outcome from outside, and fences its worker off. False if the entry changed meanwhile. */
  async resolve({ key, stamp, value }: Reading, resolution: Resolution, by: string, why?: string): Promise<boolean> {
    const outcome = "result" in resolution ? this.completed(resolution.result) : { status: resolution.status };
    const settlement = { fence: value.fence + 1, finishedAt: Date.now(), resolvedBy: by, resolvedBecause: why };
    const next = { ...value, leaseUntil: undefined, ...outcome, ...settlement };
    return (await this.records.swap(key, stamp, next)) !== undefined;
  }

  /** The fields of an entry whose call returned. An effect is done even if its result has no stored form. */
  completed(result: unknown, envelope?: unknown): Partial<Entry> {
    const expiresAt = this.retention === undefined ? undefined : Date.now() + this.retention * 1000;
    try {
      const wrapping = envelope === undefined ? undefined : encode(envelope);
      return { status: "completed", result: encode(result), envelope: wrapping, error: undefined, expiresAt };
    } catch {
      return { status: "completed", error: "its result could not be stored", expiresAt };
    }
  }

  /** Resolves after `ms`, or sooner if this process settles the key. */
  waitForChange(key: string, ms: number): Promise<void> {
    return new Promise((resolve) => {
      const done = (): void => {
        clearTimeout(timer);
        settled.off(key, done);
        resolve();
      };
      const timer = setTimeout(done, ms);
      settled.on(key, done);
    });
  }

  notifyChange(key: string): void {
    settled.emit(key);
  }

  private reading(key: string, { stamp, value }: Stamped<Entry>): Reading {
    if (!STATUSES.includes(value.status)) throw new CorruptStoreError(`The ledger entry ${key} is damaged.`);
    return { key, stamp, value, status: statusOf(value, this.location.storage === "file") };
  }

  private async check(): Promise<void> {
    await refuseMyceliumData(this.location, this.kind);
    this.checked = true;
  }
}
