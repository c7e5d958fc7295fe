/** Gives each request that the process serves a scope of its own, whichever framework serves it. */
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import type { EventEmitter } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { ServerHttp2Stream } from "node:http2";
import type { Duplex } from "node:stream";
import { type Runtime, type Scope, scopes } from "../../core/runtime.ts";
import { ServerRequest } from "../../core/server-request.ts";
import { isNode } from "../loader/other-runtimes.ts";
import { identityIn } from "./headers.ts";

type Event = string | symbol;
type ScopeOfEvent = (event: Event, args: unknown[]) => Scope | undefined;

/** Each shows a server before its first request. The later two find one that was listening before Belay was loaded. */
const CHANNELS = ["tracing:net.server.listen:asyncStart", "net.server.socket", "http.server.request.start"];
const REQUEST_EVENTS = new Set<Event>(["request", "checkContinue", "checkExpectation", "upgrade", "connect"]);

/** Patches the one emitter, and leaves its prototype for other instrumentations to patch, before or after. */
function emitInScope(emitter: EventEmitter, scopeOf: ScopeOfEvent): void {
  const own = Object.hasOwn(emitter, "emit") ? emitter.emit : undefined;
  function emit(this: EventEmitter, event: Event, ...args: unknown[]): boolean {
    const original: EventEmitter["emit"] = own ?? Object.getPrototypeOf(emitter).emit;
    const scope = scopeOf(event, args);
    return !scope || scopes.getStore()?.identity?.serverRequest === scope.identity?.serverRequest
      ? original.call(this, event, ...args)
      : scopes.run(scope, () => original.call(this, event, ...args));
  }
  Object.defineProperty(emitter, "emit", { value: emit, configurable: true, writable: true });
}

class RequestScopes {
  private readonly runtime: Runtime;
  private readonly servers = new WeakSet<EventEmitter>();
  /** Node announces one HTTP/2 stream on its session, on its server, and again as a request. */
  private readonly byStream = new WeakMap<ServerHttp2Stream, Scope>();
  private readonly byRequest = new WeakMap<object, Scope>();
  private hasServed = false;

  constructor(runtime: Runtime) {
    this.runtime = runtime;
  }

  readonly watch = (message: unknown): void => {
    const { server, socket } = message as { server?: EventEmitter; socket?: { server?: EventEmitter } };
    const found = server ?? socket?.server;
    if (!found || this.servers.has(found)) return;
    this.servers.add(found);
    emitInScope(found, this.scopeOfEvent);
  };

  private readonly scopeOfEvent: ScopeOfEvent = (event, args) => {
    const subject = args[0] as Partial<IncomingMessage & { stream: ServerHttp2Stream }> | undefined;
    if (event === "session" && subject?.emit) emitInScope(subject as EventEmitter, this.scopeOfEvent);
    if (event === "stream" && Array.isArray(args[3])) return this.ofStream(args[0] as ServerHttp2Stream, args[3]);
    if (!REQUEST_EVENTS.has(event) || !subject?.rawHeaders || !subject.emit) return undefined;
    // An app may announce a request again, as after "checkContinue".
    const known = this.byRequest.get(subject);
    if (known) return known;
    const response = args[1] as ServerResponse | Duplex;
    const isUpgrade = event === "upgrade" || event === "connect";
    const scope =
      (subject.stream && this.byStream.get(subject.stream)) ??
      this.open(subject.rawHeaders, response, () => !isUpgrade && response.writableEnded);
    this.byRequest.set(subject, scope);
    // The body's events come from the connection, which is in no request's scope, or in an earlier one's.
    emitInScope(subject as EventEmitter, () => scope);
    if (subject.stream) emitInScope(response, () => scope);
    return scope;
  };

  private ofStream(stream: ServerHttp2Stream, rawHeaders: string[]): Scope {
    // Node ends the writable side of a stream that the client resets, so that tells nothing.
    const scope = this.byStream.get(stream) ?? this.open(rawHeaders, stream, () => !stream.aborted);
    this.byStream.set(stream, scope);
    return scope;
  }

  private open(rawHeaders: string[], response: EventEmitter, isAnswered: () => boolean): Scope {
    // An app has loaded its `.env`, which may name the policy, by the time that it serves.
    if (!this.hasServed) this.runtime.startup?.readSettings();
    this.hasServed = true;
    const serverRequest = new ServerRequest();
    const identity = { ...identityIn(rawHeaders, this.runtime.enforcement.identityHeaders), serverRequest };
    const scope = { identity, context: scopes.getStore()?.context };
    emitInScope(response, (event) => {
      if (event === "close") serverRequest.end(isAnswered() ? "answered" : "abandoned");
      return scope;
    });
    return scope;
  }
}

/** Answers with a function that stops it from finding further servers. */
export function scopeRequests(runtime: Runtime): () => void {
  const { watch } = new RequestScopes(runtime);
  for (const name of CHANNELS) subscribe(name, watch);
  if (!isNode()) (require("./web-servers.ts") as typeof import("./web-servers.ts")).scopeWebServers(runtime);
  return () => {
    for (const name of CHANNELS) unsubscribe(name, watch);
  };
}
