/** Who decided, erased or changed what. Entries are only ever added. */
import { sql } from "kysely";
import { type Database, touch } from "../database/database.ts";
import { hasWords, searchText } from "../search-text.ts";
import { tablesIn } from "./tables.ts";
import type { AuditPage, Identity } from "./types.ts";

/**
 * Writes one entry for the request's operator. Give `tx`, a transaction on the control store, so that a change and its
 * entry are stored together or not at all. `details` must hold no secret, and none of an agent's content.
 */
export type Log = (target: string, details?: Record<string, unknown>, tx?: Database) => Promise<void>;

export interface AuditFilter {
  readonly q?: string;
  /** What comes before the dot of an action, such as `key`. */
  readonly kind?: string;
  readonly from?: number;
  readonly to?: number;
}

export function logFor(db: Database, { id, name, role }: Identity, action: string): Log {
  return async (target, details = {}, tx = db) => {
    const entry = { time_ms: Date.now(), operator_id: id, operator: name, role, action, target };
    const search_text = searchText(name, action, target, ...Object.values(details).map((value) => String(value ?? "")));
    await tablesIn(tx)
      .insertInto("audit_log")
      .values({ ...entry, details: JSON.stringify(details), search_text })
      .execute();
    await touch(tx, "audit");
  };
}

/** The newest first, from below the id `before`. */
export async function readLog(db: Database, filter: AuditFilter, limit: number, before?: number): Promise<AuditPage> {
  const { q, kind, from, to } = filter;
  let query = tablesIn(db).selectFrom("audit_log").selectAll();
  if (before !== undefined) query = query.where("id", "<", before);
  if (q !== undefined) query = query.where(hasWords(sql.ref("search_text"), q));
  if (kind !== undefined) query = query.where("action", "like", `${kind}.%`);
  if (from !== undefined) query = query.where("time_ms", ">=", from);
  if (to !== undefined) query = query.where("time_ms", "<", to);
  const rows = await query
    .orderBy("id", "desc")
    .limit(limit + 1)
    .execute();
  const entries = rows
    .slice(0, limit)
    .map(({ search_text: _, ...row }) => ({ ...row, details: JSON.parse(row.details) }));
  return { entries, next: rows.length > limit ? String(entries.at(-1)?.id) : null };
}
