import type { ModelRequest } from "../../core/pipeline/model.ts";
import { BodyTooLargeError, decompressSync, encodingOf, isObject, MAX_BODY_BYTES, parseJson, textOf } from "./body.ts";
import type { WireRequest } from "./message.ts";
import { type Json, type Route, routesFor, withoutQuery } from "./routes.ts";

export interface Recognised {
  readonly route: Route;
  readonly body: Json;
  readonly call: ModelRequest;
}

/** A request that is for a model, or may be, and cannot be read. */
export interface Unreadable {
  readonly route: Route;
  readonly problem: Error;
}

function formFields({ body }: WireRequest): Json {
  const bytes = typeof body === "string" ? Buffer.from(body) : Buffer.from(body.buffer, body.byteOffset, body.length);
  const at = bytes.indexOf('; name="model"');
  return { model: at < 0 ? undefined : /\r\n\r\n(.*)/.exec(bytes.toString("utf8", at, at + 500))?.[1] };
}

/** The body's fields, or its text if it is no JSON object. */
function parseBody(request: WireRequest, route: Route): Json | string {
  const { body } = request;
  if (body.length > MAX_BODY_BYTES) throw new BodyTooLargeError();
  if (route.takesForms && String(request.headers["content-type"]).startsWith("multipart/")) return formFields(request);
  // Text is never compressed, and a transport may gather its headers only when they are asked for.
  const encoding = typeof body === "string" ? undefined : encodingOf(request.headers);
  const text = textOf(encoding ? decompressSync(body, encoding) : body);
  const parsed = parseJson(text);
  return isObject(parsed) ? parsed : text;
}

/** Tells by path and shape whether a request is for a model. Answers with undefined for any other. */
export function recognise(request: WireRequest): Recognised | Unreadable | undefined {
  const routes = routesFor(request.method, request.url);
  let [route] = routes;
  if (!route) return undefined;
  const url = withoutQuery(request.url);
  try {
    const body = parseBody(request, route);
    if (typeof body === "string") {
      const isForModel = !route.accepts || (route.isDistinctive && body.includes("{"));
      return isForModel ? { route, problem: new Error("its body is not a JSON object") } : undefined;
    }
    const accepting = routes.find(({ accepts }) => accepts?.(body, url) ?? true);
    if (!accepting) return undefined;
    route = accepting;
    const read = route.normalise?.(body) ?? body;
    const call = route.format.request(read, url);
    return { route, body: read, call: call.model || !route.modelIn ? call : { ...call, model: route.modelIn(url) } };
  } catch (error) {
    return { route, problem: error instanceof BodyTooLargeError ? error : new Error("its body could not be read") };
  }
}
