import { MAX_RECORD_BYTES } from "./limits.ts";

/** Decoded, a record takes several times its size, so a large request is decoded and stored a slice at a time. */
const SLICE = { records: 1500, bytes: 2 * 1024 * 1024 };

/** A span or a log record that has been found in a body, and not yet decoded. */
export interface Encoded<Item> {
  /** With its resource. */
  readonly bytes: number;
  decode(): Item;
}

export class Batch<Item> {
  readonly count: number;
  /** How many records are left out for their size. */
  readonly oversized: number;
  private readonly records: readonly Encoded<Item>[];

  constructor(records: readonly Encoded<Item>[]) {
    this.records = records.filter(({ bytes }) => bytes <= MAX_RECORD_BYTES);
    this.count = records.length;
    this.oversized = this.count - this.records.length;
  }

  all(): Item[] {
    return this.records.map((record) => record.decode());
  }

  /** Gives each slice to `store`, and decodes the next while that one commits. Answers with the sum of the answers. */
  async storeWith(store: (slice: Item[]) => Promise<number>): Promise<number> {
    let [sum, first, bytes] = [0, 0, 0];
    let last: Promise<number> | undefined;
    for (const [place, record] of this.records.entries()) {
      bytes += record.bytes;
      const end = place + 1;
      if (bytes < SLICE.bytes && end - first < SLICE.records && end < this.records.length) continue;
      const storing = store(this.records.slice(first, end).map((each) => each.decode()));
      // Its failure is heard when it is awaited, unless an earlier one has ended the request.
      storing.catch(() => {});
      sum += (await (bytes > 2 * SLICE.bytes ? storing.then(() => last) : last)) ?? 0;
      [last, first, bytes] = [storing, end, 0];
    }
    return sum + ((await last) ?? 0);
  }
}

/** Spans that follow each other mostly have one resource, which is then decoded once. */
export function lastResource<Resource>(decode: (bytes: Buffer) => Resource): (bytes: Buffer) => Resource {
  let last: [Buffer, Resource] | undefined;
  return (bytes) => {
    if (!last || (last[0] !== bytes && !last[0].equals(bytes))) last = [bytes, decode(bytes)];
    return last[1];
  };
}
