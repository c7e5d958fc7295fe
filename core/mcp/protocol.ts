/** The parts of the Model Context Protocol that the instrumentation and the gateway both read. */
export interface McpParams {
  name?: string;
  arguments?: unknown;
  _meta?: Record<string, unknown>;
  [field: string]: unknown;
}

export interface McpRequest {
  id?: string | number;
  method: string;
  params?: McpParams;
}

/** A task's state. From revision 2026-07-28 it holds the outcome too; before that, `tasks/result` gives it. */
export interface McpTask {
  taskId?: string;
  status?: string;
  statusMessage?: string;
  result?: McpToolResult;
  error?: { code?: number; message?: string };
  inputRequests?: Record<string, McpRequest>;
}

/** A tool's result, a request for more input, or a task: nested in revision 2025-11-25, and flat from 2026-07-28. */
export interface McpToolResult extends McpTask {
  content?: unknown[];
  structuredContent?: unknown;
  isError?: boolean;
  resultType?: string;
  requestState?: unknown;
  task?: McpTask;
  _meta?: unknown;
}

export interface McpTool {
  name: string;
  title?: string;
  description?: string;
  inputSchema?: unknown;
  annotations?: { openWorldHint?: boolean; readOnlyHint?: boolean; destructiveHint?: boolean };
}

export const CALL_TOOL = "tools/call";
export const LIST_TOOLS = "tools/list";
export const CREATE_MESSAGE = "sampling/createMessage";
export const INTERNAL_ERROR = -32603;

/** The task that a tool's answer stands for. An answer that has content is a result, whatever else it holds. */
export function taskOf(answer: unknown): McpTask | undefined {
  const result = (answer ?? {}) as McpToolResult;
  if (result.content?.length || result.structuredContent !== undefined) return undefined;
  const task = result.resultType === "task" ? result : result.task;
  return typeof task?.taskId === "string" ? task : undefined;
}

export function textResult(text: string, isError: boolean): McpToolResult {
  return { content: [{ type: "text", text }], ...(isError && { isError }) };
}

/** Whether the tool says that it reads from or writes to the outside world. */
export function declaresOpenWorld(tool: McpTool | undefined): boolean {
  return tool?.annotations?.openWorldHint === true;
}

/** From revision 2026-07-28 each request names its own version, and there is no session. */
export function statelessVersion(params: McpParams | undefined): string | undefined {
  const version = params?._meta?.["io.modelcontextprotocol/protocolVersion"];
  return typeof version === "string" ? version : undefined;
}
