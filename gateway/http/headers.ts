import { CALL_TOOL, LIST_TOOLS, type McpTool, statelessVersion } from "../../core/mcp/protocol.ts";
import type { Message } from "../message.ts";

interface Schema {
  "x-mcp-header"?: string;
  properties?: Record<string, Schema>;
}

/** A value that a header cannot hold as it is travels in base64. */
function headerValue(value: unknown): string {
  const text = String(value);
  const plain = /^[\t -~]+$/.test(text) && text === text.trim() && !text.startsWith("=?base64?");
  return plain ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`;
}

function mirrorArguments(schema: Schema | undefined, value: unknown, headers: Record<string, string>): void {
  if (!schema || value == null) return;
  const name = schema["x-mcp-header"];
  if (name && typeof value !== "object") headers[`mcp-param-${name}`] = headerValue(value);
  for (const [key, field] of Object.entries(schema.properties ?? {})) {
    mirrorArguments(field, (value as Record<string, unknown>)[key], headers);
  }
}

/** The headers that streamable HTTP derives from the conversation, and that a stdio host therefore never sends. */
export class ProtocolHeaders {
  sessionId: string | undefined;
  private version: string | undefined;
  private readonly schemas = new Map<string, Schema>();

  learn(method: string | undefined, result: unknown): void {
    const { protocolVersion, tools } = (result ?? {}) as { protocolVersion?: string; tools?: McpTool[] };
    if (method === "initialize") this.version = protocolVersion;
    if (method === LIST_TOOLS && Array.isArray(tools)) {
      for (const tool of tools) this.schemas.set(tool.name, tool.inputSchema as Schema);
    }
  }

  of(message: Message = {}): Record<string, string> {
    const headers: Record<string, string> = {};
    const { method = "", params } = message;
    if (this.sessionId && method !== "initialize") headers["mcp-session-id"] = this.sessionId;
    if (this.version) headers["mcp-protocol-version"] = this.version;
    const ownVersion = statelessVersion(params);
    if (ownVersion === undefined) return headers;

    headers["mcp-protocol-version"] = ownVersion;
    headers["mcp-method"] = method;
    const target = params?.name ?? params?.uri ?? params?.taskId;
    if (typeof target === "string") headers["mcp-name"] = headerValue(target);
    if (method === CALL_TOOL) mirrorArguments(this.schemas.get(String(target)), params?.arguments, headers);
    return headers;
  }
}
