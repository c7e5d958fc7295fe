/** What every transport does with a request that may be for a model. */
import { mapList } from "../../core/lists.ts";
import type { ModelOperation } from "../../core/pipeline/model.ts";
import { awaitsRequest, isSameRequest, sentCallsIn } from "../../core/pipeline/same-request.ts";
import { currentOperation, type Runtime } from "../../core/runtime.ts";
import { BodyTooLargeError, MAX_BODY_BYTES, readBody, textOf } from "../../formats/wire/body.ts";
import { type ExchangeOptions, exchangeRecognised } from "../../formats/wire/exchange.ts";
import type { Send, WireRequest, WireResponse } from "../../formats/wire/message.ts";
import { type Recognised, recognise } from "../../formats/wire/recognise.ts";
import { hostOf, isUnguarded, refusal } from "../../formats/wire/refusal.ts";
import { exchangeStored } from "../../formats/wire/stored.ts";
import { storedKindOf } from "../../formats/wire/stored-paths.ts";
import { spellsCall } from "./covered.ts";

export interface Outgoing extends Omit<WireRequest, "body"> {
  readonly body: WireRequest["body"] | AsyncIterable<Uint8Array | string> | Iterable<Uint8Array | string>;
}

export function openModelCall(): ModelOperation | undefined {
  const operation = currentOperation();
  return operation?.kind === "model" && !operation.ended ? (operation as ModelOperation) : undefined;
}

/** A history that cannot be mapped shows nothing. */
function shows(proof: () => boolean): boolean {
  try {
    return proof();
  } catch {
    return false;
  }
}

/** The call that a patch has judged, if this request is surely that call. */
export function callSpeltBy(url: string, body: string): ModelOperation | undefined {
  const call = openModelCall();
  return call && awaitsRequest(call) && shows(() => spellsCall(call, url, body)) ? call : undefined;
}

function isSameCall(outer: ModelOperation, { call: request }: Recognised): boolean {
  const { history, format } = request;
  return isSameRequest(outer, {
    request,
    messages: history && format ? mapList(history as never[], format.toMessage) : [],
  });
}

/** The call's one request. If it fails unbilled, the next may be the call again. */
export async function sendFor<Answer extends { status: number }>(
  call: ModelOperation,
  send: () => Promise<Answer>,
): Promise<Answer> {
  const sent = sentCallsIn(call.runtime).add(call);
  try {
    const response = await send();
    if (response.status >= 300) sent.delete(call);
    return response;
  } catch (error) {
    sent.delete(call);
    throw error;
  }
}

function guardWhole(request: WireRequest, send: Send, options: ExchangeOptions): Promise<WireResponse> {
  const outer = openModelCall();
  // Anthropic's client also retries a response that broke off, and numbers its attempts.
  if (outer && !awaitsRequest(outer) && Number(request.headers["x-stainless-retry-count"]) > 0)
    sentCallsIn(outer.runtime).delete(outer);
  const unsent = outer && awaitsRequest(outer) ? outer : undefined;
  const spelt = unsent && callSpeltBy(request.url, textOf(request.body));
  if (spelt) return sendFor(spelt, () => send(request));
  const found = recognise(request);
  if (!found) {
    const stored = !isUnguarded(hostOf(request.url)) && storedKindOf(request.method, request.url);
    return stored ? exchangeStored(stored, request, send, options) : send(request);
  }
  if (unsent && ("problem" in found || shows(() => isSameCall(unsent, found))))
    return sendFor(unsent, () => send(request));
  return isUnguarded(hostOf(request.url)) ? send(request) : exchangeRecognised(found, request, send, options);
}

/** Only `block` mode may refuse a request for its size. */
function limitIn({ enforcement }: Runtime): number {
  return enforcement.mode === "block" ? MAX_BODY_BYTES : Number.POSITIVE_INFINITY;
}

/** As `exchange`, but the request of a call that a patch has judged is sent as it is, and its response is not read. */
export async function guard(outgoing: Outgoing, send: Send, options: ExchangeOptions): Promise<WireResponse> {
  const { method, url, body } = outgoing;
  if (typeof body === "string" || body instanceof Uint8Array) return guardWhole(outgoing as WireRequest, send, options);
  const bytes = await readBody(body, limitIn(options.runtime)).catch((error) => {
    if (error instanceof BodyTooLargeError) return error;
    throw error;
  });
  if (bytes instanceof Error) return refusal(bytes, 413);
  return guardWhole({ method, url, headers: outgoing.headers, body: bytes }, send, options);
}

/** Rejects as soon as the signal aborts, even while a guard waits for a person. */
export function unlessAborted(response: Promise<WireResponse>, signal: AbortSignal | undefined): Promise<WireResponse> {
  if (!signal) return response;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort);
    response.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
