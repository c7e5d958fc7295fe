/** A spool file is frames end to end: the magic with its version, the body's length, the span count, and the body. */
import type { Parcel } from "./types.ts";

const MAGIC = Buffer.from("BLY\x01");
const HEADER_BYTES = 12;

export function frameOf({ body, count }: Parcel): Uint8Array[] {
  const header = Buffer.allocUnsafe(HEADER_BYTES);
  MAGIC.copy(header);
  header.writeUInt32LE(body.length, 4);
  header.writeUInt32LE(count, 8);
  return [header, body];
}

/** Joins the whole frames. `torn` counts the spans of a frame that a crash or a full disk cut short. */
export function parseFrames(file: Buffer): { parcel: Parcel; torn: number } {
  const bodies: Buffer[] = [];
  let count = 0;
  let torn = 0;
  for (let at = 0; at < file.length; ) {
    const start = at + HEADER_BYTES;
    const framed = start <= file.length && MAGIC.equals(file.subarray(at, at + MAGIC.length));
    const spans = framed ? file.readUInt32LE(at + 8) : 1;
    at = framed ? start + file.readUInt32LE(at + 4) : Infinity;
    if (at > file.length) torn = spans;
    else {
      bodies.push(file.subarray(start, at));
      count += spans;
    }
  }
  return { parcel: { body: bodies.length === 1 ? (bodies[0] as Buffer) : Buffer.concat(bodies), count }, torn };
}
