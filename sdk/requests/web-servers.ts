/** Gives each request of `Bun.serve` and `Deno.serve` a scope of its own. */
import { type Runtime, scopes } from "../../core/runtime.ts";
import { ServerRequest } from "../../core/server-request.ts";
import { identityIn } from "./headers.ts";

type Handler = (this: unknown, request: Request, info?: { completed?: Promise<void> }) => unknown;
type Wrap = (handler: Handler) => Handler;
type Options = Record<string, unknown>;
interface Server {
  reload?(options: Options): unknown;
}

/** Bun does not say when a response has been sent, so a stream of events is followed to its end. */
function untilSent(response: unknown, serverRequest: ServerRequest): unknown {
  const end = (): void => void (serverRequest.ended || serverRequest.end("answered"));
  if (response instanceof Response && /event-stream|ndjson/.test(response.headers.get("content-type") ?? ""))
    return new Response(response.body?.pipeThrough(new TransformStream({ flush: end })), response);
  end();
  return response;
}

function inScope(runtime: Runtime): Wrap {
  let hasServed = false;
  return (handler) =>
    function scoped(request, info) {
      // An app has loaded its `.env`, which may name the policy, by the time that it serves.
      if (!hasServed) runtime.startup?.readSettings();
      hasServed = true;
      // `Headers` joins the values of a header that comes twice, which must count as absent.
      const rawHeaders = [...request.headers].filter(([, value]) => !value.includes(", ")).flat();
      const serverRequest = new ServerRequest();
      const identity = { ...identityIn(rawHeaders, runtime.enforcement.identityHeaders), serverRequest };
      const abandon = (): void => void (serverRequest.ended || serverRequest.end("abandoned"));
      const run = (): unknown =>
        scopes.run({ identity, context: scopes.getStore()?.context }, () => handler.call(this, request, info));
      if (info?.completed) {
        info.completed.then(() => serverRequest.end("answered"), abandon);
        return run();
      }
      request.signal.addEventListener("abort", abandon);
      const response = run();
      if (!(response instanceof Promise)) return untilSent(response, serverRequest);
      response.catch(() => serverRequest.end("answered"));
      return response.then((settled) => untilSent(settled, serverRequest));
    };
}

/** A route is a handler, a fixed response, or an object with one of those for each method. */
function withRoutes(route: unknown, wrap: Wrap): unknown {
  if (typeof route === "function") return wrap(route as Handler);
  if (route?.constructor !== Object) return route;
  return Object.fromEntries(Object.entries(route).map(([key, value]) => [key, withRoutes(value, wrap)]));
}

/** The options may be a framework's own object, so they are neither changed nor copied. */
function withHandlers(given: unknown, wrap: Wrap): unknown {
  if (typeof given === "function") return wrap(given as Handler);
  if (typeof given !== "object" || !given) return given;
  const names = ["fetch", "handler", "routes"].filter((name) => (given as Options)[name]);
  const wrapped = names.map((name) => [name, { value: withRoutes((given as Options)[name], wrap), enumerable: true }]);
  return Object.create(given, Object.fromEntries(wrapped));
}

export function scopeWebServers(runtime: Runtime): void {
  const host: { serve(...args: unknown[]): Server } = Reflect.get(globalThis, process.versions.bun ? "Bun" : "Deno");
  const { serve } = host;
  const wrap = inScope(runtime);
  host.serve = (...args) => {
    const server = serve(...args.map((each) => withHandlers(each, wrap)));
    const { reload } = server;
    if (reload)
      Object.defineProperty(server, "reload", {
        value: (options: Options) => reload.call(server, withHandlers(options, wrap) as Options),
        configurable: true,
        writable: true,
      });
    return server;
  };
}
