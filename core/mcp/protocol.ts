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

export interface McpToolResult {
  content?: unknown[];
  structuredContent?: unknown;
  isError?: boolean;
  resultType?: string;
  /** The tool runs on as a task, and its result must be asked for. */
  task?: { taskId?: string };
}

export interface McpTool {
  name: string;
  title?: string;
  description?: string;
  inputSchema?: unknown;
  annotations?: { openWorldHint?: boolean };
}

export const CALL_TOOL = "tools/call";
export const LIST_TOOLS = "tools/list";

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
