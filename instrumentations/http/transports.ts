/** All that is loaded only once the app sends a POST or opens a WebSocket. */
import type { Runtime } from "../../core/runtime.ts";
import { isUnjudged } from "../../core/unjudged.ts";
import { recognise } from "../../formats/wire/recognise.ts";
import { refuseUnjudged } from "../../formats/wire/refusal.ts";
import { isModelSocket, routesFor } from "../../formats/wire/routes.ts";
import { openModelCall } from "./guard.ts";

export { rememberSigner } from "../../formats/bedrock-converse/signature.ts";
export { isOtherUpload, routesFor } from "../../formats/wire/routes.ts";
export { guardClientRequest } from "./client-request.ts";
export { failHandler, guardDispatch } from "./dispatcher.ts";
export { guardFetch } from "./fetch.ts";
export { GuardedHttp2Stream } from "./http2-stream.ts";

/** The error with which to refuse a WebSocket, if any. A framework's patch judges what its own call's socket carries. */
export function refuseSocket(runtime: Runtime, url: string): Error | undefined {
  if (!isModelSocket(url) || openModelCall() || isUnjudged()) return undefined;
  return refuseUnjudged(runtime, "websocket", url, "what a WebSocket carries cannot be judged");
}

/** The error with which to refuse Bedrock's two-way stream, if any. */
export function refuseTwoWayStream(runtime: Runtime, url: string): Error | undefined {
  return refuseUnjudged(runtime, "bidirectional", url, "what a bidirectional stream carries cannot be judged");
}

/** For a request that only undici's diagnostics show, when it can no longer be held back. */
export function refuseUnreached(runtime: Runtime, url: string, body: unknown): Error | undefined {
  const isWhole = typeof body === "string" || body instanceof Uint8Array;
  const found = isWhole ? recognise({ method: "POST", url, headers: {}, body }) : undefined;
  const routes = isWhole
    ? [found?.route]
    : routesFor("POST", url).filter((route) => !route.accepts || route.isDistinctive || url.includes("/v1/"));
  if (!routes.some((route) => route?.format.apply) || openModelCall()) return undefined;
  const why = "a copy of undici that Belay could not reach sent it. If it is bundled, mark undici as external";
  return refuseUnjudged(runtime, "undici", url, why);
}
export { fromRaw } from "./headers.ts";
