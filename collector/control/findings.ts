import { type Expression, type SqlBool, sql } from "kysely";
import type { FindingPage, FindingSort, FindingSource, Severity, StoredFinding } from "../api-types.ts";
import { addingUp, among, comparePlace, insertRows } from "../database/bulk.ts";
import { type Database, isPostgres, touch } from "../database/database.ts";
import type { FindingRow, Tables } from "../database/tables.ts";
import { SEVERITIES } from "../store/entry.ts";
import { entryOf } from "../store/figures.ts";
import { badCursor, type Place, pageOf, placeOf } from "../store/paging.ts";
import type { PageQuery } from "../store/trace-store.ts";

const FEW_TRACES = 1000;
const ADD_TO_FINDING_COUNTS = addingUp("finding_counts", "rule, severity", ["total", "unresolved"]);

export interface FindingFilter {
  ids?: readonly string[];
  traces?: readonly number[];
  trace_id?: string;
  severity?: Severity;
  min_severity?: Severity;
  category?: string;
  rule?: string;
  source?: FindingSource;
  /** MIMORI's word for whether a model's review found it. */
  layer?: "rule" | "llm_judge";
  agent?: string;
  status?: "open" | "resolved";
  from?: number;
  to?: number;
}

export type FindingWithTrace = FindingRow & Pick<StoredFinding, "trace_id" | "agent" | "session">;

/** The table in which a finding's trace has its labels. */
export type TraceTable = "traces" | "flagged_traces";

interface Source {
  readonly db: Database;
  readonly traces: TraceTable;
}

/** Both tables have the columns that are read here. */
const asTraces = (table: TraceTable) => `${table} as traces` as "traces as traces";

/** An agent with few findings would be looked for among everyone's, so its traces are named. */
async function ofFewTraces({ db, traces }: Source, agent: string): Promise<Expression<SqlBool>> {
  const flagged = db
    .selectFrom(asTraces(traces))
    .select("id")
    .where("agent", "=", agent)
    .where("findings", ">", sql.lit(0));
  const ids = (await flagged.limit(FEW_TRACES).execute()).map(({ id }) => id);
  return ids.length < FEW_TRACES ? among(db, "trace", ids) : sql.lit(true);
}

async function findFindingRows(
  source: Source,
  filter: FindingFilter,
  limit: number,
  after?: Place<string>,
): Promise<FindingWithTrace[]> {
  const { db, traces } = source;
  // A cross join makes SQLite walk the findings in the order of their index.
  let query = db.selectFrom("findings").crossJoin(asTraces(traces)).whereRef("traces.id", "=", "findings.trace");
  for (const column of ["severity", "category", "rule", "source", "agent"] as const) {
    if (filter[column] !== undefined) query = query.where(sql.ref(column), "=", filter[column]);
  }
  if (filter.agent !== undefined) query = query.where(await ofFewTraces(source, filter.agent));
  if (filter.min_severity)
    query = query.where("severity", "in", SEVERITIES.slice(SEVERITIES.indexOf(filter.min_severity)));
  if (filter.layer) query = query.where("source", filter.layer === "rule" ? "!=" : "=", "judge");
  if (filter.ids) query = query.where(among(db, "findings.id", filter.ids));
  if (filter.traces) query = query.where(among(db, "trace", filter.traces));
  if (filter.trace_id) {
    query = query.where("trace", "=", db.selectFrom("traces").select("id").where("trace_id", "=", filter.trace_id));
  }
  if (filter.status) query = query.where("resolved_ms", filter.status === "open" ? "is" : "is not", null);
  if (filter.from !== undefined) query = query.where("time_ms", ">=", filter.from);
  if (filter.to !== undefined) query = query.where("time_ms", "<", filter.to);
  if (after) query = query.where(comparePlace(["time_ms", "findings.id"], "<", after));
  return query
    .selectAll("findings")
    .select(["trace_id", "agent", "session"])
    .orderBy("time_ms", "desc")
    .orderBy("findings.id", "desc")
    .limit(limit)
    .execute();
}

/** The gravest first. Each severity is read by time from its index, and a cursor names the one that it is in. */
async function bySeverity(source: Source, filter: FindingFilter, limit: number, cursor?: string) {
  const first = cursor === undefined ? SEVERITIES.length - 1 : SEVERITIES.findIndex((name) => cursor.startsWith(name));
  if (first < 0) throw badCursor();
  let after = placeOf(cursor, String, SEVERITIES[first]);
  const found: FindingWithTrace[] = [];
  for (const severity of SEVERITIES.slice(0, first + 1).reverse()) {
    if ((filter.severity ?? severity) === severity && found.length < limit) {
      found.push(...(await findFindingRows(source, { ...filter, severity }, limit - found.length, after)));
    }
    after = undefined;
  }
  return found;
}

async function findFindings(source: Source, filter: FindingFilter, page: PageQuery<FindingSort>): Promise<FindingPage> {
  const { limit, cursor, sort = "time" } = page;
  const found = await (sort === "time"
    ? findFindingRows(source, filter, limit + 1, placeOf(cursor, String))
    : bySeverity(source, filter, limit + 1, cursor));
  const order = sort === "time" ? sort : found[limit - 1]?.severity;
  const [rows, next] = pageOf(found, limit, ({ time_ms, id }) => [time_ms, id], order);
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
  if (!isPostgres(db)) return insertRows(db, "finding_counts", [...counts.values()], ADD_TO_FINDING_COUNTS);
  if (counts.size === 0) return;
  // A count may be spread over several rows, so that no writer waits for another. Each gathers those that are free.
  await sql`
    with free as (
      delete from finding_counts where id in (select id from finding_counts for update skip locked)
      returning rule, severity, total, unresolved)
    insert into finding_counts (rule, severity, total, unresolved)
    select rule, severity, sum(total), sum(unresolved) from (
      select * from free union all
      select * from json_to_recordset(${JSON.stringify([...counts.values()])})
        as added (rule text, severity text, total float8, unresolved float8)) as counts
    group by rule, severity`.execute(db);
}

type OnResolved = (tx: Database, changed: string[]) => Promise<unknown>;

function resolveFindings(
  db: Database,
  ids: readonly string[],
  resolved: boolean,
  onChange: OnResolved,
): Promise<number> {
  return db.transaction().execute(async (tx) => {
    await touch(tx, "findings");
    const changed = await tx
      .updateTable("findings")
      .set({ resolved_ms: resolved ? Date.now() : null })
      .where(among(tx, "id", ids))
      .where("resolved_ms", resolved ? "is" : "is not", null)
      .returning(["id", "rule", "severity"])
      .execute();
    await recount(tx, changed, () => ({ total: 0, unresolved: resolved ? -1 : 1 }));
    if (changed.length > 0)
      await onChange(
        tx,
        changed.map(({ id }) => id),
      );
    return changed.length;
  });
}

/** Findings with their status. A trace store writes them, through `finding-writes.ts`. */
export class Findings {
  private readonly db: Database;
  private readonly source: Source;

  constructor(db: Database, traces: TraceTable = "traces") {
    this.source = { db, traces };
    this.db = db;
  }

  find(filter: FindingFilter, page: PageQuery<FindingSort>): Promise<FindingPage> {
    return findFindings(this.source, filter, page);
  }

  /** Newest first, with the number of the MIMORI event that each was found in. */
  findRows(filter: FindingFilter, limit: number): Promise<FindingWithTrace[]> {
    return findFindingRows(this.source, filter, limit);
  }

  /** Resolves or reopens findings, and answers with how many changed. */
  resolve(ids: readonly string[], resolved: boolean, onChange: OnResolved): Promise<number> {
    return resolveFindings(this.db, ids, resolved, onChange);
  }

  counts(): Promise<Tables["finding_counts"][]> {
    const sums = [sql<number>`sum(total)`.as("total"), sql<number>`sum(unresolved)`.as("unresolved")] as const;
    return this.db
      .selectFrom("finding_counts")
      .select(["rule", "severity", ...sums])
      .groupBy(["rule", "severity"])
      .execute();
  }
}
