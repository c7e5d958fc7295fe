import { setImmediate as nextTurn } from "node:timers/promises";
import type { FindingsHook } from "../../control/finding-writes.ts";
import type { Database } from "../../database/database.ts";
import { lockTraces } from "../../database/locks.ts";
import type { Splitter } from "../../texts/split.ts";
import type { Entry } from "../entry.ts";
import { TraceTransaction } from "./trace-transaction.ts";

/** Small enough that under load some requests are being decoded while others commit. */
const MAX_SPANS_PER_COMMIT = 1500;

interface Waiting {
  readonly entries: readonly Entry[];
  resolve(added: Entry[]): void;
  reject(error: unknown): void;
}

/** The one way that traces are written. Requests that arrive together share a commit. */
export class SqlWriter {
  private readonly db: Database;
  private readonly splitter: Splitter;
  private readonly onFindings: FindingsHook | undefined;
  private readonly waiting: Waiting[] = [];
  private draining = false;

  constructor(db: Database, splitter: Splitter, onFindings?: FindingsHook) {
    this.db = db;
    this.splitter = splitter;
    this.onFindings = onFindings;
  }

  /** Resolves once the spans are durable, with those that were not stored before. A stored span is never replaced. */
  append(entries: readonly Entry[]): Promise<Entry[]> {
    return new Promise((resolve, reject) => {
      this.waiting.push({ entries, resolve, reject });
      if (!this.draining) void this.drain();
    });
  }

  /** Runs `work` in a transaction while no collector writes these traces. */
  edit<Result>(traceIds: readonly string[], work: (change: TraceTransaction) => Promise<Result>): Promise<Result> {
    return this.db.transaction().execute(async (tx) => {
      await lockTraces(tx, traceIds);
      const change = new TraceTransaction(tx, this.splitter);
      const result = await work(change);
      const findings = await change.save();
      if (findings.length > 0) await this.onFindings?.(tx, findings);
      return result;
    });
  }

  private async drain(): Promise<void> {
    this.draining = true;
    while (this.waiting.length > 0) {
      await nextTurn();
      const group = this.nextGroup();
      try {
        const all = group.flatMap(({ entries }) => entries);
        const traceIds = all.map(({ span }) => span.traceId);
        const added = new Set(await this.edit(traceIds, (change) => change.add(all)));
        for (const { entries, resolve } of group) {
          resolve(entries.filter((entry) => added.has(entry)));
        }
      } catch (error) {
        for (const { reject } of group) reject(error);
      }
    }
    this.draining = false;
  }

  private nextGroup(): Waiting[] {
    let spans = 0;
    const last = this.waiting.findIndex(({ entries }) => {
      spans += entries.length;
      return spans >= MAX_SPANS_PER_COMMIT;
    });
    return this.waiting.splice(0, last === -1 ? Infinity : last + 1);
  }
}
