import { subscribe } from "node:diagnostics_channel";
import { EventEmitter } from "node:events";
import { exitMisconfigured } from "../../../core/log.ts";
import { scopes } from "../../../core/runtime.ts";
import type { Dispatch, DispatchOptions, Handler } from "../dispatcher.ts";
import { hasRoute, mayBeForModel, type Wire } from "./wire.ts";

const GLOBAL_DISPATCHERS = [Symbol.for("undici.globalDispatcher.1"), Symbol.for("undici.globalDispatcher.2")];
/** On a hooked prototype, and on options that have been seen. An agent hands them to a pool, which may queue them. */
const SEEN = Symbol("seen by Belay");

interface Dispatcher {
  dispatch: Dispatch;
  [SEEN]?: true;
}

/** A client or a pool knows its origin, so its caller need not give one. */
function urlOf(dispatcher: object, { origin, path }: DispatchOptions): string {
  if (!path.startsWith("/")) return path;
  const key = Object.getOwnPropertySymbols(dispatcher).find(({ description }) => description === "url");
  return new URL(origin ?? (key && Reflect.get(dispatcher, key)) ?? "http://unknown").origin + path;
}

/** Hooks the class that a copy's agents, pools and clients all extend, given any object that inherits from it. */
export function hookDispatchers(wire: Wire, example: unknown): void {
  let base = example as Dispatcher | undefined;
  while (base && !(Object.hasOwn(base, "dispatch") && Object.hasOwn(base, "destroyed")))
    base = Object.getPrototypeOf(base);
  if (!base || base[SEEN]) return;
  base[SEEN] = true;
  const original = base.dispatch;
  function dispatchSeen(this: Dispatcher, options: DispatchOptions, handler: Handler): unknown {
    const was = wire.isDispatching;
    wire.isDispatching = true;
    try {
      return original.call(this, options, handler);
    } finally {
      wire.isDispatching = was;
    }
  }
  base.dispatch = function dispatch(this: Dispatcher, options: DispatchOptions & { [SEEN]?: true }, handler: Handler) {
    if (typeof options?.path !== "string" || options[SEEN]) return dispatchSeen.call(this, options, handler);
    const refused = options.upgrade && wire.isEnabled() && wire.load().refuseSocket(wire.runtime, urlOf(this, options));
    if (refused) {
      wire.load().failHandler(handler, refused);
      return true;
    }
    if (!hasRoute(wire, options.method, options.path)) return dispatchSeen.call(this, options, handler);
    const seen = { ...options, [SEEN]: true };
    // Only this copy can encode its own forms, and none is a conversation.
    const isForm = (options.body as FormData | undefined)?.[Symbol.toStringTag as never] === "FormData";
    if (isForm || !mayBeForModel(wire, options.method, options.path)) return dispatchSeen.call(this, seen, handler);
    wire.load().guardDispatch(wire.runtime, dispatchSeen.bind(this), urlOf(this, options), seen, handler);
    return true;
  };
}

/** Shows `found` the next event emitter that is made in this turn. */
function onNextEmitter(found: (emitter: object) => void): void {
  const emitters = EventEmitter as unknown as { init?: (...args: unknown[]) => void };
  const { init } = emitters;
  if (!init) return;
  function watched(this: object, ...args: unknown[]): void {
    emitters.init = init;
    init?.apply(this, args);
    found(this);
  }
  emitters.init = watched;
  queueMicrotask(() => {
    if (emitters.init === watched) emitters.init = init;
  });
}

/**
 * Reaches a copy that no module hook sees: Node's own, or one in a bundle. The first copy to load asks for the global
 * dispatcher, finds none, and makes one. It stores that with `defineProperty`, which no setter sees.
 */
export function hookGlobalDispatcher(wire: Wire, holder: object = globalThis): void {
  for (const key of GLOBAL_DISPATCHERS) {
    if (key in holder) {
      hookDispatchers(wire, Reflect.get(holder, key));
      continue;
    }
    Object.defineProperty(holder, key, {
      configurable: true,
      get: () => onNextEmitter((emitter) => hookDispatchers(wire, emitter)),
      set: (value) => Object.defineProperty(holder, key, { value, writable: true }),
    });
  }
}

interface Announced extends DispatchOptions {
  onError?(error: Error): void;
  onResponseError?(error: Error): void;
}

/** Every copy announces its requests. One that came through no hook can still be failed before it is written. */
export function refuseUnreachedCopies(wire: Wire): void {
  subscribe("undici:request:create", (message) => {
    if (wire.isDispatching) return;
    const { request } = message as { request: Announced };
    const { method, path, upgrade, origin = "", body } = request;
    // A pool may have queued a request that `fetch` judged, and sends it from the scope of an earlier one.
    if (upgrade ? !wire.isEnabled() : !mayBeForModel(wire, method, path) || scopes.getStore()?.unjudged === false)
      return;
    const url = path.startsWith("/") ? `${origin}${path}` : path;
    const { refuseSocket, refuseUnreached } = wire.load();
    const error = upgrade ? refuseSocket(wire.runtime, url) : refuseUnreached(wire.runtime, url, body);
    if (!error) return;
    const fail = request.onResponseError ?? request.onError;
    // Bun announces the requests of its native clients, and gives no way to stop one.
    if (!fail)
      exitMisconfigured("stopped, since this runtime cannot hold that request back. Send it with the global fetch.");
    fail.call(request, error);
  });
}
