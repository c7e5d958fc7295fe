import { sql } from "kysely";
import { type Database, isPostgres } from "../../database/database.ts";

async function fromSequence(tx: Database, sequence: string, count: number): Promise<number[]> {
  const ids = sql`json_agg(nextval(${sql.lit(sequence)})) as ids from generate_series(1, ${count}::integer)`;
  return (await sql<{ ids: number[] }>`select ${ids}`.execute(tx)).rows[0]?.ids ?? [];
}

const after = (last: number, count: number): number[] => Array.from({ length: count }, (_, n) => last + 1 + n);

/** For spans, texts and blocks. None is ever given again, so a reader may keep a text by its id. */
export async function newRowIds(tx: Database, count: number): Promise<number[]> {
  if (count === 0) return [];
  if (isPostgres(tx)) return fromSequence(tx, "row_ids", count);
  const { rows } = await sql<{ last: number }>`update row_ids set last = last + ${count} returning last`.execute(tx);
  return after((rows[0]?.last as number) - count, count);
}

/** `taken` is the highest that this transaction has had. */
export async function newTraceIds(tx: Database, count: number, taken?: number): Promise<number[]> {
  if (count === 0) return [];
  if (isPostgres(tx)) return fromSequence(tx, "trace_ids", count);
  const newest = tx.selectFrom("traces").select("id").orderBy("id", "desc").limit(1);
  return after(taken ?? (await newest.executeTakeFirst())?.id ?? 0, count);
}
