import {
  type Attributes,
  type Context,
  defaultTextMapSetter,
  type SpanKind,
  type TextMapGetter,
} from "@opentelemetry/api";
import { W3CTraceContextPropagator } from "@opentelemetry/core";
import { Operation, type OperationOptions } from "../pipeline/operation.ts";
import { runtime, type Tracing } from "../runtime.ts";
import type { McpParams, McpRequest } from "./protocol.ts";

const propagator = new W3CTraceContextPropagator();
const metaGetter: TextMapGetter<Record<string, unknown>> = {
  keys: Object.keys,
  get: (meta, key) => (typeof meta[key] === "string" ? meta[key] : undefined),
};

/** The caller's trace, from a request's `_meta`. */
function callerContext(params: McpParams | undefined): Context | undefined {
  const meta = params?._meta;
  if (!meta?.traceparent) return undefined;
  return propagator.extract((runtime.tracing as Tracing).activeContext(), meta, metaGetter);
}

/** A copy of the parameters that carries the operation's trace. A `traceparent` that the app set stays. */
export function withTraceContext(params: McpParams | undefined, operation: Operation): McpParams {
  const carrier = {};
  propagator.inject(operation.context, carrier, defaultTextMapSetter);
  return { ...params, _meta: { ...carrier, ...params?._meta } };
}

/** No address is recorded, of a server or a resource: either can hold credentials. */
export function spanOptions({ id, method, params }: McpRequest, spanKind: SpanKind): OperationOptions {
  const attributes: Attributes = { "mcp.method.name": method, "jsonrpc.request.id": id?.toString() };
  if (method === "prompts/get" && typeof params?.name === "string") attributes["gen_ai.prompt.name"] = params.name;
  return { spanKind, attributes, context: callerContext(params) };
}

/** The span of any request but a tool call. */
export function startRequest(request: McpRequest, spanKind: SpanKind): Operation {
  const options = spanOptions(request, spanKind);
  const prompt = options.attributes?.["gen_ai.prompt.name"];
  const name = prompt ? `${request.method} ${prompt}` : request.method;
  return new Operation("other", name, options).start({ ...options.attributes });
}

export async function traceRequest<Result>(
  request: McpRequest,
  spanKind: SpanKind,
  send: (operation: Operation) => Result,
): Promise<Awaited<Result>> {
  const operation = startRequest(request, spanKind);
  try {
    return await operation.enter(() => send(operation));
  } catch (error) {
    operation.fail(error);
    throw error;
  } finally {
    operation.end();
  }
}
