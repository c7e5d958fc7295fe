const SAMPLES = 12;
/** What an entry costs beyond its text, so that many short texts are bounded too. */
const ENTRY_OVERHEAD = 200;
const WORTH_KEEPING = 512;
const MAX_CHAIN = 8;
/** A text of more than this share of a generation is kept apart, since a few would push out all the rest. */
const LONG_SHARE = 1 / 8;
/** How many generations' worth of long texts are kept, which is room for the longest that a guard reads. */
const LONG_ROOM = 12;
const LONG_IDLE_MS = 600_000;
/** A generation doubles, up to this many times its first size, while over this share of it was dropped too soon. */
const MAX_GROWTH = 8;
const RETURNED_SHARE = 1 / 4;
const DROPPED_SLOTS = 65_521;

interface Entry<Value> {
  readonly text: string;
  readonly value: Value;
  readonly depth: number;
  readonly next: Entry<Value> | undefined;
  /** The generation that holds it. */
  readonly age: number;
  /** What was asked for after it the last time. A conversation repeats its order, which spares most lookups. */
  followedBy: Entry<Value> | undefined;
}

interface LongEntry<Value> {
  readonly text: string;
  readonly value: Value;
  readonly id: symbol;
  readonly expiry: NodeJS.Timeout;
}

function fingerprint(text: string): number {
  const { length } = text;
  let hash = length;
  for (let i = 0; i < SAMPLES; i++) {
    // Ids and counters, which tell look-alike messages apart, tend to sit at either end.
    hash = Math.imul(hash, 31) + text.charCodeAt(i);
    hash = Math.imul(hash, 31) + text.charCodeAt(length - 1 - i);
    hash = Math.imul(hash, 31) + text.charCodeAt(((length * i) / SAMPLES) | 0);
  }
  return hash & 0x3fffffff;
}

function find<Value>(first: Entry<Value> | undefined, text: string): Entry<Value> | undefined {
  let entry = first;
  while (entry && entry.text !== text) entry = entry.next;
  return entry;
}

/**
 * Remembers work done on a text, since a conversation sends the same messages on every turn.
 *
 * A Map keyed by the text would hash every character of a history reloaded from JSON. This samples a few and confirms
 * by comparing. It keeps two generations of `maxChars` each, and the latest long texts until they fall idle. The
 * generations grow only in a process whose conversations outgrow them.
 */
export class TextCache<Value> {
  private young = new Map<number, Entry<Value>>();
  private old = new Map<number, Entry<Value>>();
  private youngChars = 0;
  private age = 0;
  private room: number;
  /** The latest fingerprint to leave, in each slot. */
  private dropped: Int32Array | undefined;
  /** How much of the young generation is texts that had left. */
  private returnedChars = 0;
  private latest: Entry<Value> | undefined;
  /** Least recently used first. */
  private readonly long = new Set<LongEntry<Value>>();
  private longChars = 0;
  private readonly compute: (text: string) => Value;
  private readonly maxChars: number;

  constructor(compute: (text: string) => Value, maxChars = 2_000_000) {
    this.compute = compute;
    this.maxChars = this.room = maxChars;
  }

  /** `isLatest` marks a conversation's last message. A short one is redone sooner than kept, as it may never return. */
  get(text: string, isLatest = false): Value {
    if (text.length < (isLatest ? WORTH_KEEPING : SAMPLES)) return this.compute(text);
    if (text.length > this.maxChars * LONG_SHARE) return this.getLong(text);
    const { latest } = this;
    const expected = latest?.followedBy;
    const entry = expected?.age === this.age && expected.text === text ? expected : this.lookUp(text);
    if (latest) latest.followedBy = entry;
    this.latest = entry;
    return entry.value;
  }

  private lookUp(text: string): Entry<Value> {
    const key = fingerprint(text);
    const chain = this.young.get(key);
    const known = find(chain, text);
    if (known) return known;

    const aged = find(this.old.get(key), text);
    const value = aged ? aged.value : this.compute(text);
    const next = chain && chain.depth < MAX_CHAIN ? chain : undefined;
    const entry = { text, value, next, depth: (next?.depth ?? 0) + 1, age: this.age, followedBy: undefined };
    this.young.set(key, entry);
    this.youngChars += text.length + ENTRY_OVERHEAD;
    if (!aged && this.dropped?.[key % DROPPED_SLOTS] === key) this.returnedChars += text.length + ENTRY_OVERHEAD;
    if (this.youngChars > this.room) this.startGeneration();
    return entry;
  }

  private startGeneration(): void {
    if (this.returnedChars > this.room * RETURNED_SHARE)
      this.room = Math.min(this.room * 2, this.maxChars * MAX_GROWTH);
    this.dropped ??= new Int32Array(DROPPED_SLOTS);
    for (const key of this.old.keys()) this.dropped[key % DROPPED_SLOTS] = key;
    this.old = this.young;
    this.young = new Map();
    this.youngChars = this.returnedChars = 0;
    this.age++;
  }

  private getLong(text: string): Value {
    const known = [...this.long].find((entry) => entry.text === text);
    if (known) {
      this.long.delete(known);
      this.long.add(known);
      known.expiry.refresh();
      return known.value;
    }
    const value = this.compute(text);
    const id = Symbol();
    const expiry = setTimeout(TextCache.expire, LONG_IDLE_MS, new WeakRef(this), id).unref();
    const entry = { text, value, id, expiry };
    this.long.add(entry);
    this.longChars += text.length;
    for (const oldest of this.long) if (this.longChars > this.maxChars * LONG_ROOM) this.forget(oldest);
    return value;
  }

  /** The timer holds neither the text nor the cache, so a cache that is dropped takes its texts with it. */
  private static expire(held: WeakRef<TextCache<unknown>>, id: symbol): void {
    const cache = held.deref();
    for (const entry of cache?.long ?? []) if (entry.id === id) cache?.forget(entry);
  }

  private forget(entry: LongEntry<Value>): void {
    clearTimeout(entry.expiry);
    this.long.delete(entry);
    this.longChars -= entry.text.length;
  }
}
