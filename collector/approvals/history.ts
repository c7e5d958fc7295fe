import { sql } from "kysely";
import type { ApprovalAsk, ApprovalStatus } from "../../guards/tools/approval/wire.ts";
import { comparePlace } from "../database/bulk.ts";
import { hasWords, searchText } from "../search-text.ts";
import { pageOf, placeOf } from "../store/paging.ts";
import { type ApprovalTable, published } from "./rows.ts";
import type { ApprovalPage } from "./types.ts";

export interface ApprovalFilter {
  /** `settled` is any but `pending`. */
  readonly status: ApprovalStatus | "settled" | "all";
  readonly q?: string;
  readonly from?: number;
  readonly before?: number;
}

/** A request that an older Belay stored has no text of its own to search. */
export const SEARCHED = sql<string>`coalesce(search_text, lower(id || ' ' || tool || ' ' || arguments || ' ' || reasons
  || ' ' || coalesce(agent, '') || ' ' || coalesce(session_id, '') || ' ' || coalesce(user_id, '')
  || ' ' || coalesce(tenant, '') || ' ' || coalesce(decided_by, '') || ' ' || coalesce(note, '')))`;

export function searchTextOf(id: string, ask: ApprovalAsk): string {
  // Python writes every letter beyond ASCII as an escape.
  const args = ask.arguments.replace(/(?:\\(?:u....|.))+/g, (escapes) => JSON.parse(`"${escapes}"`));
  return searchText(id, ask.tool, args, ...ask.reasons, ask.agent, ask.session_id, ask.user_id, ask.tenant);
}

/** The newest first. */
export async function findApprovals(
  db: ApprovalTable,
  { status, q, from, before }: ApprovalFilter,
  limit: number,
  cursor?: string,
): Promise<ApprovalPage> {
  const place = placeOf(cursor, String);
  let query = db.selectFrom("approvals").selectAll();
  if (status === "settled") query = query.where("status", "!=", "pending");
  else if (status !== "all") query = query.where("status", "=", status);
  if (status === "pending") query = query.where("expires_ms", ">", Date.now());
  if (q !== undefined) query = query.where(hasWords(SEARCHED, q));
  if (from !== undefined) query = query.where("created_ms", ">=", from);
  if (before !== undefined) query = query.where("created_ms", "<", before);
  if (place) query = query.where("created_ms", "<=", place[0]).where(comparePlace(["created_ms", "id"], "<", place));
  const newest = query.orderBy("created_ms", "desc").orderBy("id", "desc");
  const [rows, next] = pageOf(await newest.limit(limit + 1).execute(), limit, (row) => [row.created_ms, row.id]);
  return { approvals: rows.map(published), next };
}
