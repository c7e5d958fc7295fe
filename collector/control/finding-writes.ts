import { among, insertRows, replacing } from "../database/bulk.ts";
import { type Database, touch } from "../database/database.ts";
import type { FindingRow } from "../database/tables.ts";
import { derivedId } from "../ids.ts";
import { recount } from "./findings.ts";

/** A finding that is stored already moves to its new span, and keeps whether it was resolved. */
const MOVE = replacing("id", ["span_id", "span_name", "time_ms", "source", "stopped", "quoted"]);

/** Runs in the transaction that stores new findings, so that what it writes is neither lost nor doubled. */
export type FindingsHook = (tx: Database, findings: readonly FindingRow[]) => Promise<void>;

const idOnItsSpan = ({ id, span_id }: FindingRow): string => derivedId(24, id, span_id);

/**
 * Stores findings, and answers with those that are new. One tool call can be quoted by model spans and have a span of
 * its own, all under its call id. That is one finding, on the tool's span. The caller tells the live channel.
 */
export async function saveFindings(db: Database, found: readonly FindingRow[]): Promise<FindingRow[]> {
  if (found.length === 0) return [];
  const query = db.selectFrom("findings").select(["id", "span_id", "quoted"]);
  const ids = found.flatMap((row) => [row.id, idOnItsSpan(row)]);
  const stored = new Map((await query.where(among(db, "id", ids)).execute()).map((row) => [row.id, row]));
  const written = new Map<string, FindingRow>();
  for (const row of found) {
    const known = written.get(row.id) ?? stored.get(row.id);
    if (known && row.quoted) continue;
    // Some providers give every call the same id.
    const isAnother = known && !known.quoted && known.span_id !== row.span_id && row.sequence_number === null;
    const id = isAnother ? idOnItsSpan(row) : row.id;
    written.set(id, { ...row, id });
  }
  const added = [...written.values()].filter(({ id }) => !stored.has(id));
  await insertRows(db, "findings", [...written.values()], MOVE);
  await recount(db, added, () => ({ total: 1, unresolved: 1 }));
  return added;
}

/** Removes the findings of traces, by their numbers, and the deliveries that would tell of them. */
export async function removeFindings(tx: Database, traces: readonly number[]): Promise<void> {
  await touch(tx, "findings");
  const findings = tx.deleteFrom("findings").where(among(tx, "trace", traces));
  const removed = await findings.returning(["id", "rule", "severity", "resolved_ms"]).execute();
  const ids = removed.map(({ id }) => id);
  await tx
    .deleteFrom("deliveries")
    .where(among(tx, "finding", ids))
    .execute();
  await recount(tx, removed, ({ resolved_ms }) => ({ total: -1, unresolved: resolved_ms === null ? -1 : 0 }));
}
