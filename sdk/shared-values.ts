import type { Identity } from "../core/identity.ts";
import type { MaybePromise } from "../core/pipeline/verdict.ts";
import type { Policy } from "../guards/policy.ts";
import { conversationStore, localSessionsOf } from "../guards/session-store.ts";
import { perPolicy } from "./per-policy.ts";

/** Texts that every replica can read, kept as long as a session is. Keys hold no colon. */
export interface SharedValues {
  get(key: string): MaybePromise<string | undefined>;
  set(key: string, text: string, owner: Identity): MaybePromise<void>;
}

/** Nothing where the policy keeps its sessions in the process. */
export function sharedValuesOf(policy: Policy): SharedValues | undefined {
  const store = conversationStore(policy);
  if (store.isInProcess) return undefined;
  return {
    get: (key) => store.get(key),
    set: (key, text, owner) => store.update(key, localSessionsOf(policy).ttlMs, () => text, owner),
  };
}

export const sharedValues: () => SharedValues | undefined = perPolicy(sharedValuesOf);
