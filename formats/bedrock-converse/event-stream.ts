/** AWS's binary event stream: https://smithy.io/2.0/aws/amazon-eventstream.html */

import type { EventStreamCodec } from "@smithy/eventstream-codec";
import { lazy } from "../../core/lazy.ts";
import { isObject, parseJson, textOf } from "../wire/body.ts";
import type { Frame, Framing, Splitter } from "../wire/framing.ts";

/** How a route's events map to the chunks that its format reads. */
interface Events {
  toChunk(type: string, payload: Record<string, unknown>): unknown;
  toEvent(chunk: object): [type: string, payload: unknown];
}

const LENGTH_BYTES = 4;
const MIN_MESSAGE_BYTES = 16;
/** The specification allows 24 MiB of payload and 128 KiB of headers. */
const MAX_MESSAGE_BYTES = 25 * 2 ** 20;

const library = lazy((): typeof import("@smithy/eventstream-codec") => require("@smithy/eventstream-codec"));

function newCodec(): EventStreamCodec {
  return new (library().EventStreamCodec)(textOf, (text) => Buffer.from(text));
}

function readMessage(codec: EventStreamCodec, bytes: Uint8Array, events: Events): Frame {
  try {
    const { headers, body } = codec.decode(bytes);
    const payload = parseJson(textOf(body));
    if (headers[":message-type"]?.value !== "event") {
      const name = (headers[":exception-type"] ?? headers[":error-code"])?.value;
      return { bytes, chunk: { error: { message: String((isObject(payload) && payload.message) || name) } } };
    }
    const chunk = isObject(payload) && events.toChunk(String(headers[":event-type"]?.value), payload);
    return isObject(chunk) ? { bytes, chunk } : { bytes, unreadable: body.length > 0 };
  } catch {
    return { bytes, unreadable: true };
  }
}

/** Each message begins with its length. After an impossible one, no later message can be found. */
function splitMessages(read: (bytes: Uint8Array) => Frame): Splitter {
  let pending: Uint8Array[] = [];
  let size = 0;
  let needed = LENGTH_BYTES;
  let isLost = false;
  return {
    push(piece) {
      if (isLost) return [{ bytes: piece, unreadable: true }];
      pending.push(piece);
      size += piece.length;
      if (size < needed) return [];
      let rest = Buffer.concat(pending);
      const frames: Frame[] = [];
      for (;;) {
        needed = rest.length < LENGTH_BYTES ? LENGTH_BYTES : rest.readUInt32BE();
        isLost = rest.length >= LENGTH_BYTES && (needed < MIN_MESSAGE_BYTES || needed > MAX_MESSAGE_BYTES);
        if (isLost || rest.length < needed) break;
        frames.push(read(rest.subarray(0, needed)));
        rest = rest.subarray(needed);
      }
      [pending, size] = isLost ? [[], 0] : [[rest], rest.length];
      return isLost ? [...frames, { bytes: rest, unreadable: true }] : frames;
    },
    end: () => (size > 0 ? [{ bytes: Buffer.concat(pending), unreadable: true }] : []),
  };
}

/** An error as AWS's clients read it, in a response or in a stream. */
export function errorBody(message: string): object {
  return { __type: "ValidationException", message };
}

function eventStream(events: Events): Framing {
  return {
    contentType: /amazon\.eventstream/,
    split() {
      const codec = newCodec();
      return splitMessages((bytes) => readMessage(codec, bytes, events));
    },
    encode(chunk) {
      const kind = "__type" in chunk ? "exception" : "event";
      const [type, payload] = kind === "event" ? events.toEvent(chunk) : ["validationException", chunk];
      const text = (value: string) => ({ type: "string" as const, value });
      const headers = {
        [`:${kind}-type`]: text(type),
        ":content-type": text("application/json"),
        ":message-type": text(kind),
      };
      return newCodec().encode({ headers, body: Buffer.from(JSON.stringify(payload)) });
    },
  };
}

export const converseEvents: Framing = eventStream({
  toChunk: (type, payload) => ({ [type]: payload }),
  toEvent: (chunk) => Object.entries(chunk)[0] as [string, unknown],
});

/** InvokeModelWithResponseStream wraps each of the model's own chunks in base64. */
export const invokeEvents: Framing = eventStream({
  toChunk: (_, { bytes }) => parseJson(Buffer.from(bytes as string, "base64").toString()),
  toEvent: (chunk) => ["chunk", { bytes: Buffer.from(JSON.stringify(chunk)).toString("base64") }],
});
