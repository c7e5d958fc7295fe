export { ConfigurationError, VetoError } from "../core/errors.ts";
export { defineGuard, type Guard, type GuardDefinition } from "../core/pipeline/guard.ts";
export type { Finding, Surface } from "../core/pipeline/verdict.ts";
export type { Answer, Authorizer, CustomGuard, GuardContext, GuardedCall } from "../guards/custom/types.ts";
export type { EvaluateOptions, Evaluation } from "../guards/evaluate.ts";
export { agent, flush, session, type ToolCallOptions, tool } from "./api.ts";
export { addGuard, authorize } from "./guards.ts";
export { evaluate, loadPolicy } from "./policy.ts";
