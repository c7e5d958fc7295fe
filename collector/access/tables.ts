import type { Generated, Kysely } from "kysely";
import type { Database } from "../database/database.ts";
import type { AuditEntry, Operator } from "./types.ts";

export interface OperatorRow extends Omit<Operator, "from_groups"> {
  /** The name in a form that is the same however it is cased or composed. No two unrevoked operators share it. */
  name_key: string;
  /** Of the token. Null where groups at the provider give the role. */
  digest: string | null;
  /** Set at the first sign-in, since a subject means something only at its own provider. */
  issuer: string | null;
}

export interface AuditRow extends Omit<AuditEntry, "id" | "details"> {
  id: Generated<number>;
  details: string;
  search_text: string;
}

type AccessTables = Kysely<{
  operators: OperatorRow;
  audit_log: AuditRow;
  /** `operator_id` is null for the operator token. */
  logins: { digest: string; expires_ms: number; operator_id: string | null };
}>;

export const tablesIn = (db: Database): AccessTables => db as unknown as AccessTables;
