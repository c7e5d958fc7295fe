import { scopes } from "./runtime.ts";

/**
 * Sends a request that the HTTP layers beneath must leave alone, because it is Belay's own or a layer above has it.
 * The mark lasts until the response begins.
 */
export async function sendUnjudged<Result>(send: () => Promise<Result>): Promise<Result> {
  const scope = { ...scopes.getStore(), unjudged: true };
  try {
    return await scopes.run(scope, send);
  } finally {
    // A socket keeps the scope in which it was opened, and must not keep the call.
    Object.assign(scope, { unjudged: false, operation: undefined, context: undefined });
  }
}

export function isUnjudged(): boolean {
  return scopes.getStore()?.unjudged === true;
}

/** The same for a connection whose opening request is written before `open` returns. */
export function openUnjudged<Connection>(open: () => Connection): Connection {
  const scope = { ...scopes.getStore(), unjudged: true };
  try {
    return scopes.run(scope, open);
  } finally {
    scope.unjudged = false;
  }
}
