import { removeFindings } from "../../control/finding-writes.ts";
import { among } from "../../database/bulk.ts";
import type { Database } from "../../database/database.ts";
import { MINUTE_MS } from "../overview.ts";
import { TraceAggregate } from "../trace-aggregate.ts";
import { GRAINS, MINUTES_KEPT_MS } from "./rollups.ts";
import { removeEmptyBlocks } from "./text-index.ts";
import type { SqlWriter } from "./writer.ts";

/** Few enough that ingest never waits long for the lock. */
const TRACES_AT_ONCE = 500;
const CLOCK_SKEW_MS = 3_600_000;

async function removeLeftovers(db: Database, cutoffMs: number): Promise<void> {
  await db.deleteFrom("message_events").where("received_ms", "<", cutoffMs).execute();
  await db.deleteFrom("deliveries").where("due_ms", "<", cutoffMs).execute();
  await removeEmptyBlocks(db);
  const minutes = db.deleteFrom("rollups").where("grain", "=", GRAINS.minute);
  await minutes.where("bucket", "<", Math.floor((Date.now() - MINUTES_KEPT_MS) / MINUTE_MS)).execute();
  await db.deleteFrom("rollups").where("grain", "in", [GRAINS.hour, GRAINS.day]).where("spans", "=", 0).execute();
  // A trace's first span can be far older than the cutoff, if its last one is not.
  const oldest = db.selectFrom("traces").select("opened_ms").orderBy("id").limit(1);
  const { opened_ms = cutoffMs } = (await oldest.executeTakeFirst()) ?? {};
  await db
    .deleteFrom("resources")
    .where("seen_ms", "<", Math.min(opened_ms, cutoffMs) - CLOCK_SKEW_MS)
    .execute();
}

/**
 * Removes some traces that have had no new span since `cutoffMs`, with all that was counted of them. Answers whether
 * more may be due.
 */
export async function expire(db: Database, writer: SqlWriter, cutoffMs: number): Promise<boolean> {
  const due = (from: Database) => from.selectFrom("traces").where("received_ms", "<", cutoffMs);
  if (!(await due(db).select("id").limit(1).executeTakeFirst())) {
    // Under the lock, since it removes rows that a writer may be updating.
    await writer.exclusively((change) => removeLeftovers(change.db, cutoffMs));
    return false;
  }
  await writer.exclusively(async ({ db: tx, rollups }) => {
    const rows = await due(tx).selectAll().orderBy("received_ms").limit(TRACES_AT_ONCE).execute();
    for (const row of rows) rollups.count(new TraceAggregate(row), -1);
    const [ids, traceIds] = [rows.map(({ id }) => id), rows.map(({ trace_id }) => trace_id)];
    await removeFindings(tx, ids);
    await tx
      .deleteFrom("spans")
      .where(among(tx, "trace", ids))
      .execute();
    await tx
      .deleteFrom("mimori_events")
      .where(among(tx, "trace_id", traceIds))
      .execute();
    await tx
      .deleteFrom("traces")
      .where(among(tx, "id", ids))
      .execute();
  });
  return true;
}
