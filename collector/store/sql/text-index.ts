/**
 * Keeps a filter for each block of spans, in the order in which they were stored. A search reads only the traces of the
 * blocks that may hold its text, and of the spans that are in no block yet, so the index is never the cause of a miss.
 */
import { sql } from "kysely";
import { among } from "../../database/bulk.ts";
import { type Database, isPostgres } from "../../database/database.ts";
import type { Tables } from "../../database/tables.ts";
import { filterOf, MAX_PARTS, mayContain, offsetOf, partOf, runsOf } from "./text-filter.ts";

const BLOCK_BYTES = 512 * 1024;
const BLOCK_SPANS = 600;
/** The blocks on which a search's runs are tried first, to learn which of them are rare. */
const SAMPLE_BLOCKS = 24;
const MAX_RUNS = 32;
/** How many times a search may go through all the blocks. */
const MAX_PASSES = 2;
/** Past this, listing the traces that are in no block takes as long as a page of searching them. */
const MAX_BACKLOG_SPANS = 20_000;

type Block = Omit<Tables["text_blocks"], "after_id" | "traces">;

/** How a trace's service or version stands in the index. No span's own text holds them. */
export const labelled = (label: "service" | "version", value: string): string => `${label}=${value}\n`;

const partId = ({ id }: Pick<Block, "id">, part: number): number => id * MAX_PARTS + part;

async function lastId(db: Database, table: "spans" | "text_blocks"): Promise<number> {
  return (await db.selectFrom(table).select("id").orderBy("id", "desc").limit(1).executeTakeFirst())?.id ?? 0;
}

/** The id of the span that fills the block after `after`, if there are enough. */
async function blockEnd(db: Database, after: number): Promise<number | undefined> {
  const next = db.selectFrom("spans").select(["id", sql<number>`octet_length(body)`.as("bytes")]);
  const { sizes } = await db
    .selectFrom(next.where("id", ">", after).orderBy("id").limit(BLOCK_SPANS).as("next"))
    .select(sql<string | null>`string_agg('[' || id || ',' || bytes || ']', ',' order by id)`.as("sizes"))
    .executeTakeFirstOrThrow();
  let total = 0;
  return (JSON.parse(`[${sizes ?? ""}]`) as [id: number, bytes: number][]).find(([, bytes], place) => {
    total += bytes;
    return total >= BLOCK_BYTES || place === BLOCK_SPANS - 1;
  })?.[0];
}

async function contentOf(db: Database, after: number, last: number) {
  const spans = db.selectFrom("spans").where("id", ">", after).where("id", "<=", last);
  const traces = await db
    .selectFrom("traces")
    .select(["id", "name", "service", "version", "state", "micros", "nano_usd"])
    .where("id", "in", spans.select("trace"))
    .execute();
  // Whatever changes these later comes with a span, and so is in that span's block.
  const summaries = traces.map(
    ({ name, service, version, state }) =>
      name + labelled("service", service ?? "") + labelled("version", version ?? "") + state,
  );
  const joined = spans.select(sql<string | null>`string_agg(body, '')`.as("bodies"));
  const { bodies } = await joined.executeTakeFirstOrThrow();
  const most = (figure: "micros" | "nano_usd"): number => Math.max(0, ...traces.map((trace) => trace[figure]));
  const ids = JSON.stringify(traces.map(({ id }) => id));
  return {
    traces: ids,
    micros: most("micros"),
    nano_usd: most("nano_usd"),
    parts: filterOf([...summaries, bodies ?? ""]),
  };
}

/**
 * Indexes the next block, and answers whether there was one. Spans get their ids under the write lock, so none can
 * appear later inside a block. Collectors that race make the same block, and one keeps it.
 */
export async function indexText(db: Database): Promise<boolean> {
  const after = await lastId(db, "text_blocks");
  const id = await blockEnd(db, after);
  if (id === undefined) return false;
  const { parts, ...content } = await contentOf(db, after, id);
  const block = { id, after_id: after, parts: parts.length, ...content };
  // SQLite's thread would keep tens of megabytes of buffers before it collected any. It frees text at once.
  const stored = (bits: Buffer) => (isPostgres(db) ? bits : sql<Uint8Array>`unhex(${bits.toString("hex")})`);
  await db.transaction().execute(async (tx) => {
    const insert = tx
      .insertInto("text_blocks")
      .values(block)
      .onConflict((conflict) => conflict.doNothing());
    if (!(await insert.returning("id").executeTakeFirst())) return;
    const rows = parts.map((bits, part) => ({ id: partId(block, part), bits: stored(bits) }));
    await tx.insertInto("text_filters").values(rows).execute();
  });
  return true;
}

/** Removes the blocks whose spans have all gone. */
export async function removeEmptyBlocks(db: Database): Promise<void> {
  const isEmpty = sql<boolean>`(select min(id) from spans where spans.id > after_id) > text_blocks.id is not false`;
  for (const block of await db.deleteFrom("text_blocks").where(isEmpty).returning(["id", "parts"]).execute()) {
    const parts = db.deleteFrom("text_filters").where("id", ">=", partId(block, 0));
    await parts.where("id", "<", partId(block, block.parts)).execute();
  }
}

async function blocksWith(db: Database, blocks: readonly Block[], run: number): Promise<Block[]> {
  const byPart = new Map(blocks.map((block) => [partId(block, partOf(run, block.parts)), block]));
  const words = await db
    .selectFrom("text_filters")
    .select(["id", sql<Uint8Array>`substr(bits, cast(${offsetOf(run) + 1} as integer), 4)`.as("word")])
    .where(among(db, "id", byPart.keys()))
    .execute();
  return words.filter(({ word }) => mayContain(word, run)).map(({ id }) => byPart.get(id) as Block);
}

function spread<Item>(items: readonly Item[], most: number): Item[] {
  const count = Math.min(items.length, most);
  return Array.from({ length: count }, (_, n) => items[Math.floor(((n + 1) * items.length) / count) - 1] as Item);
}

/** The runs in order of rarity, or nothing if most blocks have them all. */
async function rarestFirst(db: Database, blocks: readonly Block[], runs: number[]): Promise<number[] | undefined> {
  const sample = spread(blocks, SAMPLE_BLOCKS);
  const counts = new Map<number, number>();
  let left = sample;
  for (const run of runs) {
    const found = await blocksWith(db, sample, run);
    counts.set(run, found.length);
    left = left.filter((block) => found.includes(block));
  }
  if (left.length > sample.length / 2) return undefined;
  return runs.toSorted((a, b) => (counts.get(a) as number) - (counts.get(b) as number));
}

/** Picks the blocks that may have a trace which is looked for. It answers nothing if that is most of them. */
export type BlockFilter = (db: Database, blocks: readonly Block[]) => Promise<readonly Block[] | undefined>;

/** For traces that have all of `phrases` in one span. */
export function containing(phrases: readonly string[]): BlockFilter {
  const runs: number[] = [];
  for (const alike of phrases.toSorted((a, b) => b.length - a.length).flatMap(runsOf)) {
    runs.push(...spread([...new Set(alike)], Math.min(MAX_RUNS / 2, MAX_RUNS - runs.length)));
  }
  return async (db, all) => {
    const ordered = await rarestFirst(db, all, runs);
    let [blocks, probesLeft] = [all, all.length * MAX_PASSES];
    for (const run of ordered ?? []) {
      if (blocks.length === 0 || blocks.length > probesLeft) break;
      probesLeft -= blocks.length;
      blocks = await blocksWith(db, blocks, run);
    }
    return ordered && blocks;
  };
}

export function anyOf(blockFilters: readonly BlockFilter[]): BlockFilter {
  return async (db, all) => {
    const picked = new Set<Block>();
    for (const blockFilter of blockFilters) {
      const blocks = await blockFilter(db, all);
      if (!blocks) return undefined;
      for (const block of blocks) picked.add(block);
    }
    return [...picked];
  };
}

export function atLeast(figure: "micros" | "nano_usd", least: number): BlockFilter {
  return async (_, all) => {
    const blocks = all.filter((block) => block[figure] >= least);
    return blocks.length > all.length / 2 ? undefined : blocks;
  };
}

/**
 * The ids of the traces that pass the first block filter that is of use, or nothing if none is. Filters are not combined, since
 * two spans of a trace may be in different blocks.
 */
export async function candidates(db: Database, blockFilters: readonly BlockFilter[]): Promise<Set<number> | undefined> {
  const all = await db.selectFrom("text_blocks").select(["id", "parts", "micros", "nano_usd"]).orderBy("id").execute();
  const indexed = all.at(-1)?.id;
  if (indexed === undefined || (await lastId(db, "spans")) - indexed > MAX_BACKLOG_SPANS) return undefined;
  for (const blockFilter of blockFilters) {
    const ids = (await blockFilter(db, all))?.map(({ id }) => id);
    if (!ids) continue;
    const listed = await db
      .selectFrom("text_blocks")
      .select("traces")
      .where(among(db, "id", ids))
      .execute();
    const backlog = db.selectFrom("spans").select("trace").where("id", ">", indexed);
    return new Set([
      ...listed.flatMap(({ traces }) => JSON.parse(traces) as number[]),
      ...(await backlog.execute()).map(({ trace }) => trace),
    ]);
  }
  return undefined;
}
