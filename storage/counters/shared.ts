import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { digest } from "../../core/digest.ts";
import { mayHaveWritten } from "../errors.ts";
import { type StoreLocation, spaceOf } from "../location.ts";
import { Records } from "../records/index.ts";
import { type RetryQueue, reportUnwritten } from "../retry-queue.ts";
import type { Counter, CounterStore } from "./store.ts";

const MAX_BACKOFF_MS = 50;
const MAX_WRITERS = 64;

interface Row {
  /** A whole number in decimal, since JSON's numbers are not exact. */
  readonly total: string;
  /** The last write of each recent writer, by which one whose answer was lost learns whether it was made. */
  readonly writes: readonly string[];
  readonly expiresAt: number;
}

interface Request {
  /** Absent for a reading. */
  readonly reservation?: { readonly amount: bigint; readonly limit: bigint };
  resolve(answer: { total: bigint; fits: boolean }): void;
  reject(error: unknown): void;
}

/** What this process has under way on one counter. */
interface Backlog {
  readonly counter: Counter;
  readonly requests: Request[];
  /** Additions that the store has yet to take. */
  owed: bigint;
  /** What each write with a lost answer would have added. Its callers were refused, so the next write takes it out. */
  readonly uncertain: Map<string, bigint>;
  isWriting: boolean;
}

const isSettled = ({ owed, uncertain }: Backlog): boolean => owed === 0n && uncertain.size === 0;

/**
 * Counters in a store that processes share. Each is one record, changed by compare-and-set. The calls that arrive
 * during one write all go into the next, so a counter that everyone shares does not make them queue.
 */
export class SharedCounterStore implements CounterStore {
  private readonly rows: Records<Row>;
  private readonly retries: RetryQueue;
  private readonly backlogs = new Map<string, Backlog>();
  private readonly writer = `${randomBytes(6).toString("base64url")}.`;
  private writes = 0;

  constructor(location: StoreLocation) {
    this.rows = new Records<Row>(location.backend, spaceOf(location, "counter"));
    this.retries = location.retries;
  }

  async read(counter: Counter): Promise<bigint> {
    return (await this.submit(counter)).total;
  }

  async reserve(counter: Counter, amount: bigint, limit: bigint): Promise<boolean> {
    return (await this.submit(counter, { amount, limit })).fits;
  }

  async add(counter: Counter, amount: bigint): Promise<void> {
    this.backlogOf(counter).owed += amount;
    await this.submit(counter).catch(reportUnwritten);
  }

  private backlogOf(counter: Counter): Backlog {
    let backlog = this.backlogs.get(counter.key);
    if (!backlog) {
      backlog = { counter, requests: [], owed: 0n, uncertain: new Map(), isWriting: false };
      this.backlogs.set(counter.key, backlog);
    }
    return backlog;
  }

  private submit(counter: Counter, reservation?: Request["reservation"]): Promise<{ total: bigint; fits: boolean }> {
    const backlog = this.backlogOf(counter);
    return new Promise((resolve, reject) => {
      backlog.requests.push({ reservation, resolve, reject });
      if (!backlog.isWriting) void this.drain(backlog);
    });
  }

  private async drain(backlog: Backlog): Promise<void> {
    const { counter, requests } = backlog;
    backlog.isWriting = true;
    while (requests.length > 0) {
      const batch = requests.splice(0);
      try {
        for (let conflicts = 0; !(await this.write(backlog, batch)); conflicts++) {
          await sleep(Math.random() * Math.min(2 ** conflicts, MAX_BACKOFF_MS));
        }
      } catch (error) {
        for (const request of batch) request.reject(error);
      }
    }
    backlog.isWriting = false;
    if (isSettled(backlog)) this.backlogs.delete(counter.key);
    else if (!this.retries.has(counter.key)) this.retries.add(counter.key, () => this.submit(counter));
  }

  /** Answers the batch, unless another process wrote first. */
  private async write(backlog: Backlog, batch: readonly Request[]): Promise<boolean> {
    const key = digest(backlog.counter.key);
    const read = await this.rows.get(key);
    const { owed, uncertain, counter } = backlog;
    const { total: stored = "0", writes = [] } = read?.value ?? {};
    const own = writes.find((id) => id.startsWith(this.writer));
    const before = BigInt(stored) - (uncertain.get(own ?? "") ?? 0n);
    // A reservation may be given back after its record has expired.
    let total = before + owed < 0n ? 0n : before + owed;
    const fits = batch.map(({ reservation }) => {
      if (!reservation || total + reservation.amount > reservation.limit) return false;
      total += reservation.amount;
      return true;
    });
    // Written even if the total is the same, so that a write which is still on its way to the store is refused there.
    if (!isSettled(backlog) || fits.includes(true)) {
      const id = this.writer + this.writes++;
      const others = writes.filter((each) => each !== own).slice(1 - MAX_WRITERS);
      const row = { total: String(total), writes: [...others, id], expiresAt: counter.expiresAt };
      try {
        if (!(await this.rows.swap(key, read?.stamp, row, { nowOrNever: true }))) return false;
      } catch (error) {
        if (mayHaveWritten(error)) uncertain.set(id, total - before);
        throw error;
      }
      backlog.owed -= owed;
      uncertain.clear();
    }
    for (const [index, request] of batch.entries()) request.resolve({ total, fits: fits[index] as boolean });
    return true;
  }
}
