/** Whose traces a write has. Its texts and findings are stored before its spans, and erasure must find them alone too. */
import { labelOf } from "../span-facts.ts";
import type { ClickHouse } from "./connection.ts";

export interface Owners {
  readonly user?: unknown;
  readonly tenant?: unknown;
  readonly session?: unknown;
}

export function ownerColumns({ user, tenant, session }: Owners): Record<"user_id" | "tenant" | "session", string> {
  return { user_id: labelOf(user) ?? "", tenant: labelOf(tenant) ?? "", session: labelOf(session) ?? "" };
}

export class NewSubjects {
  private readonly rows = new Map<string, object>();

  note(trace_id: string, owners: Owners): void {
    const columns = ownerColumns(owners);
    const names = Object.values(columns);
    if (names.some(Boolean)) this.rows.set(JSON.stringify([trace_id, names]), { trace_id, ...columns });
  }

  save(house: ClickHouse, day: number): Promise<void> {
    return house.insert(
      "trace_subjects",
      Array.from(this.rows.values(), (row) => ({ day, ...row })),
    );
  }
}
