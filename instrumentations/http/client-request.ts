/** A request of `node:http` or `node:https`. It stays the app's own object, with its agent, socket and timeouts. */
import { type ClientRequest, IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { PassThrough } from "node:stream";
import type { Runtime } from "../../core/runtime.ts";
import type { WireHeaders, WireRequest, WireResponse } from "../../formats/wire/message.ts";
import { guard } from "./guard.ts";
import { fromPairs, fromRaw, toRaw } from "./headers.ts";
import { cancel, readerOf } from "./readable.ts";

/** Node writes the head to `_header` at once if the headers are a list, or have `expect`. */
type Request = ClientRequest & { _header: string | null; _headerSent: boolean };
export type Writer = Pick<ClientRequest, "write" | "end" | "flushHeaders">;

const connectionReset = (message: string): Error => Object.assign(new Error(message), { code: "ECONNRESET" });

function headersOf(request: Request): WireHeaders {
  if (!request._header) return fromPairs(Object.entries(request.getHeaders()));
  return fromRaw([...request._header.matchAll(/\n([^:\r]+): (.*)/g)].flatMap((match) => match.slice(1)));
}

function replaceHeaders(request: Request, headers: WireHeaders): void {
  if (request._headerSent) throw new Error("Belay could not change a request whose headers were already sent.");
  request._header = null;
  request.chunkedEncoding = false;
  for (const name of request.getHeaderNames())
    if (name === "content-encoding" || name === "transfer-encoding") request.removeHeader(name);
  for (const [name, value] of Object.entries(headers)) if (value !== undefined) request.setHeader(name, value);
}

function toMessage(passed: WireResponse, request: ClientRequest, real: IncomingMessage | undefined): IncomingMessage {
  const message = new IncomingMessage((real?.socket ?? request.socket) as Socket);
  // Only Node's own `_read` clears this. While it is set, a flowing stream is never asked for more.
  (message as unknown as { _readableState: { readingMore: boolean } })._readableState.readingMore = false;
  const { httpVersion = "1.1", httpVersionMajor = 1, httpVersionMinor = 1 } = real ?? {};
  const rawHeaders = passed.headers === real?.headers ? real.rawHeaders : toRaw(passed.headers);
  const { status: statusCode, statusText: statusMessage, headers } = passed;
  const version = { httpVersion, httpVersionMajor, httpVersionMinor };
  return Object.assign(message, version, { statusCode, statusMessage, headers, rawHeaders, req: request });
}

/** Holds back what the app writes, and announces the response that the guards leave in place of the one that came. */
export function guardClientRequest(runtime: Runtime, request: Request, url: string, original: Writer): Writer {
  const { emit, destroy } = request;
  const aborting = new AbortController();
  const { signal } = aborting;
  const written = new PassThrough();
  let real: IncomingMessage | undefined;
  let delivered: IncomingMessage | undefined;
  let pending: { resolve(response: WireResponse): void; reject(error: unknown): void } | undefined;
  let isChunked = false;
  let hasEnded = false;
  let isSent = false;
  /** The app has its outcome, so that the failure of a request which was never sent is no news. */
  let isSettled = false;
  let holdsClose = true;
  let hasClosed = false;

  const announce = (event: string, ...args: unknown[]): boolean => emit.call(request, event, ...args);
  const releaseClose = (): void => {
    if (holdsClose && hasClosed) announce("close");
    holdsClose = false;
  };
  const fail = (error: unknown): void => {
    if (isSettled) return;
    isSettled = true;
    aborting.abort(error);
    pending?.reject(error);
    written.destroy();
    destroy.call(request);
    process.nextTick(() => {
      announce("error", error);
      releaseClose();
    });
  };

  const passOn = (response: IncomingMessage): void => {
    const { statusCode: status = 0, statusMessage: statusText, headers } = response;
    pending?.resolve({ status, statusText, headers, body: response });
  };

  request.emit = (event: string, ...args: unknown[]): boolean => {
    if (event === "response") {
      real = (args[0] as IncomingMessage).on("error", () => {});
      passOn(real);
    } else if (event === "error" && (!isSettled || !isSent || signal.aborted)) fail(args[0]);
    else if (event === "close" && holdsClose) hasClosed = true;
    else return announce(event, ...args);
    return true;
  };
  // Node ignores this once the real response has ended, which may be long before the app has its own.
  request.destroy = (error) => {
    if (!isSettled) fail(error ?? connectionReset("socket hang up"));
    else if (delivered !== real && !delivered?.complete) delivered?.destroy(error ?? connectionReset("aborted"));
    return destroy.call(request, error);
  };

  const headers = headersOf(request);
  let bytesToCome = Number(headers["content-length"]);
  const send = (sent: WireRequest): Promise<WireResponse> =>
    new Promise((resolve, reject) => {
      signal.throwIfAborted();
      pending = { resolve, reject };
      if (sent.headers !== headers) replaceHeaders(request, sent.headers);
      isSent = true;
      // Node sets the length of a body that is given to `end` alone, and sends any other in chunks.
      if (isChunked) original.write.call(request, sent.body, "utf8");
      if (hasEnded) original.end.call(request, isChunked ? undefined : sent.body, "utf8");
      // With `expect` the head goes first, and the server may have answered that alone.
      if (real) passOn(real);
    });

  const deliver = (passed: WireResponse): void => {
    if (isSettled) return;
    isSettled = true;
    const message = passed.body === real ? real : toMessage(passed, request, real);
    delivered = message;
    if (message === real) releaseClose();
    else {
      message._read = readerOf(passed.body, message, () => (message.complete = true));
      message._destroy = (error, done) => {
        if (!message.complete) aborting.abort(error ?? undefined);
        if (!message.complete) cancel(passed.body);
        // As Node does, it tells only an app that listens.
        done(message.listenerCount("error") > 0 ? error : null);
      };
      message.once("close", releaseClose);
    }
    if (!isSent) destroy.call(request);
    // Outside the promise, so that a listener's exception is uncaught, as it is without Belay.
    process.nextTick(() => announce("response", message) || message.resume());
  };

  signal.addEventListener("abort", () => real?.destroy());
  guard({ method: request.method, url, headers, body: written }, send, { runtime, signal, sendsOnce: true }).then(
    deliver,
    fail,
  );
  written.on("drain", () => announce("drain")).on("error", () => {});
  return {
    flushHeaders() {
      // The app would wait for `continue` before it writes.
      if (headers.expect) original.flushHeaders.call(request);
    },
    write(...args: unknown[]) {
      if (isSent) return Reflect.apply(original.write, request, args);
      isChunked = true;
      const wantsMore = written.write(...(args as [string]));
      bytesToCome -= Buffer.byteLength(args[0] as string, args[1] as BufferEncoding);
      // A server answers once it has the stated length, so some clients never call `end`.
      if (bytesToCome === 0) queueMicrotask(() => written.end());
      return wantsMore || bytesToCome === 0;
    },
    end(...args: unknown[]) {
      if (isSent) return Reflect.apply(original.end, request, args);
      hasEnded = true;
      if (typeof args.at(-1) === "function") request.once("finish", args.pop() as () => void);
      written.end(args[0] || undefined, args[1] as BufferEncoding);
      return request;
    },
  };
}
