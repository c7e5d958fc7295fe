import { warn } from "../../../core/log.ts";
import { reportUnwritten } from "../../../storage/retry-queue.ts";
import type { Entry } from "./entry.ts";
import type { Ledger } from "./ledger.ts";

const RENEWALS_PER_LEASE = 3;
const MAX_TIMER_MS = 2 ** 31 - 1;

/** The entry as this claim means it to be, and the stamp of the last version that it knows the store to have. */
interface Held {
  readonly stamp: string | undefined;
  readonly value: Entry;
}

/** The right to run one call. It renews its lease until it is finished, whoever runs the tool. */
export class Claim {
  readonly key: string;
  private readonly ledger: Ledger;
  /** The entry that this claim took over, which is put back if the tool never starts. */
  private readonly previous: Entry | undefined;
  private readonly renewal: NodeJS.Timeout;
  private held: Held | undefined;
  /** Writes go one at a time, since each needs the stamp of the last. */
  private writing: Promise<unknown> | undefined;
  /** The conclusion that the store has yet to take. A later one, such as a result that came after all, replaces it. */
  private unwritten: ((entry: Entry) => Entry) | undefined;

  constructor(ledger: Ledger, key: string, held: Held, previous: Entry | undefined) {
    this.ledger = ledger;
    this.key = key;
    this.held = held;
    this.previous = previous;
    // A renewal that fails is made up for by the next. Meanwhile the entry can only read as unknown.
    const renew = (): unknown => this.write((entry) => this.leased(entry)).catch(() => {});
    this.renewal = setInterval(renew, Math.min(ledger.leaseMs / RENEWALS_PER_LEASE, MAX_TIMER_MS)).unref();
  }

  /** Marks the call as not started, so that a crash while a person decides leaves no doubt. */
  async pause(): Promise<boolean> {
    return this.previous?.status === "unknown" || this.write((entry) => this.leased({ ...entry, status: "waiting" }));
  }

  /** The store says `running`, under this claim and a lease that holds, and no write is under way to change that. */
  get permitsStart(): boolean {
    const { status, leaseUntil = 0 } = this.held?.value ?? {};
    return !this.writing && status === "running" && leaseUntil - Date.now() > this.ledger.leaseMs / RENEWALS_PER_LEASE;
  }

  /** Answers whether the tool may start, for a claim that has waited. */
  begin(): Promise<boolean> {
    return this.write((entry) => this.leased({ ...entry, status: "running" }), true);
  }

  /** Records the outcome. If the store is down, tries again in the background. Never rejects. */
  async finish(outcome: Partial<Entry>): Promise<void> {
    const finishedAt = Date.now();
    const recorded = await this.conclude((entry) => ({ ...entry, leaseUntil: undefined, finishedAt, ...outcome }));
    if (recorded !== false) return;
    warn(`a call ended as ${outcome.status} after its claim was taken over. See "belay ledger show ${this.key}".`);
  }

  /** Leaves the ledger as this claim found it, but for the fence. Only for a tool that never started. */
  async withdraw(): Promise<void> {
    await this.conclude((entry) => this.withdrawn(entry));
  }

  /** For a store that has just failed, so that the caller does not wait for it twice. */
  withdrawLater(): void {
    this.retry((entry) => this.withdrawn(entry));
  }

  private withdrawn(entry: Entry): Entry {
    return { ...(this.previous ?? { ...entry, status: "not_executed", leaseUntil: undefined }), fence: entry.fence };
  }

  private async conclude(change: (entry: Entry) => Entry): Promise<boolean | undefined> {
    clearInterval(this.renewal);
    this.unwritten = undefined;
    try {
      return await this.write(change);
    } catch (error) {
      reportUnwritten(error);
      this.retry(change);
      return undefined;
    } finally {
      this.ledger.notifyChange(this.key);
    }
  }

  private retry(change: (entry: Entry) => Entry): void {
    clearInterval(this.renewal);
    this.unwritten = change;
    this.ledger.location.retries.add(this.key, async () => {
      if (this.unwritten === change) await this.write(change);
      this.ledger.notifyChange(this.key);
    });
  }

  private leased(entry: Entry): Entry {
    return { ...entry, leaseUntil: Date.now() + this.ledger.leaseMs };
  }

  /** Answers false once the claim has been superseded. */
  private write(change: (entry: Entry) => Entry, nowOrNever = false): Promise<boolean> {
    const written = this.writing?.then(() => this.swap(change, nowOrNever)) ?? this.swap(change, nowOrNever);
    const leave = (): void => {
      if (this.writing === turn) this.writing = undefined;
    };
    const turn = written.then(leave, leave);
    this.writing = turn;
    return written;
  }

  private async swap(change: (entry: Entry) => Entry, nowOrNever: boolean): Promise<boolean> {
    const { records } = this.ledger;
    while (this.held) {
      const value = change(this.held.value);
      const stamp = await records.swap(this.key, this.held.stamp, value, { nowOrNever });
      if (stamp) {
        this.held = { stamp, value };
        return true;
      }
      // An earlier write of this claim may have arrived although its answer did not.
      const current = await records.get(this.key);
      const { fence, claimId } = this.held.value;
      this.held = current?.value.fence === fence && current.value.claimId === claimId ? current : undefined;
    }
    return false;
  }
}
