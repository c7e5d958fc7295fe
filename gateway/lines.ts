import type { Readable } from "node:stream";
import { MAX_MESSAGE_BYTES } from "./message.ts";

const NEWLINE = 0x0a;

/**
 * Calls `onLine` for each line that is not blank, and `onTooLong` for one past the limit, which is never held whole.
 * `readline` would also split at U+2028, which JSON strings may hold, and has no limit.
 */
export function readLines(input: Readable, onLine: (line: string) => void, onTooLong: () => void): void {
  const decoder = new TextDecoder();
  let pieces: Buffer[] = [];
  let size = 0;
  const take = (piece: Buffer): void => {
    size += piece.length;
    if (size <= MAX_MESSAGE_BYTES) pieces.push(piece);
    else pieces = [];
  };
  const finishLine = (): void => {
    const line = size > MAX_MESSAGE_BYTES ? undefined : decoder.decode(Buffer.concat(pieces));
    pieces = [];
    size = 0;
    if (line === undefined) onTooLong();
    else if (line.trim()) onLine(line);
  };
  input.on("data", (chunk: Buffer) => {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      take(chunk.subarray(start, end));
      finishLine();
      start = end + 1;
    }
    if (start < chunk.length) take(chunk.subarray(start));
  });
  input.on("end", finishLine);
}
