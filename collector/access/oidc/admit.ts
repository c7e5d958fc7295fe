import { type Database, touch } from "../../database/database.ts";
import { logFor } from "../audit-log.ts";
import { insertOperator } from "../operators.ts";
import { type OperatorRow, tablesIn } from "../tables.ts";
import type { Identity } from "../types.ts";
import type { Account } from "./provider.ts";

const NICKNAME_CHARS = 60;

/** Adds someone whom only their groups admit. A name that nobody verified is shown with the subject. */
async function join(tx: Database, { issuer, subject, email, nickname, role }: Account): Promise<Identity | undefined> {
  if (!role) return undefined;
  const shown = (email ?? nickname ?? "").replace(/[\p{Cc}\p{Cf}]/gu, "").slice(0, NICKNAME_CHARS);
  const proof = { digest: null, issuer };
  const row =
    (email && (await insertOperator(tx, { name: email, role, email, subject }, proof))) ||
    (await insertOperator(tx, { name: `${shown} (${subject})`.trim(), role, email, subject }, proof));
  if (row) await logFor(tx, row, "operator.join")(row.name, { id: row.id, role, issuer, subject });
  return row;
}

async function followGroups(tx: Database, row: OperatorRow, { role }: Account): Promise<Identity | undefined> {
  if (!role) {
    await tablesIn(tx).deleteFrom("logins").where("operator_id", "=", row.id).execute();
    return undefined;
  }
  if (role !== row.role) {
    await tablesIn(tx).updateTable("operators").set({ role }).where("id", "=", row.id).execute();
    await logFor(tx, row, "operator.change_role")(row.name, { id: row.id, from: row.role, to: role });
  }
  return { ...row, role };
}

/**
 * The operator that an account stands for, if any. An account alone gives no role: an admin must have named its address
 * or subject, or one of its groups. Groups never undo a revocation.
 */
export function admit(db: Database, account: Account): Promise<Identity | undefined> {
  const { issuer, subject, email } = account;
  return db.transaction().execute(async (tx) => {
    await touch(tx, "operators");
    const rows = await tablesIn(tx)
      .selectFrom("operators")
      .selectAll()
      .where((eb) => eb.or([eb("subject", "=", subject), ...(email ? [eb("email", "=", email)] : [])]))
      .execute();
    const isSameAccount = (row: OperatorRow): boolean => row.subject === subject && (row.issuer ?? issuer) === issuer;
    const active = rows.filter(({ revoked_ms }) => revoked_ms === null);
    // An address can pass to another person, so it counts only until the first sign-in.
    const row = active.find(isSameAccount) ?? active.find((each) => each.subject === null);
    if (!row) return rows.length === 0 ? join(tx, account) : undefined;
    if (row.digest === null) return followGroups(tx, row, account);
    await tablesIn(tx).updateTable("operators").set({ issuer, subject }).where("id", "=", row.id).execute();
    return row;
  });
}
