import type { Approval } from "./types.ts";

/** The words for a request's state in the CLI and the dashboard. */
export function stateOf({ status, caller }: Approval): string {
  if (status !== "pending" || !caller) return status;
  return caller === "gone" ? "caller gone" : "waiting";
}
