import { PbfReader } from "pbf";
import { MAX_PARTS, MAX_RECORD_PARTS, malformed, tooMany } from "./limits.ts";

export const VARINT = 0;
export const FIXED64 = 1;
export const BYTES = 2;
const FIXED32 = 5;

/** A field's number with its wire type. A field of another type than expected is thus skipped as unknown. */
export const tag = (field: number, type: number): number => field * 8 + type;

/** Reads one field, or leaves it unread to have it skipped. */
export type FieldReader<Target> = (tag: number, target: Target, reader: WireReader) => void;

/** A protobuf reader that checks every length. `pbf` alone reads a message that was cut short as if it were whole. */
export class WireReader extends PbfReader {
  private readonly bytes: Buffer;
  private limit: number;
  private messages = 0;
  private recordEnd = MAX_RECORD_PARTS;
  /** For the caller to count how deep values nest. */
  depth = 0;

  constructor(body: Uint8Array) {
    super(body);
    this.bytes = Buffer.from(body.buffer, body.byteOffset, body.length);
    this.limit = body.length;
  }

  /** Reads fields up to the end of the enclosing message. */
  fields<Target>(read: FieldReader<Target>, target: Target): Target {
    while (this.pos < this.limit) {
      const found = this.readVarint();
      const type = found & 7;
      if (found < 8 || (type > BYTES && type !== FIXED32)) throw malformed("it is not protobuf");
      if (type === FIXED64 && this.pos + 8 > this.limit) throw malformed("it is cut short");
      const start = this.pos;
      read(found, target, this);
      if (this.pos === start) this.skip(type);
    }
    if (this.pos !== this.limit) throw malformed("it is cut short");
    return target;
  }

  message<Target>(read: FieldReader<Target>, target: Target): Target {
    if (++this.messages > MAX_PARTS) throw tooMany("values", MAX_PARTS);
    if (this.messages > this.recordEnd) throw tooMany("values in one record", MAX_RECORD_PARTS);
    const outer = this.limit;
    this.limit = this.fieldEnd();
    this.fields(read, target);
    this.limit = outer;
    return target;
  }

  /** Passes over a message, and answers with its length. */
  skipField(): number {
    const end = this.fieldEnd();
    const length = end - this.pos;
    this.pos = end;
    return length;
  }

  field(): Buffer {
    const length = this.skipField();
    return this.bytes.subarray(this.pos - length, this.pos);
  }

  /** Reads a message that was passed over. */
  recordAt<Target>(start: number, read: FieldReader<Target>, target: Target): Target {
    this.pos = start;
    this.recordEnd = this.messages + MAX_RECORD_PARTS;
    return this.message(read, target);
  }

  text(encoding: "utf8" | "hex" | "base64" = "utf8"): string {
    const end = this.fieldEnd();
    const text = this.bytes.toString(encoding, this.pos, end);
    this.pos = end;
    return text;
  }

  /** Nanoseconds, as milliseconds. */
  time(): number {
    return this.readFixed64() / 1e6;
  }

  private fieldEnd(): number {
    const end = this.readVarint() + this.pos;
    if (!(end <= this.limit)) throw malformed("it is cut short");
    return end;
  }
}
