import type { Kysely } from "kysely";
import type { ApprovalStatus } from "../../guards/tools/approval/wire.ts";
import type { Database } from "../database/database.ts";
import type { Approval } from "./types.ts";

/** The ingest key that an agent showed. Keys of one name share their requests, so that a key can be replaced. */
export interface Asker {
  readonly keyId: string | undefined;
  readonly keyName: string | undefined;
}

export interface Row extends Omit<Approval, "arguments" | "arguments_text" | "reasons" | "caller"> {
  arguments: string;
  reasons: string;
  /** Null in a request that an older Belay stored. */
  search_text: string | null;
  key_id: string | null;
  /** Empty with no key, and null in a request that an older Belay stored. */
  key_name: string | null;
  digest: string | null;
  /** A waiting call keeps moving this forward, so it passes by itself if the agent or its collector dies. */
  waiting_until_ms: number | null;
  /** The call that took the decision, which may repeat that or give it back. */
  used_by: string | null;
  /** From when a listening app may be told of the decision. Null once one has been, or a call has taken it. */
  notice_due_ms: number | null;
}

export type ApprovalTable = Kysely<{ approvals: Row }>;

export const tableIn = (db: Database): ApprovalTable => db as unknown as ApprovalTable;

/** Expiry holds whether or not a collector was running at the time. With no digest, no use is ever reported. */
export function statusOf({
  status,
  expires_ms,
  digest,
}: Pick<Row, "status" | "expires_ms" | "digest">): ApprovalStatus {
  const lapses = status === "pending" || (status === "approved" && digest !== null);
  return lapses && expires_ms <= Date.now() ? "expired" : status;
}

export function published(row: Row): Approval {
  const { key_id, key_name, digest, used_by, notice_due_ms, search_text, waiting_until_ms: until, ...shown } = row;
  const status = statusOf(row);
  const caller = status !== "pending" || until === null ? null : until > Date.now() ? "waiting" : "gone";
  const args = { arguments: JSON.parse(row.arguments), arguments_text: row.arguments };
  return { ...shown, status, caller, ...args, reasons: JSON.parse(row.reasons) };
}
