import type { Identity } from "../../core/identity.ts";
import { errorMessage, warnOnce } from "../../core/log.ts";
import { andThen, type MaybePromise } from "../../core/pipeline/verdict.ts";
import { type StoreLocation, spaceOf } from "../location.ts";
import { ownerTag, type Tagged } from "../owner-tag.ts";
import { Records } from "../records/index.ts";
import { type RetryQueue, reportUnwritten } from "../retry-queue.ts";
import { SessionMap } from "./map.ts";
import { Overflow } from "./overflow.ts";

const MAX_RESIDENT_CHARS = 8_000_000;
/** A shared value that has not changed is written again only once it has less than this share of its life left. */
const FRESH_SHARE = 0.9;

interface Entry extends Tagged {
  text?: string;
  expiresAt: number;
}

/** Answers with the new text. It may run several times, and must be safe to repeat. */
type Change = (text: string | undefined) => string;

/** Texts by key, which expire. Keys hold no colon. */
export interface ValueStore {
  /** True only where nothing outside this process can read it, so that it may hold content. */
  readonly isInProcess: boolean;
  /** Throws or rejects if the store cannot answer. */
  get(key: string): MaybePromise<string | undefined>;
  /** Atomic. A shared store that cannot take the change goes on trying in the background. */
  update(key: string, ttlMs: number, change: Change, owner?: Identity): MaybePromise<void>;
}

function liveText(entry: Entry | undefined): string | undefined {
  return entry && entry.expiresAt > Date.now() ? entry.text : undefined;
}

/** Values past its bounds move to a temporary file. */
export class MemoryValueStore implements ValueStore {
  readonly isInProcess = true;
  private overflow: Overflow | undefined;
  private residentChars = 0;
  private readonly resident = new SessionMap<Entry>((key) => this.restore(key), {
    idleMs: Infinity,
    evicted: (entries) => this.spill(entries),
  });

  get(key: string): string | undefined {
    return liveText(this.entry(key));
  }

  update(key: string, ttlMs: number, change: Change): void {
    const entry = this.entry(key);
    const text = change(liveText(entry));
    this.residentChars += text.length - (entry.text?.length ?? 0);
    Object.assign(entry, { text, expiresAt: Date.now() + ttlMs });
  }

  private entry(sessionKey: string): Entry {
    if (this.residentChars > MAX_RESIDENT_CHARS) this.resident.evictOldest(Math.ceil(this.resident.size / 4));
    return this.resident.get({ sessionKey });
  }

  private spill(entries: readonly (readonly [string, Entry])[]): void {
    const live = entries.filter(([, entry]) => liveText(entry) !== undefined);
    try {
      if (live.length > 0) this.overflow ??= new Overflow();
      this.overflow?.put(live.map(([key, entry]) => [key, entry.expiresAt, JSON.stringify(entry)]));
    } catch (error) {
      // Their past is then unknown, as after a restart, and a server with a read-only disk goes on serving.
      warnOnce(
        `cannot write a temporary file (${errorMessage(error)}), so older conversations with no session id are forgotten.`,
      );
    }
    for (const [, { text = "" }] of entries) this.residentChars -= text.length;
  }

  private restore(key: string): Entry {
    const entry: Entry = JSON.parse(this.overflow?.take(key) ?? '{"expiresAt":0}');
    this.residentChars += entry.text?.length ?? 0;
    return entry;
  }
}

export class SharedValueStore implements ValueStore {
  readonly isInProcess = false;
  private readonly records: Records<Entry>;
  private readonly retries: RetryQueue;

  constructor(location: StoreLocation) {
    this.records = new Records<Entry>(location.backend, spaceOf(location, "conversation"));
    this.retries = location.retries;
  }

  get(key: string): MaybePromise<string | undefined> {
    return andThen(this.records.get(key), (record) => liveText(record?.value));
  }

  update(key: string, ttlMs: number, change: Change, owner: Identity = {}): Promise<void> {
    const write = async (): Promise<void> => {
      const record = await this.records.get(key);
      const text = change(liveText(record?.value));
      const { text: stored, expiresAt = 0 } = record?.value ?? {};
      if (text === stored && expiresAt - Date.now() > ttlMs * FRESH_SHARE) return;
      const next = { text, expiresAt: Date.now() + ttlMs, owner: ownerTag(owner) };
      if (!(await this.records.swap(key, record?.stamp, next, { deferSync: true }))) return write();
    };
    return write().catch((error: unknown) => {
      reportUnwritten(error);
      this.retries.add(key, write);
    });
  }
}
