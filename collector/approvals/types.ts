import { z } from "zod";
import { APPROVAL_STATUSES } from "../../guards/tools/approval/wire.ts";
import { TraceDetail } from "../api-types.ts";

const text = z.string().nullable();
const state = { id: z.string(), status: z.enum(APPROVAL_STATUSES), decided_by: text, note: text };

export const AskAnswer = z.object({ ...state, expires_in_ms: z.number() });

export const DecisionNotice = z.object({
  ...state,
  tool: z.string(),
  agent: text,
  session_id: text,
  user_id: text,
  tenant: text,
  call_id: text,
});

/** A held call, as the API gives it. */
export const Approval = DecisionNotice.extend({
  caller: z.enum(["waiting", "gone"]).nullable().describe("While it is pending: whether a call waits for the decision"),
  arguments: z.unknown().describe("Redacted by the agent"),
  arguments_text: z.string().describe("The same as JSON text, exactly as the agent sent it"),
  reasons: z.array(z.string()),
  trace_id: text,
  span_id: text,
  created_ms: z.number(),
  expires_ms: z.number(),
  decided_ms: z.number().nullable(),
  used_ms: z.number().nullable().describe("When a call took the decision, a denial too"),
});
export type Approval = z.infer<typeof Approval>;

export const ApprovalPage = z.object({ approvals: z.array(Approval), next: text });
export type ApprovalPage = z.infer<typeof ApprovalPage>;

export const ConversationSoFar = z.object({
  traces: z.array(TraceDetail).describe("Oldest first"),
  earlier: z.boolean().describe("Whether the session has runs before these"),
});
export type ConversationSoFar = z.infer<typeof ConversationSoFar>;
