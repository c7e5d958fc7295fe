import { MessageChannel } from "node:worker_threads";
import { createGunzip, createInflate, gunzipSync, inflateSync } from "node:zlib";
import type { Context } from "hono";
import { Refusal, tooLarge } from "../http.ts";
import { MAX_BODY_BYTES, malformed } from "./limits.ts";

const MIB = 1024 * 1024;
/** A body up to this size is read as it comes, while all such bodies come to no more than the second. */
const MAX_SMALL_BYTES = 4 * MIB;
const MAX_HELD_BYTES = 16 * MIB;
/** Any other is read only once all of it has room, and its sender waits until then. */
const MAX_RESERVED_BYTES = MAX_BODY_BYTES;
const MAX_WAITING = 1000;
const MAX_WAIT_MS = 30_000;
/** A decoded body takes several times its size, so the next waits while this much is being stored. */
const MAX_WORKING_BYTES = 4 * MIB;
const INFLATERS = new Map([
  ["gzip", { whole: gunzipSync, stream: createGunzip }],
  ["deflate", { whole: inflateSync, stream: createInflate }],
]);

const overloaded = (): Refusal => new Refusal(503, "overloaded", "The collector is overloaded. Send it again.", 1);

function encodingOf(c: Context) {
  const name = c.req.header("content-encoding")?.trim().toLowerCase() || "identity";
  if (name === "identity") return undefined;
  const inflater = INFLATERS.get(name);
  if (!inflater) throw new Refusal(415, "unsupported_encoding", "Compress with gzip or deflate, or not at all.");
  return { ...inflater, invalid: () => malformed(`it is not valid ${name}`) };
}

/** Undoes the request's `Content-Encoding`, up to `maxBytes`. */
export function inflaterOf(c: Context, maxBytes: number): (body: Buffer) => Buffer {
  const encoding = encodingOf(c);
  return (body) => {
    try {
      return encoding ? encoding.whole(body, { maxOutputLength: maxBytes }) : body;
    } catch (error) {
      throw error instanceof RangeError ? tooLarge(maxBytes) : encoding?.invalid();
    }
  };
}

type Resizable = ArrayBuffer & { maxByteLength: number; resize(length: number): void };

/** Grows in place, and gives its memory back at once. A `Buffer` would be copied, and then wait to be collected as garbage. */
class LargeBody {
  length = 0;
  private readonly memory: Resizable;
  private readonly bin = new MessageChannel().port1;

  constructor(maxByteLength: number) {
    this.memory = Reflect.construct(ArrayBuffer, [0, { maxByteLength }]);
    this.bin.close();
  }

  get bytes(): Buffer {
    return Buffer.from(this.memory, 0, this.length);
  }

  /** The piece cannot be used afterwards. */
  append(piece: Buffer): void {
    const start = this.length;
    this.length += piece.length;
    const { byteLength, maxByteLength } = this.memory;
    if (this.length > byteLength) this.memory.resize(Math.min(this.length + MIB, maxByteLength));
    piece.copy(this.bytes, start);
    // Reading makes little other garbage, so tens of megabytes of pieces would pile up. A closed port frees them.
    if (piece.length === piece.buffer.byteLength) this.bin.postMessage(null, [piece.buffer as ArrayBuffer]);
  }

  free(): void {
    this.memory.resize(0);
  }
}

/** What one request has taken. */
interface Claim {
  held: number;
  reserved: number;
  working: number;
  readonly bodies: LargeBody[];
}

/** Bounds the memory that ingest requests take, however many arrive at once. */
export class BodyQueue {
  private readonly taken = { held: 0, reserved: 0, working: 0 };
  private readonly waiting: (() => void)[] = [];

  /** Whether senders are queueing, so that work which can wait should. */
  get isBusy(): boolean {
    return this.taken.held + this.taken.reserved >= MAX_WORKING_BYTES / 2;
  }

  /** Reads a request's body and gives it, decompressed, to `work` when there is room. It is gone once `work` ends. */
  async take<Result>(c: Context, maxBytes: number, work: (body: Buffer) => Promise<Result>): Promise<Result> {
    const encoding = encodingOf(c);
    const claim: Claim = { held: 0, reserved: 0, working: 0, bodies: [] };
    try {
      const sent = await this.read(c, maxBytes, claim);
      await this.takeTurn(claim, encoding ? MAX_WORKING_BYTES : sent.length);
      const body = encoding ? await this.inflate(c, sent, maxBytes, claim) : sent;
      this.set(claim, "working", body.length);
      return await work(body);
    } finally {
      for (const body of claim.bodies) body.free();
      for (const kind of ["held", "reserved", "working"] as const) this.set(claim, kind, 0);
    }
  }

  private async read(c: Context, maxBytes: number, claim: Claim): Promise<Buffer> {
    const declared = Number(c.req.header("content-length") ?? Number.NaN);
    if (declared > maxBytes) throw tooLarge(maxBytes);
    const isPlain = !encodingOf(c);
    const pieces: Buffer[] = [];
    let [length, large]: [number, LargeBody | undefined] = [0, undefined];
    // Left open on a refusal, so that the answer can still be sent.
    for await (const piece of c.env.incoming.iterator({ destroyOnReturn: false })) {
      length += piece.length;
      if (length > maxBytes) throw tooLarge(maxBytes);
      if (!large && ((declared || length) > MAX_SMALL_BYTES || this.taken.held > MAX_HELD_BYTES)) {
        const room = (isPlain && declared) || maxBytes;
        await this.reserve(claim, room);
        large = new LargeBody(room);
        claim.bodies.push(large);
        for (const earlier of pieces.splice(0)) large.append(earlier);
        this.set(claim, "held", 0);
      }
      if (large) large.append(piece);
      else {
        pieces.push(piece);
        this.set(claim, "held", length);
      }
    }
    if (large && isPlain) this.set(claim, "reserved", length);
    return large?.bytes ?? Buffer.concat(pieces, length);
  }

  private async inflate(c: Context, sent: Buffer, maxBytes: number, claim: Claim): Promise<Buffer> {
    try {
      return inflaterOf(c, MAX_SMALL_BYTES)(sent);
    } catch (error) {
      if ((error as Refusal).status !== 413) throw error;
    }
    if (claim.reserved === 0) {
      // Those that have room may be waiting for this one's turn to end.
      this.set(claim, "working", 0);
      await this.reserve(claim, maxBytes);
      await this.takeTurn(claim, MAX_WORKING_BYTES);
    }
    const encoding = encodingOf(c) as NonNullable<ReturnType<typeof encodingOf>>;
    const large = new LargeBody(maxBytes);
    claim.bodies.push(large);
    try {
      for await (const piece of encoding.stream({ chunkSize: 256 * 1024 }).end(sent)) {
        if (large.length + piece.length > maxBytes) throw tooLarge(maxBytes);
        large.append(piece);
      }
    } catch (error) {
      throw error instanceof Refusal ? error : encoding.invalid();
    }
    return large.bytes;
  }

  private reserve(claim: Claim, bytes: number): Promise<void> {
    return this.claimWhen(() => this.taken.reserved + bytes <= MAX_RESERVED_BYTES, claim, "reserved", bytes);
  }

  private takeTurn(claim: Claim, bytes: number): Promise<void> {
    return this.claimWhen(() => this.taken.working < MAX_WORKING_BYTES, claim, "working", bytes);
  }

  private set(claim: Claim, kind: keyof typeof this.taken, bytes: number): void {
    const isRelease = bytes < claim[kind];
    this.taken[kind] += bytes - claim[kind];
    claim[kind] = bytes;
    if (isRelease) for (const wake of this.waiting.splice(0)) wake();
  }

  private async claimWhen(hasRoom: () => boolean, claim: Claim, kind: keyof typeof this.taken, bytes: number) {
    for (const deadline = performance.now() + MAX_WAIT_MS; !hasRoom(); ) {
      if (this.waiting.length >= MAX_WAITING || performance.now() > deadline) throw overloaded();
      await new Promise<void>((resolve) => this.waiting.push(resolve));
    }
    this.set(claim, kind, bytes);
  }
}
