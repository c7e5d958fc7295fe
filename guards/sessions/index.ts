import { processWide } from "../../core/runtime.ts";
import { besideLedger, placeOf } from "../ledger/place.ts";
import { hasActionLedger } from "../ledger/settings.ts";
import type { Policy } from "../policy/policy.ts";
import { MemorySessionStore } from "./memory.ts";
import { SharedSessionStore } from "./shared.ts";
import { DEFAULT_SESSION_TTL_MS, type SessionStore } from "./store.ts";

export { SessionMap } from "./map.ts";
export type { SessionRef, SessionStore } from "./store.ts";

const sandboxes = new WeakMap<Policy, SessionStore>();

/**
 * Where the policy keeps per-session state: with the action ledger if it has one, and otherwise in the process. The
 * state outlives the policy, so a reload resets no limit.
 */
export function sessionStore(policy: Policy): SessionStore {
  if (policy.sandbox) {
    if (!sandboxes.has(policy)) sandboxes.set(policy, new MemorySessionStore());
    return sandboxes.get(policy) as SessionStore;
  }
  const rules = besideLedger(policy, policy.rules.sessions);
  const local = processWide("sessions", () => new MemorySessionStore());
  local.ttlMs = rules.retention ? rules.retention * 1000 : DEFAULT_SESSION_TTL_MS;
  const isShared = rules.storage ? rules.storage !== "memory" : rules.path !== undefined || hasActionLedger(policy);
  return isShared ? new SharedSessionStore(placeOf(policy, "sessions", rules), local.ttlMs, local) : local;
}
