/** Asks the text index which spans and texts a search has to read. `text-blocks.ts` says how it is laid out. */
import { sql } from "kysely";
import { among } from "../../database/bulk.ts";
import type { Database } from "../../database/database.ts";
import { BLOCK_WEIGHT, type BlockRow, idsIn, partId } from "./text-blocks.ts";
import { mayContain, offsetOf, partOf, runsOf } from "./text-filter.ts";

/** The blocks on which a search's runs are tried first, to learn which of them are rare. */
const SAMPLE_BLOCKS = 24;
const MAX_RUNS = 32;
/** How many times a search may go through all the blocks. */
const MAX_PASSES = 2;
/** Past this, listing what has no filter yet takes as long as a page of searching it. */
const MAX_WAITING_WEIGHT = 40 * BLOCK_WEIGHT;

type Block = Pick<BlockRow, "id" | "parts" | "micros" | "nano_usd">;

async function blocksWith(db: Database, blocks: readonly Block[], run: number): Promise<Block[]> {
  const byPart = new Map(blocks.map((block) => [partId(block.id, partOf(run, block.parts)), block]));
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

export function containing(phrase: string): BlockFilter {
  const runs: number[] = [];
  for (const alike of runsOf(phrase)) {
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

export function anyOf(filters: readonly BlockFilter[]): BlockFilter {
  return async (db, all) => {
    const passed = new Set<Block>();
    for (const filter of filters) {
      const blocks = await filter(db, all);
      if (!blocks) return undefined;
      for (const block of blocks) passed.add(block);
    }
    return [...passed];
  };
}

export function atLeast(figure: "micros" | "nano_usd", least: number): BlockFilter {
  return async (_, all) => {
    const blocks = all.filter((block) => block[figure] >= least);
    return blocks.length > all.length / 2 ? undefined : blocks;
  };
}

/** What is in the blocks that pass a filter or have none yet, oldest first. Nothing if the index is of no use. */
export async function candidates(db: Database, blockFilter: BlockFilter) {
  const blocks = db.selectFrom("text_blocks");
  const lists = blocks.select(["id", "traces", "texts"]);
  const isWaiting = sql<boolean>`parts = 0`;
  const backlog = blocks.select(sql<number | null>`sum(weight)`.as("weight")).where(isWaiting);
  if (((await backlog.executeTakeFirstOrThrow()).weight ?? 0) > MAX_WAITING_WEIGHT) return undefined;
  // Read both before and after, since a block may get or lose its filter meanwhile.
  const before = await lists.where(isWaiting).execute();
  const all = await blocks.select(["id", "parts", "micros", "nano_usd"]).where("parts", ">", 0).orderBy("id").execute();
  const ids = all.length > 0 ? (await blockFilter(db, all))?.map(({ id }) => id) : undefined;
  if (!ids) return undefined;
  const passed = await lists.where(among(db, "id", ids)).execute();
  const found = [...before, ...passed, ...(await lists.where(isWaiting).execute())].sort((a, b) => a.id - b.id);
  const listed = (list: "traces" | "texts"): Set<number> => new Set(found.flatMap((block) => idsIn(block[list])));
  return { traces: listed("traces"), texts: listed("texts") };
}
