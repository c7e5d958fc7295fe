import { includesRole, type Role } from "../../collector/access/roles.ts";
import type { LoginState } from "../../collector/access/types.ts";
import { Store } from "../store.ts";

/** Undefined until the collector has said. */
export const login = new Store<LoginState | undefined>(undefined);
/** Set when a login ends under an open page: `action` if it cost the user something that they had asked for. */
export const interrupted = new Store<"reading" | "action" | undefined>(undefined);

/** Whether to offer what needs this role. Every page is drawn anew when the role changes. */
export function may(role: Role): boolean {
  const operator = login.value?.operator;
  return operator ? includesRole(operator.role, role) : false;
}

export function loseLogin(during: "reading" | "action"): void {
  if (during === "action" || login.value?.operator) interrupted.set(interrupted.value === "action" ? "action" : during);
  login.set({ logged_in: false, operator: null, provider: login.value?.provider ?? null });
}
