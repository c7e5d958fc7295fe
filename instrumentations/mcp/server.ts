import { SpanKind } from "@opentelemetry/api";
import {
  CALL_TOOL,
  declaresOpenWorld,
  type McpRequest,
  type McpTool,
  type McpToolResult,
} from "../../core/mcp/protocol.ts";
import { traceRequest } from "../../core/mcp/spans.ts";
import { gateToolCall } from "../../core/mcp/tool-call.ts";
import type { Exports, Patcher } from "../../core/patcher.ts";

interface RequestContext {
  signal?: AbortSignal;
  _meta?: Record<string, unknown>;
  /** Version 2 keeps the same fields here. */
  mcpReq?: RequestContext;
}

type Handler = (request: McpRequest, context: RequestContext) => Promise<McpToolResult>;

interface Server {
  _requestHandlers: Map<string, Handler>;
  fallbackRequestHandler?: Handler;
  _instrumentation?: unknown;
}

interface McpServer {
  server: Server;
  _registeredTools: Record<string, McpTool>;
  validateToolInput(tool: McpTool, args: unknown, name: string | undefined): Promise<unknown>;
}

type Dispatch = (this: Server, ...args: unknown[]) => void;
type Execute = (this: McpServer, tool: McpTool, args: unknown, context: RequestContext) => Promise<McpToolResult>;
type Poll = (this: McpServer, tool: McpTool, request: McpRequest, context: RequestContext) => Promise<McpToolResult>;

const GATE = { layer: "mcp-server", spanKind: SpanKind.SERVER };
const traced = new WeakSet<Server>();
/** Servers inside an McpServer, whose tools are gated later, on the values that validation leaves. */
const gatedAtExecution = new WeakSet<Server>();

function traceHandler(server: Server, handler: Handler): Handler {
  return (request, context) => {
    if (request.method !== CALL_TOOL) return traceRequest(request, SpanKind.SERVER, () => handler(request, context));
    if (gatedAtExecution.has(server)) return handler(request, context);
    return gateToolCall(request, { ...GATE, signal: (context.mcpReq ?? context).signal }, (args) =>
      handler({ ...request, params: { ...request.params, arguments: args } }, context),
    );
  };
}

function traceHandlers(server: Server): void {
  traced.add(server);
  if (server._instrumentation) server._instrumentation = undefined;
  const handlers = server._requestHandlers;
  const registered = handlers.get.bind(handlers);
  handlers.get = (method) => {
    const handler = registered(method) ?? server.fallbackRequestHandler;
    return handler && traceHandler(server, handler);
  };
}

export function patchServer(patcher: Patcher): void {
  patcher.method<Dispatch>(
    "Server",
    "_onrequest",
    (original) =>
      function dispatch(...args) {
        if (!traced.has(this)) traceHandlers(this);
        original.apply(this, args);
      },
  );
}

export function patchMcpServer(exports: Exports, patcher: Patcher): void {
  const { prototype } = exports.McpServer as { prototype: object };
  // Early releases of version 1 run a tool inside the request handler, where the gate above covers it.
  if (!("executeToolHandler" in prototype)) return;
  patcher.method<(this: McpServer) => void>(
    "McpServer",
    "setToolRequestHandlers",
    (original) =>
      function setToolRequestHandlers() {
        original.call(this);
        gatedAtExecution.add(this.server);
      },
  );
  patcher.method<Execute>(
    "McpServer",
    "executeToolHandler",
    (original) =>
      function executeToolHandler(tool, args, context) {
        const { signal, _meta } = context.mcpReq ?? context;
        const name = Object.keys(this._registeredTools).find((key) => this._registeredTools[key] === tool);
        const request = { method: CALL_TOOL, params: { name, arguments: args, _meta } };
        return gateToolCall(request, { ...GATE, signal, openWorld: declaresOpenWorld(tool) }, (judged) =>
          original.call(this, tool, judged, context),
        );
      },
  );
  // In version 1, a tool that may run as a task, and is called without one, starts here instead.
  if (!("handleAutomaticTaskPolling" in prototype)) return;
  patcher.method<Poll>(
    "McpServer",
    "handleAutomaticTaskPolling",
    (original) =>
      async function handleAutomaticTaskPolling(tool, request, context) {
        const { params } = request;
        const args = await this.validateToolInput(tool, params?.arguments, params?.name);
        const options = { ...GATE, signal: context.signal, openWorld: declaresOpenWorld(tool) };
        return gateToolCall({ ...request, params: { ...params, arguments: args } }, options, (judged) => {
          // The original validates first, and a schema's transforms must not apply twice.
          const validated = Object.create(this, { validateToolInput: { value: async () => judged } });
          return original.call(validated, tool, request, context);
        });
      },
  );
}
