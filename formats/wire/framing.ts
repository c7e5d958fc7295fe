/** How a stream's bytes divide into chunks. */
import { isObject, parseJson, textOf } from "./body.ts";

export interface Frame {
  /** The bytes as they came. A frame without them is written anew from its chunk. */
  readonly bytes?: Uint8Array;
  /** What the format's reader takes. Absent in a frame with nothing to judge, such as a comment. */
  readonly chunk?: object;
  /** The JSON text that the chunk came from, in a framing that is text. It has the digits that parsing rounded. */
  readonly source?: string;
  /** It may hold data, but is malformed. A guarded stream fails there. */
  readonly unreadable?: boolean;
  /** It says that the stream is over, and has no chunk. */
  readonly closes?: boolean;
}

/** The frames of one stream. Their bytes, in order, are exactly those that were pushed. */
export interface Splitter {
  push(bytes: Uint8Array): Frame[];
  /** The frames in what is left when the stream ends. */
  end(): Frame[];
}

export interface Framing {
  /** Matches the content types that announce it. */
  readonly contentType: RegExp;
  split(): Splitter;
  /** `like` is the stream's latest frame with a chunk, for a framing whose servers differ in style. */
  encode(chunk: object, like?: Frame): Uint8Array;
}

const LF = 0x0a;
const CR = 0x0d;

/** `endIn` gives the place just past the next frame's end, or -1. It is shown each byte once. */
function cutAt(
  endIn: (bytes: Uint8Array, from: number) => number,
  read: (bytes: Uint8Array, frames: Frame[]) => void,
): Splitter {
  const pending: Uint8Array[] = [];
  return {
    push(bytes) {
      const frames: Frame[] = [];
      let start = 0;
      for (let end = endIn(bytes, 0); end >= 0; end = endIn(bytes, start)) {
        const piece = end - start === bytes.length ? bytes : bytes.subarray(start, end);
        read(pending.length === 0 ? piece : Buffer.concat([...pending.splice(0), piece]), frames);
        start = end;
      }
      if (start < bytes.length) pending.push(bytes.subarray(start));
      return frames;
    },
    end() {
      const frames: Frame[] = [];
      if (pending.length > 0) read(Buffer.concat(pending.splice(0)), frames);
      return frames;
    },
  };
}

function frameOf(bytes: Uint8Array, data: string): Frame {
  const chunk = parseJson(data);
  if (isObject(chunk)) return { bytes, chunk, source: data };
  return data.trim() === "[DONE]" ? { bytes, closes: true } : { bytes, unreadable: data.includes("{") };
}

function splitLines(read: (bytes: Uint8Array) => Frame): Splitter {
  return cutAt(
    (bytes, from) => bytes.indexOf(LF, from) + 1 || -1,
    (bytes, frames) => frames.push(read(bytes)),
  );
}

/** One JSON value a line. */
export const ndjson: Framing = {
  contentType: /ndjson|jsonl/,
  split: () => splitLines((bytes) => frameOf(bytes, textOf(bytes))),
  encode: (chunk) => Buffer.from(`${JSON.stringify(chunk)}\n`),
};

const OTHER_FIELD = /^(?:$|:|event:|id:|retry:)/;

/** A line that is no field counts as data, since Gemini sends an error so, and a lax client would read it. */
function dataIn(bytes: Uint8Array): string[] {
  const lines = textOf(bytes).split(/\r\n?|\n/);
  return lines.filter((line) => !OTHER_FIELD.test(line)).map((line) => line.replace(/^\s*data:/, ""));
}

/** Nearly every event is one line of data, with or without its name before it. */
const PLAIN_EVENT = /^(?:event:[^\r\n]*\n)?data:([^\r\n]*)\n\n$/;

function readEvent(bytes: Uint8Array, frames: Frame[]): void {
  const plain = PLAIN_EVENT.exec(textOf(bytes))?.[1];
  const data = plain === undefined ? dataIn(bytes) : undefined;
  const frame = frameOf(bytes, plain ?? (data as string[]).join("\n"));
  if (!frame.unreadable || !data || data.length < 2) return void frames.push(frame);
  // Some servers leave out the empty line between events.
  const lines = splitLines((line) => frameOf(line, dataIn(line).join("\n")));
  for (const each of [...lines.push(bytes), ...lines.end()]) frames.push(each);
}

/** Server-sent events. */
export const sse: Framing = {
  contentType: /event-stream/,
  split() {
    let lineEnds = 0;
    let previous = 0;
    return cutAt((bytes, from) => {
      for (let at = from; at < bytes.length; at++) {
        const byte = bytes[at] as number;
        if (byte > CR && previous > CR) continue;
        if (byte !== LF && byte !== CR) lineEnds = 0;
        else if (byte === CR || previous !== CR) lineEnds++;
        // A CR waits for its LF, unless lines end in CR alone.
        const endsEvent = lineEnds >= 2 && (byte === LF || previous === CR);
        previous = byte;
        if (!endsEvent) continue;
        lineEnds = 0;
        return at + 1;
      }
      return -1;
    }, readEvent);
  },
  encode(chunk, like) {
    const { type } = chunk as { type?: unknown };
    const isNamed = typeof type === "string" && (!like?.bytes || /^event:/m.test(textOf(like.bytes)));
    return Buffer.from(`${isNamed ? `event: ${type}\n` : ""}data: ${JSON.stringify(chunk)}\n\n`);
  },
};
