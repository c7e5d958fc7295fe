/**
 * The blocks of the text index. A commit lists its spans and new texts in blocks that have no filter yet. The indexer
 * later joins those into full blocks with one. A search reads what is in any block without a filter, so the index is
 * never the cause of a miss, in whatever order collectors commit.
 */
import { among, insertRows } from "../../database/bulk.ts";
import type { Database } from "../../database/database.ts";
import type { Tables } from "../../database/tables.ts";
import { newRowIds } from "./row-ids.ts";
import { MAX_PARTS } from "./text-filter.ts";

export type BlockRow = Tables["text_blocks"];
type Members = Record<"traces" | "spans" | "texts", number[]>;

/** A block is full with this many characters. A span counts as at least a 600th of it. */
export const BLOCK_WEIGHT = 512 * 1024;
const MIN_SPAN_WEIGHT = Math.ceil(BLOCK_WEIGHT / 600);

export const partId = (block: number, part: number): number => block * MAX_PARTS + part;

/** Ids as JSON, where a negative number stands for that many which each follow the last. */
function listOf(ids: Iterable<number>): string {
  const list: number[] = [];
  let last = Number.NaN;
  for (const id of [...new Set(ids)].sort((a, b) => a - b)) {
    const end = list.length - 1;
    if (id !== last + 1) list.push(id);
    else if ((list[end] as number) < 0) list[end] = (list[end] as number) - 1;
    else list.push(-1);
    last = id;
  }
  return JSON.stringify(list);
}

export function idsIn(list: string): number[] {
  const ids: number[] = [];
  for (const item of JSON.parse(list) as number[]) {
    if (item > 0) ids.push(item);
    for (let more = item; more < 0; more++) ids.push((ids.at(-1) as number) + 1);
  }
  return ids;
}

export function blockRow(id: number, weight: number, { traces, spans, texts }: Members): BlockRow {
  const lists = { traces: listOf(traces), spans: listOf(spans), texts: listOf(texts) };
  return { id, parts: 0, weight, made_ms: Date.now(), micros: 0, nano_usd: 0, ...lists };
}

/** Lists new spans and texts for the indexer. Each block takes the id of its first member. */
export function queueForIndex(
  tx: Database,
  items: Iterable<{ readonly id: number; readonly chars: number; readonly trace?: number }>,
): Promise<void> {
  const blocks: (Members & { id: number; weight: number })[] = [];
  for (const { id, chars, trace } of items) {
    let block = blocks.at(-1);
    if (!block || block.weight >= BLOCK_WEIGHT) {
      block = { id, weight: 0, traces: [], spans: [], texts: [] };
      blocks.push(block);
    }
    block.weight += trace === undefined ? chars : Math.max(chars, MIN_SPAN_WEIGHT);
    (trace === undefined ? block.texts : block.spans).push(id);
    if (trace !== undefined) block.traces.push(trace);
  }
  const rows = blocks.map((block) => blockRow(block.id, block.weight, block));
  return insertRows(tx, "text_blocks", rows);
}

/** Drops these blocks' filters, and queues what is left of their members anew. The caller has the store to itself. */
export async function requeue(tx: Database, blockIds: readonly number[]): Promise<void> {
  for (const id of blockIds) {
    const block = await tx.deleteFrom("text_blocks").where("id", "=", id).returningAll().executeTakeFirstOrThrow();
    await tx
      .deleteFrom("text_filters")
      .where("id", ">=", partId(id, 0))
      .where("id", "<", partId(id + 1, 0))
      .execute();
    const [spanIds, textIds] = [idsIn(block.spans), idsIn(block.texts)];
    const spans = await tx
      .selectFrom("spans")
      .select(["id", "trace"])
      .where(among(tx, "id", spanIds))
      .execute();
    const texts = await tx
      .selectFrom("texts")
      .select("id")
      .where(among(tx, "id", textIds))
      .execute();
    const share = (spans.length + texts.length) / (spanIds.length + textIds.length);
    if (!(share > 0)) continue;
    // Under a new id, so that an indexer which has already read the old block does not store its filter.
    const [newId] = await newRowIds(tx, 1);
    const left = {
      traces: spans.map(({ trace }) => trace),
      spans: spans.map(({ id }) => id),
      texts: texts.map(({ id }) => id),
    };
    await insertRows(tx, "text_blocks", [blockRow(newId as number, Math.ceil(block.weight * share), left)]);
  }
}

/** The ids of the blocks that list any of these traces or texts. */
export async function blocksListing(tx: Database, traces: Set<number>, texts: Set<number>): Promise<number[]> {
  const found: number[] = [];
  const page = tx.selectFrom("text_blocks").select(["id", "traces", "texts"]).orderBy("id").limit(1000);
  for (let blocks = await page.execute(); blocks.length > 0; ) {
    for (const block of blocks) {
      const isListed =
        idsIn(block.traces).some((id) => traces.has(id)) || idsIn(block.texts).some((id) => texts.has(id));
      if (isListed) found.push(block.id);
    }
    blocks = await page.where("id", ">", blocks.at(-1)?.id as number).execute();
  }
  return found;
}
