import type { Spent } from "../../../guards/policy.ts";
import type { Database } from "../../database/database.ts";
import { NANOS_PER_USD } from "../figures.ts";
import { TraceAggregate } from "../trace-aggregate.ts";
import type { SpentQuery } from "../trace-store.ts";

function tracesOf(db: Database, { traceId, per, session, user, tenant, since }: SpentQuery) {
  return db.selectFrom("traces").where((eb) => {
    const fits = (column: "user_id" | "tenant", id: string | undefined) =>
      id === undefined ? eb.and([]) : eb.or([eb(column, "is", null), eb(column, "=", id)]);
    const ofTenant = tenant === undefined ? eb("tenant", "is", null) : eb("tenant", "=", tenant);
    const ofOwner = { session: [], user: [eb.and([eb("user_id", "=", user ?? ""), ofTenant])], tenant: [ofTenant] };
    const ofSession = session
      ? [eb.and([eb("session", "=", session), fits("user_id", user), fits("tenant", tenant)])]
      : [];
    const owned = per === "all" ? eb.and([]) : eb.or([...ofOwner[per], ...ofSession]);
    return eb.or([eb("trace_id", "=", traceId), since ? eb.and([owned, eb("start_ms", ">=", since)]) : owned]);
  });
}

async function stepsOf(db: Database, query: SpentQuery): Promise<number> {
  const rows = await tracesOf(db, query).selectAll().where("output_tokens", ">", 0).execute();
  return rows.reduce((steps, row) => steps + new TraceAggregate(row).steps, 0);
}

export async function spentBy(db: Database, query: SpentQuery): Promise<Spent> {
  const columns = ["nano_usd", "input_tokens", "output_tokens", "unpriced"] as const;
  const sums = await tracesOf(db, query)
    .select((eb) => columns.map((column) => eb.fn.sum<number | null>(column).as(column)))
    .executeTakeFirstOrThrow();
  return {
    usd: (sums.nano_usd ?? 0) / NANOS_PER_USD,
    tokens: (sums.input_tokens ?? 0) + (sums.output_tokens ?? 0),
    steps: query.per === "session" && query.since === undefined ? await stepsOf(db, query) : 0,
    unpriced: (sums.unpriced ?? 0) > 0,
  };
}
