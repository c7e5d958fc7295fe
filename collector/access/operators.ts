import { randomUUID } from "node:crypto";
import { type Database, touch } from "../database/database.ts";
import { Refusal } from "../http.ts";
import type { Log } from "./audit-log.ts";
import type { Role } from "./roles.ts";
import { digestOf, isUseNew, newSecret } from "./secrets.ts";
import { type OperatorRow, tablesIn } from "./tables.ts";
import type { CreatedOperator, Identity, Operator } from "./types.ts";

/** Whoever holds the operator token. They have no row, so no admin can lock everyone out. */
export const FIRST_ADMIN: Identity = { id: "operator", name: "operator", role: "admin" };

export interface OperatorRequest {
  readonly name: string;
  readonly role: Role;
  readonly email?: string;
  readonly subject?: string;
}

function published({ name_key: _, issuer: __, digest, ...operator }: OperatorRow): Operator {
  return { ...operator, from_groups: digest === null };
}

/** Names that look the same have one key. An accent makes another name. */
function nameKey(name: string): string {
  return name
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[‘’]/g, "'")
    .replace(/[\0\p{Cf}]/gu, "");
}

/** Answers nothing if an operator who is not revoked has that name, address or subject. */
export async function insertOperator(
  tx: Database,
  { name, role, email, subject }: OperatorRequest,
  proof: Pick<OperatorRow, "digest" | "issuer">,
): Promise<OperatorRow | undefined> {
  const name_key = nameKey(name);
  if (name_key === FIRST_ADMIN.name) return undefined;
  await touch(tx, "operators");
  return tablesIn(tx)
    .insertInto("operators")
    .values({ id: randomUUID(), name, name_key, role, email, subject, ...proof, created_ms: Date.now() })
    .onConflict((conflict) => conflict.doNothing())
    .returningAll()
    .executeTakeFirst();
}

/** Named operators. Only the digests of their tokens are stored. */
export class Operators {
  private readonly db: Database;

  constructor(db: Database) {
    this.db = db;
  }

  create(request: OperatorRequest, log: Log): Promise<CreatedOperator> {
    const token = newSecret("belay_op_");
    return this.db.transaction().execute(async (tx) => {
      const row = await insertOperator(tx, request, { digest: digestOf(token), issuer: null });
      if (!row) {
        const shared = request.email || request.subject ? "name, email address or subject" : "name";
        throw new Refusal(409, "operator_exists", `Another operator has that ${shared}.`);
      }
      const { name, ...details } = request;
      await log(name, { id: row.id, ...details }, tx);
      return { ...published(row), token };
    });
  }

  async list(): Promise<Operator[]> {
    const rows = tablesIn(this.db).selectFrom("operators").selectAll().orderBy("created_ms", "desc");
    return (await rows.execute()).map(published);
  }

  /** A name means the operator who has it now, or else who had it last. */
  async revoke(idOrName: string, log: Log): Promise<Operator> {
    if (nameKey(idOrName) === FIRST_ADMIN.name) {
      throw new Refusal(409, "first_admin", "The operator token cannot be revoked. Change BELAY_ADMIN_TOKEN instead.");
    }
    const all = await this.list();
    const operator =
      all.find(({ id }) => id === idOrName) ?? all.find(({ name }) => nameKey(name) === nameKey(idOrName));
    if (!operator) throw new Refusal(404, "operator_not_found", "No operator has that name or id.");
    return this.db.transaction().execute(async (tx) => {
      await touch(tx, "operators");
      const revocation = tablesIn(tx).updateTable("operators").set({ revoked_ms: Date.now() });
      const active = revocation.where("id", "=", operator.id).where("revoked_ms", "is", null);
      const row = await active.returningAll().executeTakeFirst();
      if (row) await log(row.name, { id: row.id, role: row.role }, tx);
      return row ? published(row) : operator;
    });
  }

  withToken(token: string): Promise<Identity | undefined> {
    return this.active("digest", digestOf(token));
  }

  withId(id: string): Promise<Identity | undefined> {
    return this.active("id", id);
  }

  /** Never cached, so that a revocation holds on every collector at once. */
  private async active(column: "id" | "digest", value: string): Promise<Identity | undefined> {
    const tables = tablesIn(this.db);
    const query = tables.selectFrom("operators").select(["id", "name", "role", "last_used_ms"]);
    const row = await query.where(column, "=", value).where("revoked_ms", "is", null).executeTakeFirst();
    if (!row) return undefined;
    const { last_used_ms, ...identity } = row;
    if (isUseNew(last_used_ms)) {
      await tables.updateTable("operators").set({ last_used_ms: Date.now() }).where("id", "=", row.id).execute();
      await touch(this.db, "operators");
    }
    return identity;
  }
}
