/** Carries what one run or request has read to the later ones of a conversation that has no session id. */
import { hash } from "node:crypto";
import type { Operation } from "../../../core/pipeline/operation.ts";
import { allDone, andThen, type MaybePromise } from "../../../core/pipeline/verdict.ts";
import type { ValueStore } from "../../../storage/sessions/values.ts";
import { conversationOf } from "../../conversations/conversation.ts";
import { SOME_TEXT } from "../../conversations/past.ts";
import type { TaintMemory } from "./memory.ts";
import { inClear } from "./note.ts";

const MAX_UNTRUSTED_TEXTS = 500;
/** No text has this key, so a conversation that has it is one whose texts are lost. */
const TOO_MANY = "too-many";
const EARLIER_TURN = "an earlier turn";

/** Each text is stored once under a digest, and a conversation's record lists the digests. */
export class Carrier {
  private readonly store: ValueStore;
  private readonly ttlMs: number;

  constructor(store: ValueStore, ttlMs: number) {
    this.store = store;
    this.ttlMs = ttlMs;
  }

  saveUntrusted(reader: Operation, memory: TaintMemory): MaybePromise<void> {
    const keys = conversationOf(reader)?.untrusted;
    if (!keys) return undefined;
    const writes = memory
      .takeFresh("untrusted", this.store.isInProcess, (id) => !keys.has(id))
      .map(({ id, item }) => {
        if (keys.size >= MAX_UNTRUSTED_TEXTS) return keys.add(TOO_MANY);
        keys.add(id);
        return this.store.update(id, this.ttlMs, () => item);
      });
    return allDone(writes);
  }

  /** For a conversation that the provider keeps, whose later requests will not repeat these texts. */
  saveTrusted(reader: Operation, memory: TaintMemory, ids: ReadonlySet<string>): MaybePromise<void> {
    const keys = conversationOf(reader)?.trusted;
    if (!keys) return undefined;
    const writes = memory
      .takeFresh("trusted", this.store.isInProcess, (id) => ids.has(id))
      .map(({ item }) => {
        // What a text vouches for also depends on what came before it, which its id leaves out.
        const key = hash("sha256", item, "base64url");
        keys.add(key);
        return this.store.update(key, this.ttlMs, () => item);
      });
    return allDone(writes);
  }

  /** Fetches the texts of the earlier turns, which only a tool call needs. */
  load(reader: Operation, memory: TaintMemory): MaybePromise<void> {
    const conversation = conversationOf(reader);
    if (conversation?.failure) return Promise.reject(conversation.failure.error);
    if (!conversation || conversation.untrusted.size + conversation.trusted.size === 0) return undefined;
    const fetch = (list: "trusted" | "untrusted", key: string): MaybePromise<void> => {
      if (memory.has(key)) return undefined;
      const standIn = inClear({ tool: EARLIER_TURN, content: "" }, key);
      return andThen(key === SOME_TEXT ? standIn : this.store.get(key), (item) => {
        if (item !== undefined) memory.adopt(list, key, item);
        else if (list === "untrusted") memory.adopt("lost", key, standIn);
      });
    };
    return allDone([
      ...[...conversation.untrusted].map((key) => fetch("untrusted", key)),
      ...[...conversation.trusted].map((key) => fetch("trusted", key)),
    ]);
  }
}
