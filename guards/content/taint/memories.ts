import { ownerOf } from "../../../core/identity.ts";
import type { Operation } from "../../../core/pipeline/operation.ts";
import { SessionMap } from "../../../storage/sessions/map.ts";
import type { SessionRef, SessionStore } from "../../../storage/sessions/store.ts";
import { TaintMemory } from "./memory.ts";

const MAX_CHARS = 16_000_000;
/** Conversations under way get more room, since one that leaves is fetched and read again on its next turn. */
const MAX_ACTIVE_CHARS = 64_000_000;
const ACTIVE_MS = 300_000;

/** Each session's memory, within a bound on the text in all of them. A run's or a request's own goes with it. */
class Memories {
  private readonly bySession: SessionMap<TaintMemory>;
  /** One that leaves for room while it holds notes that the store has yet to take is set aside, and not forgotten. */
  private readonly unsaved = new Map<string, TaintMemory>();
  private readonly counted = new WeakMap<TaintMemory, number>();
  private chars = 0;
  private latest: TaintMemory | undefined;

  constructor(store: SessionStore) {
    const create = (sessionKey: string, session: SessionRef): TaintMemory =>
      session.sessionOwner
        ? new TaintMemory(store, `conversation${ownerOf((session as Operation).identity)}`, true)
        : (this.unsaved.get(sessionKey) ?? new TaintMemory(store, sessionKey));
    this.bySession = new SessionMap(create, { evicted: (entries) => this.setAside(entries) });
  }

  get(session: Operation): TaintMemory {
    const memory = this.bySession.get(session);
    if (session.sessionOwner) return memory;
    // The one that was asked for last has grown since.
    if (this.latest) this.count(this.latest, this.latest.chars);
    this.latest = memory;
    while (this.chars > MAX_ACTIVE_CHARS && this.bySession.size > 1) this.bySession.evictOldest(1);
    if (this.chars > MAX_CHARS) this.bySession.evictOldest(Infinity, Date.now() - ACTIVE_MS);
    return memory;
  }

  private count(memory: TaintMemory, chars: number): void {
    this.chars += chars - (this.counted.get(memory) ?? 0);
    this.counted.set(memory, chars);
  }

  private setAside(entries: readonly (readonly [string, TaintMemory])[]): void {
    for (const [, memory] of entries) {
      this.count(memory, 0);
      if (memory === this.latest) this.latest = undefined;
    }
    for (const [sessionKey, memory] of [...this.unsaved, ...entries]) {
      if (memory.hasUnsaved) this.unsaved.set(sessionKey, memory);
      else this.unsaved.delete(sessionKey);
    }
  }
}

const byStore = new WeakMap<SessionStore, Memories>();

/** The copies outlive a policy, as the store does, since they may hold notes that it has yet to take. */
export function memoriesIn(store: SessionStore): Pick<Memories, "get"> {
  const memories = byStore.get(store) ?? new Memories(store);
  byStore.set(store, memories);
  return memories;
}
