/** Statements over many rows. Their text does not vary with the values, so SQLite prepares each one once. */
import { CompiledQuery, type Expression, type Insertable, type RawBuilder, type SqlBool, sql } from "kysely";
import { type Database, isPostgres } from "./database.ts";
import type { Tables } from "./tables.ts";

const MAX_ROWS = 512;
const statements = new Map<string, string>();

function insertText(postgres: boolean, table: string, columns: string[], rows: number, ending: string): string {
  const key = `${postgres} ${table} ${rows} ${columns} ${ending}`;
  let text = statements.get(key);
  if (text === undefined) {
    let place = 0;
    const tuples = Array.from({ length: rows }, () => `(${columns.map(() => (postgres ? `$${++place}` : "?"))})`);
    text = `INSERT INTO ${table} (${columns}) VALUES ${tuples} ${ending}`;
    statements.set(key, text);
  }
  return text;
}

/**
 * Inserts rows that all have the same fields. Kysely's builder takes longer over a row than the database does.
 * `ending` is fixed SQL, such as a conflict clause.
 */
export async function insertRows<Table extends keyof Tables>(
  db: Database,
  table: Table,
  rows: readonly Insertable<Tables[Table]>[],
  ending = "",
): Promise<void> {
  const columns = Object.keys(rows[0] ?? {}) as (keyof Insertable<Tables[Table]> & string)[];
  for (let done = 0; done < rows.length; ) {
    const count = Math.min(MAX_ROWS, 2 ** Math.floor(Math.log2(rows.length - done)));
    const parameters: unknown[] = [];
    for (const row of rows.slice(done, done + count)) for (const column of columns) parameters.push(row[column]);
    await db.executeQuery(CompiledQuery.raw(insertText(isPostgres(db), table, columns, count, ending), parameters));
    done += count;
  }
}

/** A conflict clause that adds the new row's `columns` to the stored row's. */
export function addingUp(table: keyof Tables, key: string, columns: readonly string[]): string {
  return `ON CONFLICT (${key}) DO UPDATE SET ${columns.map((name) => `${name} = ${table}.${name} + excluded.${name}`)}`;
}

/** A conflict clause that replaces the stored row's `columns`. */
export function replacing(key: string, columns: readonly string[]): string {
  return `ON CONFLICT (${key}) DO UPDATE SET ${columns.map((name) => `${name} = excluded.${name}`)}`;
}

export function among(db: Database, column: string, values: Iterable<string | number>): Expression<SqlBool> {
  return isPostgres(db)
    ? sql`${sql.ref(column)} = any(${[...values]})`
    : sql`${sql.ref(column)} in (select value from json_each(${JSON.stringify([...values])}))`;
}

/** As `among`, for so many whole numbers that reading a list of them would take longer than the query. */
export function markedIn(db: Database, column: string, numbers: ReadonlySet<number>): Expression<SqlBool> {
  const least = [...numbers].reduce((a, b) => Math.min(a, b));
  const marks = Buffer.alloc([...numbers].reduce((a, b) => Math.max(a, b)) - least + 1);
  for (const number of numbers) marks[number - least] = 1;
  const place = sql`cast(${sql.ref(column)} - ${least - 1} as integer)`;
  const bytes = isPostgres(db) ? sql`${marks}::bytea` : marks;
  return sql`(${place} > 0 and substr(${bytes}, ${place}, 1) = ${Buffer.of(1)})`;
}

/** A table of span keys to join with. */
export function spanKeys(db: Database, keys: [number, string][]): RawBuilder<{ trace: number; span_id: string }> {
  if (!isPostgres(db)) {
    return sql`(select value ->> 0 as trace, value ->> 1 as span_id from json_each(${JSON.stringify(keys)}))`;
  }
  const [traces, spans] = [keys.map(([trace]) => trace), keys.map(([, span]) => span)];
  return sql`(select unnest(${traces}::bigint[]) as trace, unnest(${spans}::text[]) as span_id)`;
}

/** Compares a row's place in a list with the place that a cursor names. `columns` is fixed SQL. */
export function comparePlace(
  columns: readonly [string, string],
  operator: "<" | ">=",
  [value, id]: readonly [number, string | number],
): Expression<SqlBool> {
  return sql`(${sql.raw(`${columns}`)}) ${sql.raw(operator)} (${value}, ${id})`;
}

/** For a table that names spans by their own ids. */
export function spanKeysAmong(
  db: Database,
  keys: readonly { trace_id: string; span_id: string }[],
): Expression<SqlBool> {
  const distinct = new Map(keys.map(({ trace_id, span_id }) => [trace_id + span_id, [trace_id, span_id]]));
  const list = JSON.stringify([...distinct.values()]);
  const items = isPostgres(db) ? sql`json_array_elements(${list}::json)` : sql`json_each(${list})`;
  return sql`(trace_id, span_id) in (select value ->> 0, value ->> 1 from ${items})`;
}
