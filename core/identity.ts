import type { ServerRequest } from "./server-request.ts";

/** A person or account that an agent works for. Only `id` leaves the process. */
export interface User {
  readonly id: string;
  readonly [field: string]: unknown;
}

/** Who is asking. It comes from code or from headers that the policy names, and never from the model. */
export interface Identity {
  readonly sessionId?: string;
  readonly user?: User;
  readonly tenant?: string;
  /** Absent in a script or a queue's worker. */
  readonly serverRequest?: ServerRequest;
  /** Stands in for a missing `sessionId`. A client sends it, so it never names one of the app's own sessions. */
  readonly mcpSessionId?: string;
}

/** The names of the headers, in lower case, that the app's own proxy sets. */
export interface IdentityHeaders {
  readonly session?: string;
  readonly user?: string;
  readonly tenant?: string;
}

export const ANONYMOUS: Identity = {};

/** `identity` with what it lacks taken from `fallback`. It makes no new object where that adds nothing. */
export function withFallback(identity: Identity, fallback: Identity): Identity {
  const {
    sessionId = fallback.sessionId,
    user = fallback.user,
    tenant = fallback.tenant,
    serverRequest = fallback.serverRequest,
    mcpSessionId = fallback.mcpSessionId,
  } = identity;
  const isSame =
    sessionId === identity.sessionId &&
    user === identity.user &&
    tenant === identity.tenant &&
    serverRequest === identity.serverRequest &&
    mcpSessionId === identity.mcpSessionId;
  return isSame ? identity : { sessionId, user, tenant, serverRequest, mcpSessionId };
}

/** A framework's id as text. Anything else, such as an object, would make everyone the same "[object Object]". */
export function toId(value: unknown): string | undefined {
  return ["string", "number", "bigint"].includes(typeof value) && value !== "" ? String(value) : undefined;
}

export function toUser(value: unknown): User | undefined {
  const id = toId(value);
  return id === undefined ? undefined : { id };
}

/** Tells users and tenants apart in a key. Empty where neither is known. */
export function ownerOf({ user, tenant }: Identity): string {
  return user === undefined && tenant === undefined ? "" : JSON.stringify([tenant, user?.id]);
}

/** The key of a session that has an id. One id used by two users or tenants is two sessions. */
export function namedSessionKey(identity: Identity): string | undefined {
  const { sessionId, mcpSessionId } = identity;
  if (sessionId !== undefined) return `session${ownerOf(identity)}:${sessionId}`;
  return mcpSessionId === undefined ? undefined : `session-mcp${ownerOf(identity)}:${mcpSessionId}`;
}

/** What `namedSessionKey` was made from. Empty for the key of a run, request or process. */
export function identityInKey(sessionKey: string): Identity {
  const [, owner = "[]", sessionId] =
    sessionKey.match(/^session(?:-mcp)?(\[(?:"(?:[^"\\]|\\.)*"|null|,)*\])?:(.*)/s) ?? [];
  const [tenant, user] = JSON.parse(owner);
  return { sessionId, tenant: tenant ?? undefined, user: toUser(user) };
}
