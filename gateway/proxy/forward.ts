/** Takes one request to the upstream and its response back, through the guards if it is for a model. */
import type { ClientRequest, IncomingMessage, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { defaultTextMapGetter, ROOT_CONTEXT } from "@opentelemetry/api";
import { W3CTraceContextPropagator } from "@opentelemetry/core";
import { errorMessage, warnOnce } from "../../core/log.ts";
import { currentIdentity, type Runtime } from "../../core/runtime.ts";
import { BodyTooLargeError, MAX_BODY_BYTES } from "../../formats/wire/body.ts";
import { exchangeRecognised } from "../../formats/wire/exchange.ts";
import type { WireRequest, WireResponse } from "../../formats/wire/message.ts";
import { recognise } from "../../formats/wire/recognise.ts";
import { errorBody, refusal } from "../../formats/wire/refusal.ts";
import { routesFor } from "../../formats/wire/routes.ts";
import { exchangeStored } from "../../formats/wire/stored.ts";
import { storedKindOf } from "../../formats/wire/stored-paths.ts";
import { type Rejection, upstreamPath } from "./access.ts";
import { forwarded, type Headers } from "./headers.ts";
import { recallCalls } from "./shared-calls.ts";
import { responseTo, type Upstream } from "./upstream.ts";

/** A response that says it is no longer than this is read in one go, which is quicker than iterating it. */
const SMALL_BODY_BYTES = 2 ** 20;

const propagator = new W3CTraceContextPropagator();

export interface Target {
  readonly runtime: Runtime;
  readonly upstream: Upstream;
}

export function reject(response: ServerResponse, { status, message }: Rejection): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(errorBody(message, status)));
}

/** Unlike an iterator, it leaves the connection open past the limit, so that the caller can read the refusal. */
function wholeBody(message: IncomingMessage): Promise<Uint8Array> {
  return new Promise((resolve, fail) => {
    if (Number(message.headers["content-length"]) > MAX_BODY_BYTES) throw new BodyTooLargeError();
    const pieces: Buffer[] = [];
    let size = 0;
    message
      .on("error", fail)
      .on("end", () => resolve(pieces.length === 1 ? (pieces[0] as Buffer) : Buffer.concat(pieces)));
    message.on("data", (piece: Buffer) => {
      size += piece.length;
      if (size <= MAX_BODY_BYTES) return void pieces.push(piece);
      pieces.length = 0;
      fail(new BodyTooLargeError());
    });
  });
}

function drained(response: ServerResponse): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      response.off("drain", done).off("close", done);
      resolve();
    };
    response.on("drain", done).on("close", done);
  });
}

export class Forwarding {
  private readonly target: Target;
  private readonly request: IncomingMessage;
  private readonly response: ServerResponse;
  private readonly method: string;
  private readonly path: string;
  private outgoing: ClientRequest | undefined;
  private hasLeft = false;

  constructor(target: Target, request: IncomingMessage, response: ServerResponse) {
    this.target = target;
    this.request = request;
    this.response = response;
    this.method = request.method as string;
    this.path = upstreamPath(this.method, request.url as string, target.upstream.base);
    response.on("close", () => {
      this.hasLeft = !response.writableEnded;
      if (this.hasLeft) this.outgoing?.destroy();
    });
  }

  async run(): Promise<void> {
    const headers = forwarded(this.request.headers, this.target.runtime.enforcement.identityHeaders);
    try {
      const mayBeForModel = routesFor(this.method, this.path).length > 0 || storedKindOf(this.method, this.path);
      await (mayBeForModel ? this.judge(headers) : this.pass(headers));
    } catch (error) {
      await this.fail(error);
    }
  }

  private async pass(headers: Headers): Promise<void> {
    const { request, response } = this;
    // Node chunks the body of a DELETE or a GET only when told to.
    if (request.headers["transfer-encoding"]) headers["transfer-encoding"] = "chunked";
    this.outgoing = this.target.upstream.request(this.method, this.path, headers);
    const answer = await responseTo(request.pipe(this.outgoing));
    response.writeHead(answer.statusCode as number, this.responseHeaders(answer.headers, false)).flushHeaders();
    await pipeline(answer, response);
  }

  private async judge(headers: Headers): Promise<void> {
    const { runtime, upstream } = this.target;
    const body = await wholeBody(this.request);
    if (this.method !== "GET" || body.length > 0) headers["content-length"] = String(body.length);
    // The caller may accept an encoding that the guards could not read.
    headers["accept-encoding"] = /\bgzip\b(?!;\s*q=0(?![.\d]*[1-9]))/.test(String(headers["accept-encoding"]))
      ? "gzip"
      : "identity";
    const request = { method: this.method, url: upstream.origin + this.path, headers, body };
    const context = propagator.extract(ROOT_CONTEXT, headers, defaultTextMapGetter);
    const signal = currentIdentity().serverRequest?.signal;
    const options = { runtime, signal, vetoAsEvent: true, operation: { context } };
    const found = recognise(request);
    if (!found) {
      const stored = storedKindOf(this.method, this.path);
      return this.answer(await (stored ? exchangeStored(stored, request, this.send, options) : this.send(request)));
    }
    const recalling = "call" in found && recallCalls(runtime, found.call);
    const failure = recalling && (await recalling.catch((error: unknown) => errorMessage(error)));
    if (failure) {
      warnOnce(`cannot read what other replicas have judged: ${failure}`);
      // A tool's result would reach the model unchecked.
      if (runtime.enforcement.mode === "block")
        return reject(this.response, { status: 503, message: "The Belay proxy cannot read its session store." });
    }
    return this.answer(await exchangeRecognised(found, request, this.send, options));
  }

  private readonly send = async ({ headers, body }: WireRequest): Promise<WireResponse> => {
    if (this.hasLeft) throw new DOMException("The caller has gone.", "AbortError");
    this.outgoing = this.target.upstream.request(this.method, this.path, headers);
    const answer = await responseTo(this.outgoing.end(body));
    const isSmall = Number(answer.headers["content-length"]) <= SMALL_BODY_BYTES;
    return {
      status: answer.statusCode as number,
      headers: answer.headers,
      body: isSmall ? await wholeBody(answer) : answer,
    };
  };

  private async answer({ status, headers, body }: WireResponse): Promise<void> {
    const { response } = this;
    const sent = this.responseHeaders(headers, true);
    if (body instanceof Uint8Array) {
      sent["content-length"] = String(body.length);
      return void response.writeHead(status, sent).end(body);
    }
    response.writeHead(status, sent);
    // The headers go with the first bytes if those are at hand, and do not wait for them otherwise.
    const flush = setImmediate(() => response.flushHeaders());
    for await (const piece of body) {
      clearImmediate(flush);
      if (this.hasLeft) break;
      if (!response.write(piece)) await drained(response);
    }
    clearImmediate(flush);
    response.end();
    // A stream that a guard has stopped would go on being billed.
    if (!this.outgoing?.destroyed) this.outgoing?.destroy();
  }

  /** A client follows a redirect by itself, which must not take a model's request past the guards. */
  private responseHeaders(given: WireResponse["headers"], isForModel: boolean): Headers {
    const headers = forwarded(given);
    if (typeof headers.location !== "string") return headers;
    const { runtime, upstream } = this.target;
    const path = upstream.pathOf(headers.location, upstream.origin + this.path);
    if (path !== undefined) headers.location = path;
    else if (isForModel && runtime.enforcement.mode === "block") {
      warnOnce(`${upstream.origin} redirects model requests elsewhere. Give the proxy that address as its upstream.`);
      delete headers.location;
    }
    return headers;
  }

  private async fail(error: unknown): Promise<void> {
    const { response } = this;
    this.outgoing?.destroy();
    // A response that broke off must not look complete.
    if (this.hasLeft || response.headersSent) return void response.destroy();
    this.request.resume();
    if (error instanceof BodyTooLargeError) return this.answer(refusal(error, 413));
    const cause = errorMessage(error) || (error as NodeJS.ErrnoException).code;
    reject(response, {
      status: 502,
      message: `The Belay proxy got no answer from ${this.target.upstream.origin}: ${cause}`,
    });
  }
}
