import { randomBytes } from "node:crypto";
import { ConfigurationError } from "../../core/errors.ts";
import { reportFault } from "../../core/log.ts";
import { andThen, type MaybePromise } from "../../core/pipeline/verdict.ts";
import { type Backend, CorruptStoreError, type NewRow, type Row, type WriteOptions } from "./backend.ts";

const FORMAT = 1;
const SWEEP_EVERY_MS = 60_000;
const SWEEP_BATCH = 16;

export interface Stamped<Value> {
  readonly stamp: string;
  readonly value: Value;
}

/** Deals with a record whose time has come, so that it is no longer due. */
export type Expire<Value> = (key: string, record: Stamped<Value>) => MaybePromise<unknown>;

let writer: string | undefined;
let writes = 0;

function newStamp(): string {
  writer ??= randomBytes(12).toString("base64url");
  return `${writer}.${writes++}`;
}

function toRow(value: { readonly expiresAt?: number }, options?: WriteOptions): NewRow {
  return { stamp: newStamp(), value: JSON.stringify({ format: FORMAT, value }), dueAt: value.expiresAt, ...options };
}

function parse<Value>(key: string, { stamp, value: text }: Row): Stamped<Value> {
  let stored: { format?: number; value?: Value } | null;
  try {
    stored = JSON.parse(text);
  } catch {
    stored = null;
  }
  if (!stored?.format || !stored.value) throw new CorruptStoreError(`The stored record ${key} is damaged.`);
  if (stored.format > FORMAT) {
    throw new ConfigurationError(
      `A record was written by a newer Belay (format ${stored.format}). Upgrade belay-otel.`,
    );
  }
  return { stamp, value: stored.value };
}

/** The JSON records of one space. Keys hold no colon. Synchronous where the backend is. */
export class Records<Value extends { readonly expiresAt?: number }> {
  readonly backend: Backend;
  private readonly space: string;
  private readonly expire: Expire<Value>;
  private sweepAt = 0;

  /** By default a record is removed once it expires. Until it is swept, readers still see it. */
  constructor(backend: Backend, space: string, expire?: Expire<Value>) {
    this.backend = backend;
    this.space = space;
    this.expire = expire ?? ((key, { stamp }) => this.remove(key, stamp));
  }

  get(key: string): MaybePromise<Stamped<Value> | undefined> {
    return andThen(this.backend.get(this.space, key), (row) => row && parse<Value>(key, row));
  }

  /** Answers with the new stamp, or with nothing if the record is not the `expected` one. */
  swap(
    key: string,
    expected: string | undefined,
    value: Value,
    options?: WriteOptions,
  ): MaybePromise<string | undefined> {
    const next = toRow(value, options);
    return andThen(this.backend.swap(this.space, key, expected, next), (written) => {
      if (value.expiresAt !== undefined) this.sweepSoon();
      return written ? next.stamp : undefined;
    });
  }

  /** Writes those records whose keys are free. */
  async insertAll(records: readonly (readonly [key: string, value: Value])[]): Promise<void> {
    const { backend, space } = this;
    const rows = records.map(([key, value]) => [key, toRow(value)] as const);
    if (backend.insertAll) await backend.insertAll(space, rows);
    else await Promise.all(rows.map(([key, row]) => backend.swap(space, key, undefined, row)));
  }

  /** Writes the record, or removes it, whatever it was. */
  put(key: string, value: Value | undefined): MaybePromise<void> {
    return andThen(this.backend.get(this.space, key), (row) => {
      const written: MaybePromise<unknown> = value
        ? this.swap(key, row?.stamp, value)
        : !row || this.remove(key, row.stamp);
      return andThen(written, (done) => (done ? undefined : this.put(key, value)));
    });
  }

  remove(key: string, expected: string): MaybePromise<boolean> {
    return this.backend.remove(this.space, key, expected);
  }

  async *scan({ skipDamaged = false } = {}): AsyncIterable<Stamped<Value> & { readonly key: string }> {
    for await (const row of this.backend.scan(this.space)) {
      try {
        yield { key: row.key, ...parse<Value>(row.key, row) };
      } catch (error) {
        if (!(skipDamaged && error instanceof CorruptStoreError)) throw error;
      }
    }
  }

  /** Expires a batch of the records that are due, and answers how many there were. */
  async sweep(): Promise<number> {
    const keys = await this.backend.due(this.space, Date.now(), SWEEP_BATCH);
    for (const key of keys) {
      const record = await this.get(key);
      if (record && (record.value.expiresAt ?? Infinity) <= Date.now()) await this.expire(key, record);
      await this.backend.reschedule?.(this.space, key, (await this.get(key))?.value.expiresAt);
    }
    return keys.length;
  }

  /** Writers do the sweeping, in small batches, so that there is no timer and no long pause. */
  private sweepSoon(): void {
    if (Date.now() < this.sweepAt) return;
    this.sweepAt = Date.now() + SWEEP_EVERY_MS;
    setImmediate(async () => {
      try {
        if ((await this.sweep()) === SWEEP_BATCH) this.sweepAt = 0;
      } catch (error) {
        reportFault("drop expired records", error);
      }
    });
  }
}
