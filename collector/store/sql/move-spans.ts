/**
 * Moves the spans that an earlier Belay stored whole into the tables that share their texts. Each batch is taken out of
 * the old table in the transaction that stores it anew, so a move that is cut short goes on at the next start.
 */
import { sql } from "kysely";
import { warn } from "../../../core/log.ts";
import { among } from "../../database/bulk.ts";
import { type Database, isPostgres } from "../../database/database.ts";
import { purge } from "../../database/purge.ts";
import type { Splitter } from "../../texts/split.ts";
import { entryFor } from "../entry.ts";
import { alone } from "./removal.ts";
import { TraceTransaction } from "./trace-transaction.ts";

const BATCH = { spans: 1000, bytes: 4 * 1024 * 1024 };
const REPORT_MS = 2000;

async function isPending(db: Database): Promise<boolean> {
  const table = isPostgres(db)
    ? sql`select 1 from pg_class where relname = 'unmoved_spans' and pg_table_is_visible(oid)`
    : sql`select 1 from sqlite_schema where name = 'unmoved_spans'`;
  return (await table.execute(db)).rows.length > 0;
}

/** Answers with the id of the last span that it moved, or with nothing once all are. */
async function moveBatch(tx: Database, splitter: Splitter): Promise<number | undefined> {
  if (!(await isPending(tx))) return undefined;
  const next = tx.selectFrom("unmoved_spans").select(["id", sql<number>`octet_length(body)`.as("size")]);
  let bytes = 0;
  const batch = (await next.orderBy("id").limit(BATCH.spans).execute()).filter(({ size }) => {
    bytes += size;
    return bytes - size < BATCH.bytes;
  });
  const last = batch.at(-1)?.id;
  if (last === undefined) {
    for (const table of ["unmoved_spans", "resources"]) await tx.schema.dropTable(table).execute();
    return undefined;
  }
  const rows = await tx
    .selectFrom("unmoved_spans")
    .crossJoin("traces")
    .whereRef("traces.id", "=", "unmoved_spans.trace")
    .where("unmoved_spans.id", "<=", last)
    .select(["trace_id", "span_id", "parent_id", "role", "covered", "resource", "body"])
    .orderBy("unmoved_spans.id")
    .execute();
  const used = among(tx, "id", new Set(rows.map(({ resource }) => resource)));
  const found = await tx.selectFrom("resources").selectAll().where(used).execute();
  const resources = new Map(found.map(({ id, attributes }) => [id, JSON.parse(attributes)]));
  const change = new TraceTransaction(tx, splitter);
  await change.restore(
    rows.map(({ trace_id, span_id, parent_id, role, covered, resource, body }) => {
      const ids = { traceId: trace_id, spanId: span_id, parentSpanId: parent_id };
      const span = { ...ids, ...JSON.parse(body), resource: resources.get(resource) ?? {} };
      return [entryFor(span, splitter), { parent_id, role, covered }];
    }),
  );
  await change.save();
  await tx.deleteFrom("unmoved_spans").where("id", "<=", last).execute();
  return last;
}

export async function moveSpans(db: Database, splitter: Splitter): Promise<void> {
  if (!(await isPending(db))) return;
  const [first = 0, last = 0] = await alone(db, async (tx) => {
    const end = (order: "asc" | "desc") =>
      tx.selectFrom("unmoved_spans").select("id").orderBy("id", order).limit(1).executeTakeFirst();
    return (await isPending(tx)) ? [(await end("asc"))?.id, (await end("desc"))?.id] : [];
  });
  if (last > 0) warn("upgrading the stored spans. It is safe to stop: the next start goes on from there.");
  let reportedAt = -Infinity;
  for (;;) {
    const moved = await alone(db, (tx) => moveBatch(tx, splitter));
    if (moved === undefined) break;
    if (performance.now() - reportedAt < REPORT_MS) continue;
    reportedAt = performance.now();
    warn(`upgrading the stored spans: ${Math.floor(((moved - first + 1) / (last - first + 1)) * 100)}%`);
  }
  if (last === 0) return;
  await purge(db);
  warn("upgraded the stored spans.");
}
