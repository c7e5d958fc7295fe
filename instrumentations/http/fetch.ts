import { Blob } from "node:buffer";
import type { Runtime } from "../../core/runtime.ts";
import { sendUnjudged } from "../../core/unjudged.ts";
import { type WireHeaders, type WireRequest, type WireResponse, withoutHeaders } from "../../formats/wire/message.ts";
import { isOtherUpload } from "../../formats/wire/routes.ts";
import { callSpeltBy, guard, type Outgoing, sendFor, unlessAborted } from "./guard.ts";

type Fetch = typeof globalThis.fetch;
type Input = Parameters<Fetch>[0];

const NO_BODY = new Uint8Array();

/** `fetch` has already decompressed the body, and leaves the headers that say otherwise. */
function headersOf({ headers }: Response): WireHeaders {
  return { "content-type": headers.get("content-type") ?? undefined };
}

/** The body is locked only once it is read. A stream's own iterator would cancel only after a read under way. */
function bytesOf(stream: ReadableStream<Uint8Array>): AsyncIterable<Uint8Array> {
  return {
    [Symbol.asyncIterator]() {
      const reader = stream.getReader();
      return {
        next: () => reader.read() as Promise<IteratorResult<Uint8Array>>,
        return: (reason) => reader.cancel(reason).then(() => ({ done: true, value: undefined })),
      };
    },
  };
}

function toStream(body: AsyncIterable<Uint8Array>, signal: AbortSignal | undefined): ReadableStream<Uint8Array> {
  const bytes = body[Symbol.asyncIterator]();
  return new ReadableStream(
    {
      async pull(controller) {
        if (signal?.aborted) await bytes.return?.(signal.reason).then(() => signal.throwIfAborted());
        const step = await bytes.next();
        if (step.done) controller.close();
        else controller.enqueue(step.value);
      },
      cancel: async (reason) => void (await bytes.return?.(reason)),
    },
    { highWaterMark: 0 },
  );
}

interface Received {
  readonly original: Response;
  readonly wire: WireResponse;
}

function toResponse(passed: WireResponse, received: Received | undefined, url: string, signal?: AbortSignal): Response {
  if (passed.body === received?.wire.body) return received.original;
  const { status, statusText, body } = passed;
  const original = status === received?.original.status ? received.original : undefined;
  const content = (body instanceof Uint8Array ? body : toStream(body, signal)) as RequestInit["body"];
  const headers = original?.headers ?? (passed.headers as Record<string, string>);
  const response = new Response(content, { status, statusText, headers });
  if (original && passed.headers !== received?.wire.headers) {
    response.headers.delete("content-encoding");
    response.headers.delete("content-length");
  }
  return Object.defineProperties(response, {
    url: { value: original?.url ?? url },
    redirected: { value: original?.redirected ?? false },
    type: { value: original?.type ?? "basic" },
  });
}

/** Undefined for a body that is in memory already, which costs nothing to read. */
function streamedTypeOf(input: Input, init: RequestInit | undefined): string | null | undefined {
  const body = init?.body;
  if (typeof body === "string" || body instanceof Uint8Array) return undefined;
  if (body instanceof FormData) return "multipart/form-data";
  return new Headers(init?.headers ?? (input as Request).headers).get("content-type");
}

function toOutgoing(method: string, url: string, input: Input, init: RequestInit | undefined): Outgoing {
  if (method === "GET") return { method, url, headers: {}, body: NO_BODY };
  const body = init?.body;
  if (typeof body !== "string" && !(body instanceof Uint8Array)) {
    const request = new Request(input, init);
    return { method, url, headers: Object.fromEntries(request.headers), body: request.body ?? NO_BODY };
  }
  let headers: WireHeaders | undefined;
  return {
    method,
    url,
    body,
    get headers() {
      headers ??= Object.fromEntries(new Headers(init?.headers ?? (input as Request).headers));
      return headers;
    },
  };
}

export async function guardFetch(
  runtime: Runtime,
  fetch: Fetch,
  method: string,
  url: string,
  input: Input,
  init: RequestInit | undefined,
): Promise<Response> {
  // The usual request: it needs none of the conversions below.
  const judged = typeof init?.body === "string" ? callSpeltBy(url, init.body) : undefined;
  if (judged) return sendFor(judged, () => sendUnjudged(() => fetch(input, init)));
  const signal = init?.signal ?? (input as Request).signal;
  signal?.throwIfAborted();
  if (isOtherUpload(url, streamedTypeOf(input, init))) return sendUnjudged(() => fetch(input, init));
  const outgoing = toOutgoing(method, url, input, init);
  let received: Received | undefined;
  const send = async (request: WireRequest): Promise<WireResponse> => {
    const { body } = request;
    // From Node 24, fetch adds the body's length to one that it is given.
    const headers =
      body === init?.body || method === "GET" ? undefined : withoutHeaders(request.headers, "content-length");
    // Node's fetch cannot send bytes a second time, as a 307 asks. It can send a Blob.
    const sent = headers ? ({ ...init, headers, body: new Blob([body]) } as RequestInit) : init;
    const original = await sendUnjudged(() => fetch(input, sent));
    const { status, statusText } = original;
    const wire = {
      status,
      statusText,
      headers: headersOf(original),
      body: original.body ? bytesOf(original.body) : NO_BODY,
    };
    received = { original, wire };
    return wire;
  };
  const passed = await unlessAborted(guard(outgoing, send, { runtime, signal }), signal);
  return toResponse(passed, received, url, signal);
}
