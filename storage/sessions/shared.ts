import { randomBytes, randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { digest } from "../../core/digest.ts";
import { identityInKey } from "../../core/identity.ts";
import type { MaybePromise } from "../../core/pipeline/verdict.ts";
import { mayHaveWritten } from "../errors.ts";
import { type StoreLocation, spaceOf } from "../location.ts";
import { ownerTag, type Tagged } from "../owner-tag.ts";
import { CorruptStoreError, type WriteOptions } from "../records/backend.ts";
import { Records, type Stamped } from "../records/index.ts";
import type { RetryQueue } from "../retry-queue.ts";
import type { MemorySessionStore } from "./memory.ts";
import { MAX_LIST_CHARS, SessionListFullError, type SessionRef, type SessionStore } from "./store.ts";

const MAX_BACKOFF_MS = 50;
const MAX_RECENT_CHANGES = 32;
/** A turn appends several times, and each wait for a disk would stop the event loop. A lost turn counts as unseen. */
const LIST_WRITE: WriteOptions = { deferSync: true };

interface List {
  /** The key of the newest item. Each item names the one before it, so that appending rewrites none. */
  readonly last: string;
  readonly length: number;
  readonly chars: number;
}

/** Names are stored with a prefix, so that none is taken for a member of Object. */
export interface Head extends Tagged {
  readonly counters: Record<string, number>;
  readonly lists: Record<string, List>;
  /** The ids of the latest changes, by which a writer whose answer was lost learns whether its change was made. */
  recent: string[];
  /** Absent from a record of the first release, which knew no users or tenants. */
  readonly knowsUsers?: boolean;
  /** The record of the first release that this one goes on from. */
  readonly formerKey?: string;
  readonly expiresAt: number;
}

export interface Item {
  readonly text: string;
  readonly previous?: string;
  readonly expiresAt?: never;
}

/** An addition to a counter, which is to be in the store once or, if it is `undone`, not at all. */
interface Change {
  readonly id: string;
  readonly counter: string;
  readonly amount: number;
  readonly undone?: boolean;
}

function newChange(counter: string, amount: number): Change {
  return { id: randomBytes(6).toString("base64url"), counter: `.${counter}`, amount };
}

/** Safe to repeat. */
function apply(head: Head, { id, counter, amount, undone = false }: Change): void {
  if (head.recent.includes(id) !== undone) return;
  head.counters[counter] = (head.counters[counter] ?? 0) + (undone ? -amount : amount);
  head.recent = undone ? head.recent.filter((each) => each !== id) : [...head.recent, id];
}

/** Sessions in a store that processes share. Each is one record, changed by compare-and-set. */
export class SharedSessionStore implements SessionStore {
  private readonly heads: Records<Head>;
  private readonly items: Records<Item>;
  private readonly retries: RetryQueue;
  /** For runs with no session id, which no other process can meet. Its time to live is this store's too. */
  private readonly local: MemorySessionStore;
  /** The last call of this process on each session, which the next one waits for. */
  private readonly queues = new Map<string, Promise<unknown>>();
  /** The sessions that have a call under way, by their records' keys. */
  private readonly active = new Map<string, SessionRef>();
  private readonly unwritten = new Map<string, Change[]>();
  private reading: { readonly sessionKey: string; readonly head: Promise<Stamped<Head> | undefined> } | undefined;

  constructor(location: StoreLocation, local: MemorySessionStore) {
    const { backend, retries } = location;
    this.heads = new Records<Head>(backend, spaceOf(location, "session"), (key, head) => this.drop(key, head));
    this.items = new Records<Item>(backend, spaceOf(location, "session_item"));
    this.retries = retries;
    this.local = local;
  }

  isInProcess(session: SessionRef): boolean {
    return !isNamed(session);
  }

  reserve(session: SessionRef, counter: string, amount: number, limit: number): MaybePromise<boolean> {
    if (!isNamed(session)) return this.local.reserve(session, counter, amount, limit);
    const change = newChange(counter, amount);
    const fits = (head: Head): boolean => {
      apply(head, change);
      return (head.counters[change.counter] as number) <= limit;
    };
    return this.serialized(session, (key) =>
      this.update(key, fits, { nowOrNever: true }).catch((error: unknown) => {
        // The caller denies, so the call must not count.
        if (mayHaveWritten(error) && amount !== 0) this.keep(session, { ...change, undone: true });
        throw error;
      }),
    );
  }

  add(session: SessionRef, counter: string, amount: number): MaybePromise<void> {
    if (!isNamed(session)) return this.local.add(session, counter, amount);
    const change = newChange(counter, amount);
    return this.enqueue(session, async (key) => {
      const isFailing = this.unwritten.has(key);
      this.unwritten.set(key, [...(this.unwritten.get(key) ?? []), change]);
      if (!isFailing) await this.catchUp(key).catch(() => this.retryLater(session));
    });
  }

  read(session: SessionRef, counter: string): MaybePromise<number> {
    if (!isNamed(session)) return this.local.read(session, counter);
    return this.serialized(session, async (key) => (await this.live(key))?.value.counters[`.${counter}`] ?? 0);
  }

  append(session: SessionRef, name: string, text: string): MaybePromise<number> {
    if (!isNamed(session)) return this.local.append(session, name, text);
    const last = randomUUID();
    return this.serialized(session, async (key) => {
      let length = 0;
      let itemStamp: string | undefined;
      const link = async ({ lists }: Head): Promise<boolean> => {
        const list = lists[`.${name}`];
        length = (list?.length ?? 0) + 1;
        const chars = (list?.chars ?? 0) + text.length;
        if (chars > MAX_LIST_CHARS) throw new SessionListFullError(name);
        itemStamp = await this.items.swap(last, itemStamp, { text, previous: list?.last }, LIST_WRITE);
        if (!itemStamp) throw new CorruptStoreError("An item of a session's list was changed by another writer.");
        lists[`.${name}`] = { last, length, chars };
        return true;
      };
      await this.update(key, link, LIST_WRITE);
      return length;
    });
  }

  list(session: SessionRef, name: string, from = 0): MaybePromise<readonly string[]> {
    if (!isNamed(session)) return this.local.list(session, name, from);
    return this.headForLists(session).then(async (head) => {
      const list = head?.value.lists[`.${name}`];
      const texts: string[] = [];
      if (list) for await (const { value } of this.newest(list, list.length - from)) texts.push(value.text);
      return texts.reverse();
    });
  }

  retry({ sessionKey }: SessionRef, write: () => Promise<unknown>): void {
    this.retries.add(sessionKey, write);
  }

  /** Lists that are asked for together share one reading of the head. */
  private headForLists(session: SessionRef): Promise<Stamped<Head> | undefined> {
    if (this.reading?.sessionKey !== session.sessionKey) {
      this.reading = { sessionKey: session.sessionKey, head: this.serialized(session, (key) => this.live(key)) };
      queueMicrotask(() => {
        this.reading = undefined;
      });
    }
    return this.reading.head;
  }

  /** Runs `work` after this process's earlier calls on the session, and only once the store has all that they added. */
  private serialized<Result>(session: SessionRef, work: (key: string) => Promise<Result>): Promise<Result> {
    return this.enqueue(session, (key) =>
      this.unwritten.has(key) ? this.catchUp(key).then(() => work(key)) : work(key),
    );
  }

  private enqueue<Result>(
    { sessionKey, sessionId }: SessionRef,
    work: (key: string) => Promise<Result>,
  ): Promise<Result> {
    this.reading = undefined;
    const key = digest(sessionKey);
    this.active.set(key, { sessionKey, sessionId });
    const result = this.queues.get(key)?.then(() => work(key)) ?? work(key);
    const leave = (): unknown => this.queues.get(key) === last && this.queues.delete(key) && this.active.delete(key);
    const last: Promise<unknown> = result.then(leave, leave);
    this.queues.set(key, last);
    return result;
  }

  private keep(session: SessionRef, change: Change): void {
    this.unwritten.set(digest(session.sessionKey), [change]);
    this.retryLater(session);
  }

  private retryLater({ sessionKey, sessionId }: SessionRef): void {
    this.retry({ sessionKey }, () => this.serialized({ sessionKey, sessionId }, async () => {}));
  }

  /** Writes even if nothing has changed, so that a write which is still on its way to the store is refused there. */
  private async catchUp(key: string): Promise<void> {
    await this.update(key, (head) => {
      for (const change of this.unwritten.get(key) ?? []) apply(head, change);
      return true;
    });
    this.unwritten.delete(key);
  }

  /** `edit` changes a fresh reading of the head, and answers whether to write it. It runs again if another wrote first. */
  private async update(
    key: string,
    edit: (head: Head) => MaybePromise<boolean>,
    options?: WriteOptions,
  ): Promise<boolean> {
    for (let conflicts = 0; ; conflicts++) {
      const read = await this.live(key);
      const stored = read?.value ?? { knowsUsers: true };
      const owner = read?.value.owner ?? ownerTag(identityInKey(this.active.get(key)?.sessionKey ?? ""));
      const head = { counters: {}, lists: {}, recent: [], ...stored, owner, expiresAt: Date.now() + this.local.ttlMs };
      if (!(await edit(head))) return false;
      head.recent = head.recent.slice(-Math.max(MAX_RECENT_CHANGES, this.unwritten.get(key)?.length ?? 0));
      if (await this.heads.swap(key, read?.stamp, head, options)) return true;
      await sleep(Math.random() * Math.min(2 ** conflicts, MAX_BACKOFF_MS));
    }
  }

  private async live(key: string): Promise<Stamped<Head> | undefined> {
    const head = (await this.heads.get(key)) ?? (await this.copyFormer(key));
    if (!head || head.value.expiresAt > Date.now()) return head;
    await this.drop(key, head);
    return this.live(key);
  }

  /** A session that the first release began goes on from its record, now that its user or tenant is known. */
  private async copyFormer(key: string): Promise<Stamped<Head> | undefined> {
    const { sessionKey = "", sessionId } = this.active.get(key) ?? {};
    const hasOwner = sessionId !== undefined && sessionKey.startsWith("session[");
    const formerKey = hasOwner ? digest(`session:${sessionId}`) : undefined;
    const former = formerKey === undefined ? undefined : (await this.live(formerKey))?.value;
    if (!former || former.knowsUsers) return undefined;
    const lists: Record<string, List> = {};
    for (const [name, list] of Object.entries(former.lists)) {
      let next = randomUUID();
      lists[name] = { ...list, last: next };
      for await (const { value } of this.newest(list, list.length)) {
        const own = next;
        next = randomUUID();
        await this.items.put(own, { text: value.text, previous: value.previous && next });
      }
    }
    const owner = ownerTag(identityInKey(sessionKey));
    await this.heads.swap(key, undefined, { ...former, lists, knowsUsers: true, owner, formerKey });
    return this.heads.get(key);
  }

  private async *newest(list: List, count: number): AsyncIterable<Stamped<Item> & { key: string }> {
    let key: string | undefined = list.last;
    for (let left = count; left > 0; left--) {
      const item: Stamped<Item> | undefined = key ? await this.items.get(key) : undefined;
      if (!key || !item) throw new CorruptStoreError("An item of a session's list is missing.");
      yield { key, ...item };
      key = item.value.previous;
    }
  }

  private async drop(key: string, { stamp, value }: Stamped<Head>): Promise<void> {
    if (!(await this.heads.remove(key, stamp))) return;
    for (const list of Object.values(value.lists)) {
      for await (const item of this.newest(list, list.length)) await this.items.remove(item.key, item.stamp);
    }
  }
}

function isNamed({ sessionKey }: SessionRef): boolean {
  return sessionKey.startsWith("session");
}
