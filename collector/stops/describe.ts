import type { Stop } from "./types.ts";

/** Such as "user u_42 in the tenant acme". */
export function describeStop({ kind, subject, tenant }: Pick<Stop, "kind" | "subject" | "tenant">): string {
  return `${kind} ${subject}${tenant === null ? "" : ` in the tenant ${tenant}`}`;
}
