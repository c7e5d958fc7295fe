/** How a stream's bytes divide into chunks. */
import { isAscii } from "node:buffer";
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

/** A frame's end is at most three bytes long, so this much of it may have come in earlier pieces. */
const OVERLAP = 2;

/** Cuts after each match of `end`, which has the `g` flag. `read` gets a frame's bytes and their text. */
function cutAfter(end: RegExp, read: (bytes: Uint8Array, text: string, frames: Frame[]) => void): Splitter {
  const pending: Uint8Array[] = [];
  let tail = "";
  const readPending = (frames: Frame[]): void => {
    const bytes = Buffer.concat(pending.splice(0));
    read(bytes, textOf(bytes), frames);
  };
  return {
    push(piece) {
      const frames: Frame[] = [];
      // One character a byte. A string is far quicker to search, and in ASCII it is the frames' text already.
      const latin1 = tail + Buffer.from(piece.buffer, piece.byteOffset, piece.length).toString("latin1");
      const isText = isAscii(piece);
      let from = 0;
      for (end.lastIndex = 0; end.test(latin1); end.lastIndex = from) {
        const to = end.lastIndex;
        const bytes = piece.subarray(Math.max(from - tail.length, 0), to - tail.length);
        if (pending.length === 0) read(bytes, isText ? latin1.slice(from, to) : textOf(bytes), frames);
        else {
          pending.push(bytes);
          readPending(frames);
        }
        from = to;
      }
      if (from < latin1.length) pending.push(piece.subarray(Math.max(from - tail.length, 0)));
      tail = latin1.slice(Math.max(from, latin1.length - OVERLAP));
      return frames;
    },
    end() {
      const frames: Frame[] = [];
      if (pending.length > 0) readPending(frames);
      return frames;
    },
  };
}

function frameOf(bytes: Uint8Array, data: string): Frame {
  // Asked before parsing, since an exception costs as much as dozens of frames.
  if (!data.includes("{")) return data.trim() === "[DONE]" ? { bytes, closes: true } : { bytes };
  const chunk = parseJson(data);
  return isObject(chunk) ? { bytes, chunk, source: data } : { bytes, unreadable: true };
}

function splitLines(read: (bytes: Uint8Array, text: string) => Frame): Splitter {
  return cutAfter(/\n/g, (bytes, text, frames) => frames.push(read(bytes, text)));
}

/** One JSON value a line. */
export const ndjson: Framing = {
  contentType: /ndjson|jsonl/,
  split: () => splitLines(frameOf),
  encode: (chunk) => Buffer.from(`${JSON.stringify(chunk)}\n`),
};

const OTHER_FIELD = /^(?:$|:|event:|id:|retry:)/;

/** A line that is no field counts as data, since Gemini sends an error so, and a lax client would read it. */
function dataIn(text: string): string[] {
  const lines = text.split(/\r\n?|\n/);
  return lines.filter((line) => !OTHER_FIELD.test(line)).map((line) => line.replace(/^\s*data:/, ""));
}

/** Nearly every event is one line of data, with or without its name before it. */
const PLAIN_EVENT = /^(?:event:[^\r\n]*\n)?data:([^\r\n]*)\n\n$/;

function readEvent(bytes: Uint8Array, text: string, frames: Frame[]): void {
  const plain = PLAIN_EVENT.exec(text)?.[1];
  const data = plain === undefined ? dataIn(text) : undefined;
  const frame = frameOf(bytes, plain ?? (data as string[]).join("\n"));
  if (!frame.unreadable || !data || data.length < 2) return void frames.push(frame);
  // Some servers leave out the empty line between events.
  const lines = splitLines((line, lineText) => frameOf(line, dataIn(lineText).join("\n")));
  for (const each of [...lines.push(bytes), ...lines.end()]) frames.push(each);
}

/** A line may end in LF, CRLF or CR. */
const EMPTY_LINE = /\n\r?\n|\r\r/g;

/** Server-sent events. */
export const sse: Framing = {
  contentType: /event-stream/,
  split: () => cutAfter(EMPTY_LINE, readEvent),
  encode(chunk, like) {
    const { type } = chunk as { type?: unknown };
    const isNamed = typeof type === "string" && (!like?.bytes || /^event:/m.test(textOf(like.bytes)));
    return Buffer.from(`${isNamed ? `event: ${type}\n` : ""}data: ${JSON.stringify(chunk)}\n\n`);
  },
};
