import type { Guard } from "../core/pipeline/guard.ts";
import { runtime } from "../core/runtime.ts";
import { authorizeGuard, customGuard } from "../guards/custom/index.ts";
import type { Authorizer, CustomGuard } from "../guards/custom/types.ts";

/**
 * Puts guards in force for every framework in the process, whatever becomes of the policy file, and answers with a
 * function that removes them. They enforce unless the policy or BELAY_MODE sets another mode.
 *
 * @example
 * addGuard({
 *   name: "no_refunds",
 *   tool: ({ tool }) => (tool === "refund" ? { action: "block", reason: "refunds are paused" } : { action: "pass" }),
 * });
 */
export function addGuard(...guards: (CustomGuard | Guard | readonly Guard[])[]): () => void {
  const added = guards
    .flat()
    .map((guard) => ("onStart" in Object(guard) ? (guard as Guard) : customGuard(guard as CustomGuard)));
  runtime.addedGuards = [...runtime.addedGuards, ...added];
  return () => {
    runtime.addedGuards = runtime.addedGuards.filter((guard) => !added.includes(guard));
  };
}

/**
 * Asks `authorizer` before every tool call, with the arguments that the tool will get. Only a yes lets it run.
 *
 * @example
 * authorize(({ tool, sessionId }) => permissions.allows(sessionId, tool));
 */
export function authorize(authorizer: Authorizer): () => void {
  return addGuard(authorizeGuard(authorizer));
}
