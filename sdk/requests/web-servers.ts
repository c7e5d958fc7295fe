/** Gives each request of `Bun.serve` and `Deno.serve` a scope of its own. */
import { type Runtime, type Scope, scopes } from "../../core/runtime.ts";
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

/** Options may be a framework's own object, so they are not changed. A getter of theirs may read a private field. */
function overlay(given: Options, replaced: [string, unknown][]): Options {
  const view = Object.create(given);
  for (let holder = given; holder && holder !== Object.prototype; holder = Object.getPrototypeOf(holder)) {
    for (const [name, { get }] of Object.entries(Object.getOwnPropertyDescriptors(holder)))
      if (get) Object.defineProperty(view, name, { get: () => given[name], configurable: true });
  }
  for (const [name, value] of replaced) Object.defineProperty(view, name, { value, enumerable: true });
  return view;
}

/** Bun gives all connections one set of handlers, and calls `open` in the scope of the request that upgrades. */
function withConnections(handlers: Options): Options {
  const byConnection = new WeakMap<object, Scope>();
  const scoped =
    (name: string) =>
    (socket: object, ...rest: unknown[]) => {
      const around = name === "open" ? scopes.getStore() : undefined;
      const scope = byConnection.get(socket) ?? {
        ...around,
        identity: { ...around?.identity, serverRequest: new ServerRequest() },
      };
      byConnection.set(socket, scope);
      if (name === "close") scope.identity?.serverRequest?.end("abandoned");
      return scopes.run(scope, () => (handlers[name] as (...args: unknown[]) => unknown)?.(socket, ...rest));
    };
  const names = ["open", "close", ...["message", "drain", "ping", "pong"].filter((name) => handlers[name])];
  return overlay(
    handlers,
    names.map((name) => [name, scoped(name)]),
  );
}

function withHandlers(given: unknown, wrap: Wrap): unknown {
  if (typeof given === "function") return wrap(given as Handler);
  if (typeof given !== "object" || !given) return given;
  const options = given as Options;
  const names = ["fetch", "handler", "routes"].filter((name) => options[name]);
  const wrapped = names.map((name): [string, unknown] => [name, withRoutes(options[name], wrap)]);
  if (options.websocket) wrapped.push(["websocket", withConnections(options.websocket as Options)]);
  return overlay(options, wrapped);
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
