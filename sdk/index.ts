export { VetoError } from "../core/errors.ts";
export { defineGuard, type Guard, type GuardDefinition } from "../core/pipeline/guard.ts";
export type { Answer, Authorizer, CustomGuard, GuardContext, GuardedCall } from "../guards/custom/types.ts";
export { agent, flush, session, type ToolCallOptions, tool } from "./api.ts";
export { addGuard, authorize } from "./guards.ts";
