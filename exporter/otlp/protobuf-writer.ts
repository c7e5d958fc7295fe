const VARINT = 0;
const FIXED64 = 1;
const DELIMITED = 2;
/** A length is written before it is known, as a varint padded to this many bytes. That holds 256 MiB. */
const LENGTH_BYTES = 4;
/** Up to here a loop beats the cost of calling into the runtime. */
const SHORT_TEXT = 40;

function hexDigit(code: number): number {
  return (code & 0xf) + (code >> 6) * 9;
}

/**
 * Writes protobuf in one pass. The SDK's serializer measures a batch and then copies its text a character at a time,
 * which on a long conversation costs more than all the rest of Belay.
 */
export class ProtobufWriter {
  length = 0;
  private buffer: Buffer;

  constructor(buffer: Buffer = Buffer.allocUnsafeSlow(16_384)) {
    this.buffer = buffer;
  }

  /** What was written. It shares memory with the writer. */
  bytes(): Buffer {
    return this.buffer.subarray(0, this.length);
  }

  /** Opens a nested message, and answers with the mark to `close` it by. */
  open(field: number): number {
    this.tag(field, DELIMITED, LENGTH_BYTES);
    this.length += LENGTH_BYTES;
    return this.length;
  }

  close(mark: number): void {
    const size = this.length - mark;
    const { buffer } = this;
    buffer[mark - 4] = size | 0x80;
    buffer[mark - 3] = (size >> 7) | 0x80;
    buffer[mark - 2] = (size >> 14) | 0x80;
    buffer[mark - 1] = size >> 21;
  }

  string(field: number, text: string): void {
    if (text.length <= SHORT_TEXT && this.ascii(field, text)) return;
    const mark = this.open(field);
    this.reserve(text.length * 3);
    this.length += this.buffer.write(text, this.length);
    this.close(mark);
  }

  hex(field: number, digits: string): void {
    this.tag(field, DELIMITED, digits.length);
    this.buffer[this.length++] = digits.length >> 1;
    for (let i = 0; i + 1 < digits.length; i += 2) {
      this.buffer[this.length++] = (hexDigit(digits.charCodeAt(i)) << 4) | hexDigit(digits.charCodeAt(i + 1));
    }
  }

  /** A safe integer of either sign. */
  integer(field: number, value: number): void {
    this.tag(field, VARINT, 10);
    if (value >= 0) this.varint(value);
    else {
      let rest = BigInt.asUintN(64, BigInt(value));
      for (; rest > 0x7fn; rest >>= 7n) this.buffer[this.length++] = Number(rest & 0x7fn) | 0x80;
      this.buffer[this.length++] = Number(rest);
    }
  }

  double(field: number, value: number): void {
    this.tag(field, FIXED64, 8);
    this.length = this.buffer.writeDoubleLE(value, this.length);
  }

  /** Nanoseconds since the epoch as a fixed64, worked out in halves because they exceed 2^53. */
  time(field: number, [seconds, nanos]: readonly [number, number]): void {
    this.tag(field, FIXED64, 8);
    const upper = Math.floor(seconds / 0x10000) * 1e9;
    const lower = (seconds % 0x10000) * 1e9 + nanos + (upper % 0x10000) * 0x10000;
    this.length = this.buffer.writeUInt32LE(lower % 0x100000000, this.length);
    this.length = this.buffer.writeUInt32LE(Math.floor(upper / 0x10000) + Math.floor(lower / 0x100000000), this.length);
  }

  fixed(field: number, value: number): void {
    this.tag(field, FIXED64, 8);
    this.length = this.buffer.writeBigUInt64LE(BigInt(value), this.length);
  }

  raw(bytes: Uint8Array): void {
    this.reserve(bytes.length);
    this.buffer.set(bytes, this.length);
    this.length += bytes.length;
  }

  private ascii(field: number, text: string): boolean {
    const start = this.length;
    this.tag(field, DELIMITED, text.length + 1);
    const { buffer } = this;
    let position = this.length;
    let bits = 0;
    buffer[position++] = text.length;
    for (let i = 0; i < text.length; i++) {
      const code = text.charCodeAt(i);
      bits |= code;
      buffer[position++] = code;
    }
    this.length = bits < 0x80 ? position : start;
    return bits < 0x80;
  }

  private tag(field: number, wireType: number, following: number): void {
    this.reserve(following + 2);
    this.varint((field << 3) | wireType);
  }

  private varint(value: number): void {
    let rest = value;
    for (; rest > 0x7f; rest = Math.floor(rest / 0x80)) this.buffer[this.length++] = (rest % 0x80) | 0x80;
    this.buffer[this.length++] = rest;
  }

  private reserve(bytes: number): void {
    if (this.length + bytes <= this.buffer.length) return;
    const larger = Buffer.allocUnsafeSlow(Math.max(this.buffer.length * 2, this.length + bytes));
    this.buffer.copy(larger, 0, 0, this.length);
    this.buffer = larger;
  }
}
