import { type Expression, type SqlBool, sql } from "kysely";
import type { FindingPage, FindingSource, Severity, StoredFinding } from "../api-types.ts";
import { addingUp, among, insertRows } from "../database/bulk.ts";
import { type Database, touch } from "../database/database.ts";
import type { FindingRow, Tables } from "../database/tables.ts";
import { entryOf } from "../store/figures.ts";
import { comparePlace, pageOf, placeOf } from "../store/paging.ts";

const FEW_TRACES = 1000;
const ADD_TO_FINDING_COUNTS = addingUp("finding_counts", "rule, severity", ["total", "unresolved"]);

export interface FindingFilter {
  ids?: readonly string[];
  traces?: readonly number[];
  severity?: Severity;
  category?: string;
  rule?: string;
  source?: FindingSource;
  agent?: string;
  status?: "open" | "resolved";
  from?: number;
  to?: number;
}

export type FindingWithTrace = FindingRow & Pick<StoredFinding, "trace_id" | "agent" | "session">;

/** An agent with few findings would be looked for among everyone's, so its traces are named. */
async function ofFewTraces(db: Database, agent: string): Promise<Expression<SqlBool>> {
  const flagged = db.selectFrom("traces").select("id").where("agent", "=", agent).where("findings", ">", sql.lit(0));
  const ids = (await flagged.limit(FEW_TRACES).execute()).map(({ id }) => id);
  return ids.length < FEW_TRACES ? among(db, "trace", ids) : sql.lit(true);
}

async function findFindingRows(
  db: Database,
  filter: FindingFilter,
  limit: number,
  cursor?: string,
): Promise<FindingWithTrace[]> {
  // A cross join makes SQLite walk the findings in the order of their index.
  let query = db.selectFrom("findings").crossJoin("traces").whereRef("traces.id", "=", "findings.trace");
  for (const column of ["severity", "category", "rule", "source", "agent"] as const) {
    if (filter[column] !== undefined) query = query.where(sql.ref(column), "=", filter[column]);
  }
  if (filter.agent !== undefined) query = query.where(await ofFewTraces(db, filter.agent));
  if (filter.ids) query = query.where(among(db, "findings.id", filter.ids));
  if (filter.traces) query = query.where(among(db, "trace", filter.traces));
  if (filter.status) query = query.where("resolved_ms", filter.status === "open" ? "is" : "is not", null);
  if (filter.from !== undefined) query = query.where("time_ms", ">=", filter.from);
  if (filter.to !== undefined) query = query.where("time_ms", "<", filter.to);
  const after = placeOf(cursor, String);
  if (after) query = query.where(comparePlace(["time_ms", "findings.id"], "<", after));
  return query
    .selectAll("findings")
    .select(["trace_id", "agent", "session"])
    .orderBy("time_ms", "desc")
    .orderBy("findings.id", "desc")
    .limit(limit)
    .execute();
}

async function findFindings(db: Database, filter: FindingFilter, limit: number, cursor?: string): Promise<FindingPage> {
  const found = await findFindingRows(db, filter, limit + 1, cursor);
  const [rows, next] = pageOf(found, limit, ({ time_ms, id }) => [time_ms, id]);
  const findings = rows.map(({ trace: _, sequence_number: __, quoted: ___, ...row }) => ({
    ...row,
    stopped: row.stopped === 1,
  }));
  return { findings, next };
}

/** Keeps the counts by rule and severity in step with findings that were changed or removed. */
export async function recount<Row extends Pick<FindingRow, "rule" | "severity">>(
  db: Database,
  rows: readonly Row[],
  change: (row: Row) => { total: number; unresolved: number },
): Promise<void> {
  const counts = new Map<string, Tables["finding_counts"]>();
  for (const row of rows) {
    const { rule, severity } = row;
    const count = entryOf(counts, `${severity} ${rule}`, () => ({ rule, severity, total: 0, unresolved: 0 }));
    const { total, unresolved } = change(row);
    count.total += total;
    count.unresolved += unresolved;
  }
  await insertRows(db, "finding_counts", [...counts.values()], ADD_TO_FINDING_COUNTS);
}

function resolveFindings(db: Database, ids: readonly string[], resolved: boolean): Promise<number> {
  return db.transaction().execute(async (tx) => {
    await touch(tx, "findings");
    const changed = await tx
      .updateTable("findings")
      .set({ resolved_ms: resolved ? Date.now() : null })
      .where(among(tx, "id", ids))
      .where("resolved_ms", resolved ? "is" : "is not", null)
      .returning(["rule", "severity"])
      .execute();
    await recount(tx, changed, () => ({ total: 0, unresolved: resolved ? -1 : 1 }));
    return changed.length;
  });
}

/** Findings with their status. A trace store writes them, through `finding-writes.ts`. */
export class Findings {
  private readonly db: Database;

  constructor(db: Database) {
    this.db = db;
  }

  /** Newest first. */
  find(filter: FindingFilter, { limit, cursor }: { limit: number; cursor?: string }): Promise<FindingPage> {
    return findFindings(this.db, filter, limit, cursor);
  }

  /** As `find`, with the number of the MIMORI event that each was found in. */
  findRows(filter: FindingFilter, limit: number): Promise<FindingWithTrace[]> {
    return findFindingRows(this.db, filter, limit);
  }

  /** Resolves or reopens findings, and answers with how many changed. */
  resolve(ids: readonly string[], resolved: boolean): Promise<number> {
    return resolveFindings(this.db, ids, resolved);
  }

  counts(): Promise<Tables["finding_counts"][]> {
    return this.db.selectFrom("finding_counts").selectAll().execute();
  }
}
