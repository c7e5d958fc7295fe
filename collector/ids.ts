import { hash } from "node:crypto";

/** Hex digits that depend only on `parts`, so that every collector derives the same id. */
export function derivedId(digits: number, ...parts: unknown[]): string {
  return hash("sha256", JSON.stringify(parts), "hex").slice(0, digits);
}

/** In the form of a UUID, as MIMORI's ids are. */
export function derivedUuid(...parts: unknown[]): string {
  return derivedId(30, ...parts).replace(/^(.{8})(.{4})(.{3})(.{3})/, "$1-$2-8$3-8$4-");
}

export const agentIdOf = (agent: string): string => derivedUuid("agent", agent);
export const sessionIdOf = (agent: string, session: string): string => derivedUuid("session", agent, session);
