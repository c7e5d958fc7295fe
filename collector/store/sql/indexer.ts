/** Makes the filters of the text index. */
import { sql } from "kysely";
import { among, insertRows } from "../../database/bulk.ts";
import { type Database, isPostgres } from "../../database/database.ts";
import { lock } from "../../database/locks.ts";
import { dropGarbage } from "../../garbage.ts";
import { contentOfSpan, contentOfText } from "../../texts/content.ts";
import { fold } from "../../texts/fold.ts";
import { BLOCK_WEIGHT, type BlockRow, blockRow, idsIn, partId } from "./text-blocks.ts";
import { filterOf } from "./text-filter.ts";
import { readTexts } from "./texts.ts";

const MAX_JOINED = 600;

/** How a trace's service or version stands in the index. */
export const labelled = (label: "service" | "version", value: string): string => `${label}=${value}\n`;

/** The oldest blocks without a filter, if they are enough for a full one. */
async function nextToJoin(db: Database): Promise<BlockRow[]> {
  const waiting = db.selectFrom("text_blocks").where("parts", "=", sql.lit(0)).orderBy("id");
  const unclaimed = waiting.$if(isPostgres(db), (query) => query.forUpdate().skipLocked());
  // A few at first, since each that is read is kept from other collectors' indexers.
  for (const most of [2, MAX_JOINED]) {
    const blocks = await unclaimed.select(["id", "weight"]).limit(most).execute();
    let total = 0;
    const last = blocks.findIndex(({ weight }, place) => {
      total += weight;
      return total >= BLOCK_WEIGHT || place === MAX_JOINED - 1;
    });
    const ids = blocks.slice(0, last + 1).map(({ id }) => id);
    if (last >= 0)
      return waiting
        .selectAll()
        .where(among(db, "id", ids))
        .execute();
  }
  return [];
}

async function joined(db: Database, blocks: readonly BlockRow[]): Promise<[BlockRow, Buffer[]]> {
  const all = (list: "traces" | "spans" | "texts"): number[] => blocks.flatMap((block) => idsIn(block[list]));
  const members = { traces: all("traces"), spans: all("spans"), texts: all("texts") };
  const traces = await db
    .selectFrom("traces")
    .select(["service", "version", "state", "micros", "nano_usd"])
    .where(among(db, "id", members.traces))
    .execute();
  // Whatever changes these later comes with a span, and so is in that span's block.
  const labels = new Set<string>();
  for (const { service, version, state } of traces) {
    labels.add(labelled("service", service ?? "") + labelled("version", version ?? ""));
    for (const call of state.match(/\["(?:[^"\\]|\\.)*",/g) ?? []) labels.add(call);
  }
  const content = [...labels, ...Array.from(new Set(traces.map(({ service }) => service ?? "")), fold)];
  // One value is read much faster than many rows.
  const list = sql<string | null>`string_agg('["' || span_id || '",' || body || ']', ',')`.as("list");
  const spans = await db
    .selectFrom("spans")
    .select(list)
    .where(among(db, "id", members.spans))
    .executeTakeFirstOrThrow();
  for (const [spanId, span] of JSON.parse(`[${spans.list ?? ""}]`))
    content.push(contentOfSpan(Object.assign(span, { spanId })));
  for await (const texts of readTexts(db, members.texts))
    for (const [, text] of texts) {
      content.push(contentOfText(text));
      if (text.text.length > BLOCK_WEIGHT) dropGarbage();
    }

  const parts = filterOf(content);
  const most = (figure: "micros" | "nano_usd"): number => Math.max(0, ...traces.map((trace) => trace[figure]));
  const weight = blocks.reduce((sum, block) => sum + block.weight, 0);
  const row = blockRow(blocks[0]?.id as number, weight, members);
  return [{ ...row, parts: parts.length, micros: most("micros"), nano_usd: most("nano_usd") }, parts];
}

async function replace(tx: Database, blocks: readonly BlockRow[], [block, parts]: [BlockRow, Buffer[]]): Promise<void> {
  const ids = blocks.map(({ id }) => id);
  const waiting = tx.selectFrom("text_blocks").select("id").where("parts", "=", 0);
  // Another process that has the SQLite file open may have indexed or erased some of them meanwhile.
  if ((await waiting.where(among(tx, "id", ids)).execute()).length < ids.length) return;
  await tx
    .deleteFrom("text_blocks")
    .where(among(tx, "id", ids))
    .execute();
  await insertRows(tx, "text_blocks", [block]);
  const filters = parts.map((bits, part) => ({ id: partId(block.id, part), bits: new Uint8Array(bits) }));
  await insertRows(tx, "text_filters", filters);
}

/** Indexes the next block, and answers whether there was one. */
export async function indexText(db: Database): Promise<boolean> {
  if (isPostgres(db)) {
    return db.transaction().execute(async (tx) => {
      await lock(tx, "traces", "shared");
      const blocks = await nextToJoin(tx);
      if (blocks.length > 0) await replace(tx, blocks, await joined(tx, blocks));
      return blocks.length > 0;
    });
  }
  // Read outside the transaction, which keeps every other writer waiting.
  const blocks = await nextToJoin(db);
  if (blocks.length === 0) return false;
  const full = await joined(db, blocks);
  await db.transaction().execute((tx) => replace(tx, blocks, full));
  return true;
}
