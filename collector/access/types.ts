/** People and the log, as the API gives them. */
import { z } from "zod";
import { ROLES } from "./roles.ts";

/** Who is asking. */
export const Identity = z.object({ id: z.string(), name: z.string(), role: z.enum(ROLES) });
export type Identity = z.infer<typeof Identity>;

export const Operator = Identity.extend({
  email: z.string().nullable().describe("The verified address with which they may sign in at the provider"),
  subject: z.string().nullable().describe("Their id at the provider"),
  from_groups: z.boolean().describe("Whether their groups at the provider give the role. They then have no token"),
  created_ms: z.number(),
  last_used_ms: z.number().nullable(),
  revoked_ms: z.number().nullable(),
});
export type Operator = z.infer<typeof Operator>;

export const CreatedOperator = Operator.extend({ token: z.string().describe("Shown only this once") });
export type CreatedOperator = z.infer<typeof CreatedOperator>;

export const LoginState = z.object({
  logged_in: z.boolean(),
  operator: Identity.nullable(),
  provider: z.string().nullable().describe("The host of the OpenID provider, if there is one"),
});
export type LoginState = z.infer<typeof LoginState>;

/** Why a browser came back from the provider with no login. The page gets it as the parameter `sign_in`. */
export type SignInFailure = "no_role" | "denied" | "expired" | "provider";

export const AuditEntry = z.object({
  id: z.int(),
  time_ms: z.number(),
  operator_id: z.string(),
  operator: z.string().describe("The name of the operator whose token or login made the request"),
  role: z.enum(ROLES).describe("Their role at the time"),
  action: z.string().describe("Such as approval.approve or key.revoke"),
  target: z.string().describe("What it was done to"),
  details: z.record(z.string(), z.unknown()),
});
export type AuditEntry = z.infer<typeof AuditEntry>;

export const AuditPage = z.object({ entries: z.array(AuditEntry), next: z.string().nullable() });
export type AuditPage = z.infer<typeof AuditPage>;
