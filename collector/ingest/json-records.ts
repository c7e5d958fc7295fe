/** Finds the records and resources of a large OTLP request in JSON, so that they can be parsed one at a time. */
import { MAX_PARTS, MAX_RECORD_PARTS, tooMany } from "./limits.ts";

const [QUOTE, BACKSLASH, OPEN_LIST, OPEN_OBJECT, CLOSE_LIST, CLOSE_OBJECT] = Buffer.from('"\\[{]}');
/** The brackets that lead to a span or a log record, and to a resource. Nothing else that is read lies there. */
const PLACES = new Set(["{[{[{[{", "{[{{"]);
const MAX_PLACE_DEPTH = 7;
/** Enough for each of the most records to have a resource and a scope of its own. */
const MAX_OUTLINE_PARTS = 800_000;

export interface Outline {
  /** The request, with `{"at":n}` for each part. */
  readonly outline: Buffer;
  /** The start and the end of each part in the body. */
  readonly parts: readonly number[];
}

export function outlineOf(body: Buffer): Outline {
  const parts: number[] = [];
  let [text, path, depth, copied, start, partDepth] = ["", "", 0, 0, 0, 0];
  let [all, inOutline, inPart] = [0, 0, 0];
  for (let at = 0; at < body.length; at++) {
    const byte = body[at];
    if (byte === QUOTE) {
      for (at++; at < body.length && body[at] !== QUOTE; at++) if (body[at] === BACKSLASH) at++;
    } else if (byte === OPEN_LIST || byte === OPEN_OBJECT) {
      depth++;
      if (++all > MAX_PARTS) throw tooMany("values", MAX_PARTS);
      if (partDepth === 0) inOutline++;
      else if (++inPart > MAX_RECORD_PARTS) throw tooMany("values in one record", MAX_RECORD_PARTS);
      if (partDepth > 0 || depth > MAX_PLACE_DEPTH) continue;
      path = path.slice(0, depth - 1) + (byte === OPEN_LIST ? "[" : "{");
      if (PLACES.has(path)) [start, partDepth, inPart] = [at, depth, 0];
    } else if ((byte === CLOSE_LIST || byte === CLOSE_OBJECT) && depth-- === partDepth && partDepth > 0) {
      if (inOutline <= MAX_OUTLINE_PARTS)
        text += `${body.toString("latin1", copied, start)}{"at":${parts.push(start, at + 1) - 2}}`;
      [copied, partDepth] = [at + 1, 0];
    }
  }
  if (inOutline > MAX_OUTLINE_PARTS) throw tooMany("values outside its records", MAX_OUTLINE_PARTS);
  return { outline: Buffer.concat([Buffer.from(text, "latin1"), body.subarray(copied)]), parts };
}
