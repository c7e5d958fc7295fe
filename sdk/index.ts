export { VetoError } from "../core/errors.ts";
export { agent, flush, session, type ToolCallOptions, tool } from "./api.ts";
