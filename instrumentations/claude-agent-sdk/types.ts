/** The parts of the SDK's own types that Belay reads. */
import type { MessageParam, Reply } from "../../formats/anthropic/messages.ts";
import type { StreamEvent } from "../../formats/anthropic/stream.ts";

export interface HookInput {
  session_id: string;
  /** Set inside a subagent. */
  agent_id?: string;
  agent_type?: string;
  model?: string;
  prompt: string;
  tool_name: string;
  tool_use_id: string;
  tool_input: unknown;
  tool_response?: unknown;
  tool_calls: { tool_name: string; tool_use_id: string; tool_response?: unknown }[];
  mcp_server?: { name: string };
  error?: string;
}

export interface Permission {
  behavior: string;
  updatedInput?: unknown;
  message?: string;
}

export interface HookOutput {
  continue?: boolean;
  stopReason?: string;
  decision?: string;
  reason?: string;
  hookSpecificOutput?: {
    hookEventName: string;
    permissionDecision?: string;
    permissionDecisionReason?: string;
    updatedInput?: unknown;
    updatedToolOutput?: unknown;
    updatedMCPToolOutput?: unknown;
    decision?: Permission;
  };
}

export type Hook = (
  input: HookInput,
  callId: string | undefined,
  options: { signal: AbortSignal },
) => Promise<HookOutput>;
export type Hooks = Record<string, { hooks: Hook[]; timeout?: number; onFailure?: string }[] | undefined>;
export type CanUseTool = (name: string, input: unknown, options: { toolUseID: string }) => Promise<Permission | null>;
export type McpServers = Record<string, { instance?: object }>;

export interface Options {
  agent?: string;
  model?: string;
  resume?: string;
  continue?: boolean;
  env?: Record<string, string | undefined>;
  extraArgs?: Record<string, string | null>;
  settings?: string | { env?: Record<string, string> };
  hooks?: Hooks;
  canUseTool?: CanUseTool;
  mcpServers?: McpServers;
  permissionPromptToolName?: string;
  includePartialMessages?: boolean;
  includeHookEvents?: boolean;
  forwardSubagentText?: boolean;
}

export interface UserMessage {
  message: MessageParam;
  isSynthetic?: boolean;
  origin?: { kind: string };
}

export type Prompt = string | AsyncIterable<UserMessage>;

export interface ModelTotals {
  inputTokens: number;
  outputTokens: number;
  cacheReadInputTokens: number;
  cacheCreationInputTokens: number;
  webSearchRequests: number;
}

export interface ResultMessage {
  type: "result";
  subtype: string;
  is_error: boolean;
  result?: string;
  structured_output?: unknown;
  modelUsage?: Record<string, ModelTotals>;
}

export type SdkMessage =
  | ResultMessage
  | { type: "assistant"; message: Reply; parent_tool_use_id: string | null; agent_id?: string; error?: string }
  | { type: "stream_event"; event: StreamEvent; parent_tool_use_id: string | null }
  | ({ type: "system"; subtype: string; status?: string; task_id?: string; tool_use_id?: string } & Partial<HookEvent>);

/** A report on a hook of a settings file or a plugin. */
export interface HookEvent {
  subtype: string;
  hook_id: string;
  hook_name: string;
  hook_event: string;
  stdout?: string;
  output?: string;
  outcome?: string;
}

export interface ListedHook {
  event: string;
  matcher: string;
  sourceLabel: string;
  commandText: string;
  condition?: string;
  runsOnce?: boolean;
  runsInBackground?: boolean;
  disabled?: boolean;
}

export interface Query extends AsyncGenerator<SdkMessage, void> {
  supportedModels(): Promise<{ value: string; resolvedModel?: string }[]>;
  getHooksListing?(): Promise<{ hooks: ListedHook[] }>;
  interrupt(): Promise<unknown>;
  setModel(model?: string): Promise<void>;
  setMcpServers(servers: McpServers): Promise<unknown>;
  streamInput(stream: AsyncIterable<UserMessage>): Promise<void>;
}
