import type { VNode } from "preact";
import { stateOf } from "../../collector/approvals/state.ts";
import type { Approval } from "../../collector/approvals/types.ts";
import { Badge, type Tone } from "../components/badges.tsx";

const TONES: Record<Approval["status"], Tone> = {
  pending: "warning",
  approved: "good",
  used: "good",
  denied: "veto",
  expired: "neutral",
  withdrawn: "neutral",
};

export function Status(approval: Approval): VNode {
  return <Badge tone={approval.caller === "gone" ? "neutral" : TONES[approval.status]}>{stateOf(approval)}</Badge>;
}

/** What became of a request that is no longer pending. */
export function outcomeOf({ status, decided_by, note }: Approval): string {
  if (!decided_by) return "Nobody decided, so the call did not run.";
  const unused = { approved: "No call has used it yet. ", expired: "Approved, but no call used it in time. " };
  const fate = status === "approved" || status === "expired" ? unused[status] : "";
  return `${fate}Decided by ${[decided_by, note].filter(Boolean).join(": ")}`;
}
