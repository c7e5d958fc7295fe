import { SpanKind } from "@opentelemetry/api";
import { reportFault } from "../../core/log.ts";
import { noteDeclared, openWorldToolNames } from "../../core/mcp/declared.ts";
import { type McpCallOptions, McpGate } from "../../core/mcp/gate.ts";
import {
  CALL_TOOL,
  CREATE_MESSAGE,
  declaresOpenWorld,
  LIST_TOOLS,
  type McpRequest,
  type McpTool,
  type McpToolResult,
} from "../../core/mcp/protocol.ts";
import { traceRequest, withTraceContext } from "../../core/mcp/spans.ts";
import { isTaskNotification } from "../../core/mcp/tasks.ts";
import type { Patcher } from "../../core/patcher.ts";
import { runtime } from "../../core/runtime.ts";

type Answer = McpToolResult & { tools?: McpTool[] };
type Handler = (request: McpRequest, context: unknown) => unknown;

interface Client {
  _requestHandlers: Map<string, Handler>;
  fallbackRequestHandler?: Handler;
  /** Version 2's own tracing, where the app opted in. It would make a second span of each call. */
  _instrumentation?: unknown;
}

type RawAnswer = { kind: "result"; result: Answer } | { kind: "error"; error: { message: string } };

interface TaskPort {
  client: Client;
  rawDispatch?(request: McpRequest, options?: { signal?: AbortSignal }): Promise<RawAnswer>;
}

interface Connection {
  readonly gate: McpGate;
  readonly openWorldTools: Set<string>;
}

const connections = new WeakMap<Client, Connection>();

/** Version 2 takes the handler from the same map for a request that comes inside an answer. */
function checkSamplingRequests(client: Client, gate: McpGate): void {
  const handlers = client._requestHandlers;
  const registered = handlers.get.bind(handlers);
  handlers.get = (method) => {
    if (method !== CREATE_MESSAGE) return registered(method);
    const handler = registered(method) ?? client.fallbackRequestHandler;
    return handler && (async (request, context) => handler(await gate.checkServerRequest(request), context));
  };
}

function connectionOf(client: Client): Connection {
  let connection = connections.get(client);
  if (!connection) {
    connection = { gate: new McpGate({ runtime, layer: "mcp-client" }, SpanKind.CLIENT), openWorldTools: new Set() };
    connections.set(client, connection);
    if (client._instrumentation) client._instrumentation = undefined;
    checkSamplingRequests(client, connection.gate);
  }
  return connection;
}

async function gateRequest(
  client: Client,
  request: McpRequest,
  options: McpCallOptions,
  send: (request: McpRequest) => Promise<Answer>,
): Promise<Answer> {
  const { gate, openWorldTools } = connectionOf(client);
  const { method, params } = request;
  if (method === CALL_TOOL) {
    return gate.callTool(request, { ...options, openWorld: openWorldTools.has(String(params?.name)) }, (args, call) =>
      send({ ...request, params: withTraceContext({ ...params, arguments: args }, call) }),
    );
  }
  const answer: Answer = await traceRequest(request, SpanKind.CLIENT, (operation) => {
    const sendTraced = (): Promise<Answer> => send({ ...request, params: withTraceContext(params, operation) });
    return gate.checksAnswerTo(method) ? gate.checkAnswer(request, sendTraced) : sendTraced();
  });
  for (const tool of method === LIST_TOOLS ? (answer.tools ?? []) : []) {
    noteDeclared(runtime, tool);
    if (!declaresOpenWorld(tool)) continue;
    openWorldTools.add(tool.name);
    openWorldToolNames(runtime).add(tool.name);
  }
  return answer;
}

/** The gate sits on `request`, which `callTool`, its streaming form and hand-made requests all go through. */
export function patchClient(patcher: Patcher): void {
  patcher.method<(this: Client, request: McpRequest, ...rest: unknown[]) => Promise<Answer>>(
    "Client",
    "request",
    (original) =>
      function request(message, ...rest) {
        const { signal, task } = (rest.at(-1) ?? {}) as { signal?: AbortSignal; task?: unknown };
        // Version 1 copies this option into the request only after this point.
        const whole =
          task && message.method === CALL_TOOL ? { ...message, params: { ...message.params, task } } : message;
        return gateRequest(this, whole, { signal }, async (sent) => original.call(this, sent, ...rest));
      },
  );
  patcher.method<(this: Client, notification: McpRequest, ...rest: unknown[]) => void>(
    "Client",
    "_onnotification",
    (original) =>
      function onNotification(notification, ...rest) {
        if (!isTaskNotification(notification.method)) return original.call(this, notification, ...rest);
        connectionOf(this)
          .gate.tasks.checkNotification(notification)
          .then((checked) => original.call(this, checked, ...rest))
          .catch((error: unknown) => reportFault("check a task's notification", error));
      },
  );
}

/** For revision 2026-07-28, the tasks extension sends calls through a function of the app's, past the client. */
export function patchTaskPort(patcher: Patcher): void {
  const gateRawDispatch = patcher.patchOnce((port: TaskPort) => {
    const dispatch = port.rawDispatch?.bind(port);
    if (!dispatch) return;
    port.rawDispatch = async (request, options) => {
      let failure: RawAnswer | undefined;
      try {
        const result = await gateRequest(
          port.client,
          request,
          { signal: options?.signal, layer: "mcp-tasks" },
          async (sent) => {
            const answer = await dispatch(sent, options);
            if (answer.kind === "result") return answer.result;
            failure = answer;
            throw answer.error;
          },
        );
        return { kind: "result", result: { resultType: "complete", ...result } };
      } catch (error) {
        if (failure?.kind === "error" && failure.error === error) return failure;
        throw error;
      }
    };
  });
  patcher.method<(this: TaskPort, ...args: unknown[]) => unknown>(
    "ClientSessionPort",
    "dispatch",
    (original) =>
      function dispatch(...args) {
        gateRawDispatch(this);
        return original.apply(this, args);
      },
  );
}
