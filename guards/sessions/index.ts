import { processWide } from "../../core/runtime.ts";
import type { Policy } from "../policy/policy.ts";
import { MemorySessionStore } from "./memory.ts";
import type { SessionStore } from "./store.ts";

export { SessionMap } from "./map.ts";
export type { SessionRef, SessionStore } from "./store.ts";

/** Where the policy keeps per-session state. The state outlives the policy, so a reload resets no limit. */
export function sessionStore(_policy: Policy): SessionStore {
  return processWide("sessions", () => new MemorySessionStore());
}
