import type { MaybePromise } from "../../core/pipeline/verdict.ts";

/** How long a server may take over one request. */
export const REQUEST_TIMEOUT_MS = 10_000;
export const PAGE_SIZE = 1000;

export interface Row {
  /** Differs at every write, so that a writer can name the version that it read. */
  readonly stamp: string;
  readonly value: string;
}

export interface WriteOptions {
  /**
   * A server that reaches this write after the writer has given up, as after a pause, must not make it. `swap` may
   * then answer false although the stamp matched, and the writer tries again.
   */
  readonly nowOrNever?: boolean;
  /**
   * The write need not wait for the disk. It outlives a crash of the process, but a power cut may undo it, and then
   * undoes every later write too.
   */
  readonly deferSync?: boolean;
}

export interface NewRow extends Row, WriteOptions {
  /** Epoch milliseconds from which `due` lists the row. A backend never removes a row by itself. */
  readonly dueAt: number | undefined;
}

/**
 * Rows by space and key, with compare-and-set. The ledger, sessions and saved state are written once, over this.
 * A backend connects on first use and again after a failure. One that cannot answer throws a StoreError: it
 * never reads as empty.
 */
export interface Backend {
  get(space: string, key: string): MaybePromise<Row | undefined>;
  /**
   * Writes `next` if the row's stamp is `expected`, or if there is no row and none is expected. True means durable.
   * After an error, `mayHaveWritten` tells whether the write could have been made.
   */
  swap(space: string, key: string, expected: string | undefined, next: NewRow): MaybePromise<boolean>;
  /** For a backend whose commits are slow one by one: writes those rows whose keys are free, in one. */
  insertAll?(space: string, rows: readonly (readonly [key: string, row: NewRow])[]): MaybePromise<unknown>;
  remove(space: string, key: string, expected: string): MaybePromise<boolean>;
  /** Every row that exists throughout the scan, once, in no order. */
  scan(space: string): AsyncIterable<Row & { readonly key: string }>;
  due(space: string, now: number, limit: number): MaybePromise<string[]>;
  /** For a backend whose `due` may name a row that is no longer due: gives it the row's real due time. */
  reschedule?(space: string, key: string, dueAt: number | undefined): Promise<void>;
  /** For a process that is exiting: blocks until the writes that wait for a lock are made. */
  flushSync?(): void;
  /** For a file: leaves no copy of what was removed or replaced. Other writers wait meanwhile. */
  purge?(): Promise<void>;
  /** Whether another program has data under this table name or key prefix. */
  hasForeignData(name: string): MaybePromise<boolean>;
  close(): MaybePromise<void>;
}

/** Stored data that cannot be used. The message holds none of it. */
export class CorruptStoreError extends Error {
  override readonly name = "CorruptStoreError";
}
