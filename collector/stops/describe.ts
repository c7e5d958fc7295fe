import type { Stop } from "./types.ts";

/** Such as "user u_42 in the tenant acme". */
export function describeStop({ kind, subject, tenant }: Pick<Stop, "kind" | "subject" | "tenant">): string {
  return `${kind} ${subject}${tenant === null ? "" : ` in the tenant ${tenant}`}`;
}

/** For a stop that matches no stored run. */
export function doubtOf({ kind }: Pick<Stop, "kind">): string {
  const advice = kind === "agent" ? "Use a name from the Agents page" : "Check its spelling and case";
  return `No stored run is that ${kind}'s, so this may stop nothing. ${advice}.`;
}
