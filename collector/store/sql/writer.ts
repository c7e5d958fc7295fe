import type { FindingsHook } from "../../control/finding-writes.ts";
import type { Database } from "../../database/database.ts";
import { lockTraces } from "../../database/locks.ts";
import type { Splitter } from "../../texts/split.ts";
import type { Entry } from "../entry.ts";
import { groupCommit } from "../group-commit.ts";
import type { TraceWriter } from "../trace-store.ts";
import { TraceTransaction } from "./trace-transaction.ts";

/** Small enough that under load some requests are being decoded while others commit. */
const MAX_SPANS_PER_COMMIT = 1500;

export function sqlWriter(
  db: Database,
  splitter: Splitter,
  onFindings?: FindingsHook,
): Pick<TraceWriter, "append" | "edit"> {
  const edit: TraceWriter["edit"] = (traceIds, work) =>
    db.transaction().execute(async (tx) => {
      await lockTraces(tx, traceIds);
      const change = new TraceTransaction(tx, splitter);
      const result = await work(change);
      const findings = await change.save();
      if (findings.length > 0) await onFindings?.(tx, findings);
      return result;
    });
  const commit = (entries: readonly Entry[]): Promise<Entry[]> => {
    const traceIds = entries.map(({ span }) => span.traceId);
    return edit(traceIds, (editor) => editor.add(entries));
  };
  return { edit, append: groupCommit(commit, MAX_SPANS_PER_COMMIT) };
}
