/** The dashboard's addresses, which the server, the page and the command line share. */
export const SECTIONS = [
  "traces",
  "sessions",
  "agents",
  "usage",
  "findings",
  "approvals",
  "stops",
  "diff",
  "rules",
  "keys",
  "people",
  "audit",
] as const;
export type Section = (typeof SECTIONS)[number];

export const approvalPath = (id: string): string => `/approvals/${encodeURIComponent(id)}`;

export function tracePath(traceId: string, spanId?: string | null): string {
  return `/traces/${encodeURIComponent(traceId)}${spanId ? `?span=${encodeURIComponent(spanId)}` : ""}`;
}

/** Whether a command that is pasted from a page needs an ingest key, and the operator's token. */
export interface CommandNeeds {
  key: boolean;
  token: boolean;
}
