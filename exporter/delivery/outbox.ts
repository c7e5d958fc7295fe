import { errorMessage } from "../../core/log.ts";
import { post } from "./http.ts";
import type { Claim, Spool } from "./spool.ts";
import type { Destination, Parcel, Setback, Transport } from "./types.ts";

export interface OutboxOptions {
  readonly destination: Destination;
  readonly transport: Transport;
  readonly spool?: Spool;
  /** Spans held in memory. More go to the spool. */
  readonly maxQueueSpans?: number;
  /** Do not send before this time, which a server asked for. */
  readonly notBefore?: number;
  /** Wraps each request. */
  around?<Result>(send: () => Result): Result;
  dropped(count: number, reason: string): void;
  failed?(setback: Setback): void;
  /** The parcel has been delivered or refused for good. */
  settled?(parcel: Parcel): void;
}

interface Sending {
  readonly parcel: Parcel;
  readonly claim: Claim | undefined;
  /** The body that was claimed. The transport may since have cut the parcel down. */
  readonly original: Uint8Array;
  readonly abort: AbortController;
}

const MAX_QUEUE_BYTES = 64 * 2 ** 20;
/** For a default endpoint that is not there, and may never be. */
const IMPLICIT_QUEUE_BYTES = 4 * 2 ** 20;
const MAX_PARALLEL = 4;
const FIRST_BACKOFF_MS = 100;
const MAX_BACKOFF_MS = 4000;
const FAILURES_TO_GIVE_UP = 4;
const UNREACHABLE = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH|EADDRNOTAVAIL|ERR_)|CERT|SIGNATURE/;

/** A body keeps the whole buffer that it was written in. */
const memoryOf = ({ body }: Parcel): number => body.buffer.byteLength;

function setbackOfError(error: unknown): Setback {
  const reason = (error as NodeJS.ErrnoException).code ?? errorMessage(error);
  return { reason, unreachable: UNREACHABLE.test(reason) };
}

/** The parcels bound for one destination: in memory while it keeps up, and in the spool while it does not. */
export class Outbox {
  notBefore: number;
  /** Why the last request failed, until one succeeds. */
  setback: Setback | undefined;
  private readonly options: OutboxOptions;
  private readonly sending = new Set<Sending>();
  private readonly waiters = new Set<() => void>();
  private readonly queue: Parcel[] = [];
  private queuedBytes = 0;
  private queuedSpans = 0;
  private failures = 0;
  /** Whether the last look found it too early to send. */
  private waiting = false;
  private backoffUntil = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(options: OutboxOptions) {
    this.options = options;
    this.notBefore = options.notBefore ?? 0;
  }

  get hasWork(): boolean {
    return this.queue.length > 0 || this.sending.size > 0 || this.options.spool?.hasFiles() === true;
  }

  /** Spans that only this thread's memory holds. */
  get spansInMemory(): number {
    return [...this.sending].reduce((sum, { parcel, claim }) => sum + (claim ? 0 : parcel.count), this.queuedSpans);
  }

  /** Answers whether it holds on to the parcel's memory. `durable` puts it on disk first, where that is possible. */
  add(parcel: Parcel, durable = false): boolean {
    const kept = this.keep(parcel, durable || this.setback !== undefined);
    if (!durable) this.wakeIn(0);
    return kept;
  }

  /** Makes sure of a look at the queue and the spool. Never at once: an app that has finished must be free to exit. */
  wakeIn(delayMs: number): void {
    this.timer ??= setTimeout(() => this.pump(), delayMs).unref();
  }

  /** Sends until nothing is left, the destination is plainly down, or the time is up. Keeps the process alive meanwhile. */
  drain(timeoutMs: number): Promise<void> {
    const deadline = Date.now() + timeoutMs;
    const earlier = this.setback;
    this.backoffUntil = 0;
    return new Promise((resolve) => {
      const finish = (): void => {
        clearTimeout(timer);
        this.waiters.delete(check);
        resolve();
      };
      const check = (): void => {
        if (this.sending.size > 0) return;
        const hopeless =
          this.setback !== earlier && (this.setback?.unreachable || this.failures >= FAILURES_TO_GIVE_UP);
        if (!this.waiting || this.resumeAt >= deadline || hopeless || !this.hasWork) finish();
      };
      const timer = setTimeout(finish, timeoutMs);
      this.waiters.add(check);
      this.pump();
    });
  }

  /** Takes back the parcels under way, and sends nothing more until it is woken. */
  abandonRequests(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    for (const sending of this.sending) {
      sending.abort.abort();
      // A copy, since the abandoned transport still holds the parcel.
      if (!this.returnToSpool(sending)) this.enqueue({ ...sending.parcel });
    }
    this.sending.clear();
  }

  /** Gives up the requests under way and moves everything to the spool. Answers with what the spool would not take. */
  park(): { parcels: Parcel[]; refusal: string | undefined } {
    this.abandonRequests();
    const parcels = this.emptyQueue();
    let refusal: string | undefined;
    const { spool } = this.options;
    const isRefused = (parcel: Parcel): boolean => {
      const reason = spool?.append(parcel);
      refusal ??= reason;
      return !spool || reason !== undefined;
    };
    return { parcels: parcels.filter(isRefused), refusal };
  }

  private get resumeAt(): number {
    return Math.max(this.notBefore, this.backoffUntil);
  }

  private keep(parcel: Parcel, preferDisk: boolean): boolean {
    const { spool, maxQueueSpans = Infinity, dropped, destination } = this.options;
    const maxBytes = destination.implicit && this.setback ? IMPLICIT_QUEUE_BYTES : MAX_QUEUE_BYTES;
    const fits = this.queuedBytes + memoryOf(parcel) <= maxBytes && this.queuedSpans + parcel.count <= maxQueueSpans;
    const refusal = preferDisk || !fits ? (spool ? spool.append(parcel) : "the queue is full") : "";
    if (refusal === undefined) return false;
    if (!fits) {
      dropped(parcel.count, refusal);
      return false;
    }
    this.enqueue(parcel);
    return true;
  }

  private enqueue(parcel: Parcel): void {
    this.queue.push(parcel);
    this.queuedBytes += memoryOf(parcel);
    this.queuedSpans += parcel.count;
  }

  private emptyQueue(): Parcel[] {
    this.queuedBytes = this.queuedSpans = 0;
    return this.queue.splice(0);
  }

  private pump(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    const wait = this.resumeAt - Date.now();
    this.waiting = wait > 0;
    if (this.waiting) this.wakeIn(wait);
    else {
      // MIMORI's numbering and rate limit go one request at a time.
      const parallel = this.setback || this.options.destination.protocol === "mimori" ? 1 : MAX_PARALLEL;
      while (this.sending.size < parallel && this.sendNext());
    }
    for (const check of this.waiters) check();
  }

  private sendNext(): boolean {
    let parcel = this.queue.shift();
    const claim = parcel ? undefined : this.options.spool?.take();
    if (parcel) {
      this.queuedBytes -= memoryOf(parcel);
      this.queuedSpans -= parcel.count;
    }
    parcel ??= claim?.parcel;
    if (!parcel) return false;
    if (claim?.lost) this.options.dropped(claim.lost.count, claim.lost.reason);
    if (claim && parcel.count === 0) claim.remove();
    else void this.send({ parcel, claim, original: parcel.body, abort: new AbortController() });
    return true;
  }

  private async send(sending: Sending): Promise<void> {
    const { destination, transport, around = (run) => run(), dropped } = this.options;
    const { parcel, claim, abort } = sending;
    this.sending.add(sending);
    const attempt = {
      destination,
      dropped,
      post: (body: Uint8Array) => around(() => post(destination, body, abort.signal)),
    };
    const setback = await transport(parcel, attempt).catch((error) =>
      error instanceof SyntaxError ? void dropped(parcel.count, "a spool file was damaged") : setbackOfError(error),
    );
    if (!this.sending.delete(sending)) return;
    if (setback && !destination.bestEffort) {
      this.backOff(setback);
      if (!this.returnToSpool(sending)) this.keep(parcel, true);
    } else {
      this.setback = undefined;
      this.failures = this.backoffUntil = 0;
      claim?.remove();
      this.options.settled?.(parcel);
    }
    this.pump();
  }

  /** False if the parcel did not come from the spool. */
  private returnToSpool({ parcel, claim, original }: Sending): boolean {
    if (!claim) return false;
    const rewritten = parcel.body !== original && this.options.spool?.append(parcel) === undefined;
    if (rewritten) claim.remove();
    else claim.putBack();
    return true;
  }

  private backOff(setback: Setback): void {
    const now = Date.now();
    // Requests that fail together are one failure.
    if (now >= this.backoffUntil) {
      const backoff = Math.min(FIRST_BACKOFF_MS * 2 ** this.failures++, MAX_BACKOFF_MS);
      this.backoffUntil = now + backoff * (0.5 + Math.random() / 2);
    }
    this.notBefore = Math.max(this.notBefore, now + (setback.retryAfterMs ?? 0));
    this.setback = setback;
    this.options.failed?.(setback);
    // What waits in memory during an outage would be lost to a SIGKILL.
    for (const parcel of this.emptyQueue()) this.keep(parcel, true);
  }
}
