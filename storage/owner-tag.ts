/** Whose a record is, for erasure. Stored keys are digests, so they cannot say. */
import { digest } from "../core/digest.ts";
import type { Identity } from "../core/identity.ts";

/** Digests of ids, so that a tag puts no id in a store that had none. */
export interface OwnerTag {
  readonly user?: string;
  readonly tenant?: string;
  readonly session?: string;
}

/** Absent from a record of the first release, and empty where the app named nobody. */
export interface Tagged {
  readonly owner?: OwnerTag;
}

const digestOf = (id: string | undefined): string | undefined => (id === undefined ? undefined : digest(id));

export function ownerTag({ user, tenant, sessionId, mcpSessionId }: Identity): OwnerTag {
  return { user: digestOf(user?.id), tenant: digestOf(tenant), session: digestOf(sessionId ?? mcpSessionId) };
}
