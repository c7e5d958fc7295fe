/**
 * Belay's filters against SQLite's FTS5 and PostgreSQL's pg_trgm, each given the same folded text. The two trigram
 * indexes are set up as small and quick as they can be while they still find any part of a word.
 */
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import Database from "libsql";
import pg from "pg";
import { MissingServerError, startPostgres } from "../../test/support/servers.js";

const DOCUMENT_CHARS = 800;
const BLOCK_DOCUMENTS = 600;
const QUERIES = {
  "absent word": "marzipan",
  "absent phrase": "that is the one that it is not",
  "absent id": "73829154",
};

async function ownCode() {
  const contents = 'export * from "./store/sql/text-filter.ts"; export * from "./texts/fold.ts";';
  const stdin = { contents, resolveDir: fileURLToPath(new URL("../../collector", import.meta.url)) };
  const { outputFiles } = await build({ stdin, bundle: true, write: false, format: "esm", platform: "node" });
  return import(`data:text/javascript;base64,${Buffer.from(outputFiles[0].text).toString("base64")}`);
}

async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** Each answers with the time to index `blocks`, the index's bytes, and a count of the documents that a query leaves. */
async function filters(blocks, { filterOf, runsOf, mayContain, partOf, offsetOf }) {
  let made;
  const ms = await timed(() => {
    made = blocks.map(filterOf);
  });
  const holds = (parts, run) =>
    mayContain(parts[partOf(run, parts.length)].subarray(offsetOf(run), offsetOf(run) + 4), run);
  const left = (query) =>
    made.filter((parts) =>
      runsOf(query)
        .flat()
        .every((run) => holds(parts, run)),
    ).length * BLOCK_DOCUMENTS;
  return [ms, made.flat().reduce((sum, part) => sum + part.length, 0), left];
}

async function fts5(blocks, cleanUps) {
  const folder = mkdtempSync(join(tmpdir(), "belay-bench-"));
  const db = new Database(join(folder, "index.db"));
  cleanUps.push(() => rmSync(folder, { recursive: true }));
  db.exec(`PRAGMA synchronous = OFF; CREATE VIRTUAL TABLE words USING fts5(
    text, content = '', contentless_delete = 1, detail = none, tokenize = 'trigram case_sensitive 1')`);
  const insert = db.prepare("INSERT INTO words (rowid, text) SELECT ? + key, value FROM json_each(?)");
  const lists = blocks.map((block) => JSON.stringify(block));
  const ms = await timed(() => lists.map((list, n) => insert.run([n * BLOCK_DOCUMENTS, list])));
  const trigrams = (query) => Array.from(query.slice(2), (_, at) => `"${query.slice(at, at + 3)}"`).join(" AND ");
  const left = (query) => db.prepare("SELECT count(*) AS n FROM words WHERE words MATCH ?").get([trigrams(query)]).n;
  return [ms, statSync(join(folder, "index.db")).size, left];
}

async function trigrams(blocks, cleanUps) {
  const server = await startPostgres();
  const client = new pg.Client(server.url);
  await client.connect();
  cleanUps.push(() => client.end().then(() => server.stop()));
  await client.query(`CREATE EXTENSION pg_trgm; CREATE TABLE plain (text text); CREATE TABLE words (text text);
    CREATE INDEX by_trigram ON words USING gin (text gin_trgm_ops); SET enable_seqscan = off`);
  const fill = (table) =>
    timed(async () => {
      for (const block of blocks) await client.query(`INSERT INTO ${table} SELECT unnest($1::text[])`, [block]);
      await client.query("SELECT gin_clean_pending_list('by_trigram')");
    });
  const ms = -(await fill("plain")) + (await fill("words"));
  // It needs the folded text beside the index, uncompressed. The pages of its pending list are left out.
  await client.query("REINDEX INDEX by_trigram");
  const { rows } = await client.query("SELECT pg_total_relation_size('words') AS bytes");
  const left = async (query) => {
    const plan = await client.query(`EXPLAIN (ANALYZE, FORMAT JSON) SELECT 1 FROM words WHERE text LIKE '%${query}%'`);
    return plan.rows[0]["QUERY PLAN"][0].Plan.Plans[0]["Actual Rows"];
  };
  return [ms, Number(rows[0].bytes), left];
}

export async function compareIndexes(texts) {
  const own = await ownCode();
  const documents = texts.flatMap((text) =>
    own
      .fold(text)
      .replaceAll("\0", "")
      .match(new RegExp(`[^]{1,${DOCUMENT_CHARS}}`, "gu")),
  );
  const bytes = documents.reduce((sum, text) => sum + Buffer.byteLength(text), 0);
  const blocks = Array.from({ length: Math.ceil(documents.length / BLOCK_DOCUMENTS) }, (_, n) =>
    documents.slice(n * BLOCK_DOCUMENTS, (n + 1) * BLOCK_DOCUMENTS),
  );
  const [rows, cleanUps] = [{}, []];
  const indexes = {
    "Belay's filters": () => filters(blocks, own),
    FTS5: () => fts5(blocks, cleanUps),
    pg_trgm: () => trigrams(blocks, cleanUps),
  };
  try {
    for (const [name, make] of Object.entries(indexes)) {
      const [ms, size, left] = await make();
      rows[name] = {
        "MB of text/s": Number((bytes / ms / 1000).toFixed(1)),
        "disk ÷ text": Number((size / bytes).toFixed(2)),
      };
      for (const [title, query] of Object.entries(QUERIES))
        rows[name][`${title}: % read`] = Number((((await left(query)) / documents.length) * 100).toFixed(1));
    }
  } catch (error) {
    if (!(error instanceof MissingServerError)) throw error;
    console.error(`Skipped pg_trgm: ${error.message}`);
  } finally {
    for (const cleanUp of cleanUps) await cleanUp();
  }
  return rows;
}
