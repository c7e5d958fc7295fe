/** Tells apps of the decisions that no call was waiting for, so that they can resume. A notice has no arguments. */
import type { DecisionNotice } from "../../guards/tools/approval/wire.ts";
import type { Database } from "../database/database.ts";
import { type Asker, tableIn } from "./rows.ts";

export const MAX_NOTICES = 100;
const LEASE_MS = 30_000;
const FIELDS = [
  "id",
  "status",
  "tool",
  "agent",
  "session_id",
  "user_id",
  "tenant",
  "call_id",
  "decided_by",
  "note",
] as const;

/** Gives each notice to one listener, and after a while to another if that one has not acknowledged it. */
export async function claimNotices(db: Database, { keyName = "" }: Asker): Promise<DecisionNotice[]> {
  const now = Date.now();
  const due = await tableIn(db)
    .selectFrom("approvals")
    .select("id")
    .where("notice_due_ms", "<=", now)
    .where("key_name", "=", keyName)
    .where("digest", "is not", null)
    .where("waiting_until_ms", "<=", now)
    .where("expires_ms", ">", now)
    .orderBy("notice_due_ms")
    .limit(MAX_NOTICES)
    .execute();
  if (due.length === 0) return [];
  return tableIn(db)
    .updateTable("approvals")
    .set({ notice_due_ms: now + LEASE_MS })
    .where(
      "id",
      "in",
      due.map(({ id }) => id),
    )
    .where("notice_due_ms", "<=", now)
    .returning(FIELDS)
    .execute();
}

export async function acknowledgeNotices(db: Database, ids: string[], { keyName = "" }: Asker): Promise<void> {
  if (ids.length === 0) return;
  const told = tableIn(db).updateTable("approvals").set({ notice_due_ms: null });
  await told.where("id", "in", ids).where("key_name", "=", keyName).execute();
}

/** Answers nothing if a call that was waiting took the decision. */
export async function lateDecision(db: Database, id: string): Promise<DecisionNotice | undefined> {
  const notice = await tableIn(db)
    .selectFrom("approvals")
    .select(FIELDS)
    .where("id", "=", id)
    .where("digest", "is not", null)
    .where((eb) => eb.or([eb("used_ms", "is", null), eb("waiting_until_ms", "<=", eb.ref("decided_ms"))]))
    .executeTakeFirst();
  return notice && { ...notice, status: notice.status === "denied" ? "denied" : "approved" };
}
