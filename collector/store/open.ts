import type { FindingsHook } from "../control/finding-writes.ts";
import type { Findings } from "../control/findings.ts";
import type { Database } from "../database/database.ts";
import { clickHouseTraceStore } from "./clickhouse/index.ts";
import { moveTraces } from "./clickhouse/move-traces.ts";
import { openSqlTraceStore } from "./sql/index.ts";
import type { TraceStore } from "./trace-store.ts";

/** The store at a ClickHouse URL, or else in the control store's own database. */
export async function openTraceStore(
  url: string | undefined,
  db: Database,
  findings: Findings,
  onFindings?: FindingsHook,
): Promise<TraceStore> {
  if (url === undefined) return openSqlTraceStore(db, onFindings);
  const store = await clickHouseTraceStore(url, db, findings, onFindings);
  try {
    await moveTraces(db, findings, await openSqlTraceStore(db), store);
    return store;
  } catch (error) {
    await store.close();
    throw error;
  }
}
