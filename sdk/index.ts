export { ConfigurationError, VetoError } from "../core/errors.ts";
export type { User } from "../core/identity.ts";
export type { Guard, GuardDefinition } from "../core/pipeline/guard.ts";
export type { Finding, Surface } from "../core/pipeline/verdict.ts";
export { MimoriExporter, type MimoriOptions } from "../exporter/mimori/exporter.ts";
export type { MessageOptions, MessageProblem } from "../formats/repair/problems.ts";
export type { EvaluateOptions, Evaluation } from "../guards/content/evaluate.ts";
export { type MessageFormat, repairMessages, validateMessages } from "../guards/content/messages/repair.ts";
export type {
  Answer,
  Authorizer,
  CustomGuard,
  GuardContext,
  GuardedCall,
  OutputContext,
} from "../guards/custom/types.ts";
export type { Reconciler, UnknownCall } from "../guards/effects/ledger/reconcile.ts";
export { type Receipt, verifyReceipt } from "../guards/effects/receipts/signature.ts";
export type { RunState, Snapshot } from "../guards/effects/state/run.ts";
export { ToolTimeoutError } from "../guards/limits/runner/attempts.ts";
export type { ApprovalDecision, ApprovalRequest, Approver, LateDecision } from "../guards/tools/approval/approver.ts";
export type { GrantOptions } from "../guards/tools/grants/index.ts";
export { agent, flush, type ToolCallOptions, tool } from "./api.ts";
export { grant, onApproval } from "./approvals.ts";
export { logEvent, on, summarize } from "./events/index.ts";
export type { RunSummary } from "./events/summary.ts";
export type { Events } from "./events/types.ts";
export { type Feedback, feedback, traceId } from "./feedback.ts";
export { addGuard, authorize, defineGuard, limits } from "./guards.ts";
export { instrument } from "./instrument.ts";
export {
  failedBeforeEffect,
  idempotencyKey,
  receipts,
  reconcile,
  storedClasses,
  type TaskOptions,
  task,
} from "./ledger.ts";
export { evaluate, loadPolicy } from "./policy.ts";
export { retryRejected } from "./retry.ts";
export { bind, type SessionOptions, session } from "./session.ts";
export { type ConversationMemory, loadState, memory, withState } from "./state.ts";
