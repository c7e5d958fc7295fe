import type { Runtime } from "../../../core/runtime.ts";
import { isUnjudged } from "../../../core/unjudged.ts";
import { storedKindOf } from "../../../formats/wire/stored-paths.ts";
import type * as Transports from "../transports.ts";

/** What each hook is given. A hook runs for every request of the app. */
export interface Wire {
  readonly runtime: Runtime;
  /** A hooked dispatcher is on the stack, so a request that undici announces now has been seen. */
  isDispatching: boolean;
  isEnabled(): boolean;
  load(): typeof Transports;
}

/** By its method and path alone. */
export function hasRoute(wire: Wire, given: unknown, path: string): boolean {
  const method = typeof given === "string" ? given.toUpperCase() : "";
  return (
    (method === "POST" && wire.load().routesFor(method, path).length > 0) || storedKindOf(method, path) !== undefined
  );
}

/** Whether a request may be for a model, and no layer above has it. */
export function mayBeForModel(wire: Wire, method: unknown, path: string): boolean {
  return hasRoute(wire, method, path) && wire.isEnabled() && !isUnjudged();
}
