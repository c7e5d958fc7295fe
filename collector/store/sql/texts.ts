/**
 * The texts that spans share. `text_uses` says who needs each: a trace, by its number, or another text, by the negative
 * of its id. A text is removed with its last use.
 *
 * Digests have no unique index, because PostgreSQL would make a writer wait for any other that had just inserted the
 * same text. Two collectors that get a new text at the same moment each store it, and later spans use the first.
 */

import { promisify } from "node:util";
import { deflateRaw, inflateRawSync } from "node:zlib";
import { sql } from "kysely";
import type { TextPage } from "../../api-types.ts";
import { among, insertRows } from "../../database/bulk.ts";
import type { Database } from "../../database/database.ts";
import type { Tables } from "../../database/tables.ts";
import type { Piece } from "../../texts/histories.ts";
import type { Template } from "../../texts/template.ts";
import { entryOf } from "../figures.ts";

/** Less would shrink by a few bytes at most. */
const MIN_DEFLATED_BYTES = 256;
const PAGE_BYTES = 2 * 1024 * 1024;
const IDS_AT_ONCE = 5000;

const deflate = promisify(deflateRaw);

export const refsIn = (column: string | null): number[] => (column === null ? [] : JSON.parse(column));

/** A body is deflated if it is shorter than `size`. */
async function bodyOf(text: string): Promise<{ size: number; body: Uint8Array }> {
  const bytes = Buffer.from(text);
  if (bytes.length < MIN_DEFLATED_BYTES) return { size: bytes.length, body: new Uint8Array(bytes) };
  // Setting up a full window and its tables takes longer than deflating a message.
  const windowBits = Math.min(15, Math.ceil(Math.log2(bytes.length + 262)));
  const deflated = await deflate(bytes, { windowBits, memLevel: windowBits - 7, chunkSize: 2 ** windowBits });
  // Copied, since a buffer that is sent to the writing thread takes all of its pool along.
  return { size: bytes.length, body: new Uint8Array(deflated.length < bytes.length ? deflated : bytes) };
}

function textOf(size: number, body: Uint8Array): string {
  const bytes = Buffer.isBuffer(body) ? body : Buffer.from(body);
  return (bytes.length < size ? inflateRawSync(bytes, { chunkSize: size + 64 }) : bytes).toString();
}

export function* inGroups<Item>(items: Iterable<Item>, size = IDS_AT_ONCE): Generator<Item[]> {
  const all = [...items];
  for (let first = 0; first < all.length; first += size) yield all.slice(first, first + size);
}

/** The texts that one transaction adds and uses. Call `use`, `find`, `number` and `save`, in that order. */
export class TextWrites {
  /** What is not stored yet. */
  readonly added: Piece[] = [];
  private readonly gathered = new Set<string>();
  private readonly unasked: Piece[] = [];
  private readonly ids = new Map<string, number>();
  private readonly used = new Map<number, Set<Piece>>();

  use(trace: number, refs: readonly Piece[]): void {
    const used = entryOf(this.used, trace, () => new Set());
    for (const piece of refs) {
      used.add(piece);
      this.gather(piece);
    }
  }

  async find(tx: Database): Promise<void> {
    while (this.unasked.length > 0) {
      const asked = this.unasked.splice(0, IDS_AT_ONCE);
      const found = tx.selectFrom("texts").where(
        among(
          tx,
          "digest",
          asked.map(({ digest }) => digest),
        ),
      );
      // One value is read much faster than many rows.
      const list = sql<string | null>`string_agg(id || ' ' || digest, ',')`.as("list");
      for (const item of (await found.select(list).executeTakeFirstOrThrow()).list?.split(",") ?? []) {
        const [id, digest] = item.split(" ") as [string, string];
        this.ids.set(digest, Math.min(Number(id), this.ids.get(digest) ?? Infinity));
      }
      for (const piece of asked) {
        piece.wasStored = true;
        if (this.ids.has(piece.digest)) continue;
        this.added.push(piece);
        for (const ref of piece.refs) this.gather(ref);
      }
    }
  }

  number(ids: readonly number[]): void {
    for (const [place, { digest }] of this.added.entries()) this.ids.set(digest, ids[place] as number);
  }

  idOf = ({ digest }: Piece): number => this.ids.get(digest) as number;

  /** The `refs` column. */
  columnFor(refs: readonly Piece[]): string | null {
    return refs.length > 0 ? `[${refs.map(this.idOf)}]` : null;
  }

  async save(tx: Database): Promise<void> {
    const uses: Tables["text_uses"][] = [];
    for (const pieces of inGroups(this.added, 256)) {
      const rows = pieces.map(async (piece) => {
        const id = this.idOf(piece);
        for (const ref of piece.refs) uses.push({ text: this.idOf(ref), owner: -id });
        return { id, digest: piece.digest, refs: this.columnFor(piece.refs), ...(await bodyOf(piece.text)) };
      });
      await insertRows(tx, "texts", await Promise.all(rows));
    }
    for (const [owner, pieces] of this.used) for (const piece of pieces) uses.push({ text: this.idOf(piece), owner });
    await insertRows(tx, "text_uses", uses, "ON CONFLICT DO NOTHING");
  }

  /** A stored text's refs are stored too, so they are asked for only if it turns out to be gone. */
  private gather(piece: Piece): void {
    if (this.gathered.has(piece.digest)) return;
    this.gathered.add(piece.digest);
    this.unasked.push(piece);
    if (!piece.wasStored) for (const ref of piece.refs) this.gather(ref);
  }
}

/** Those of the texts that are stored, a few megabytes at a time. */
export async function* readTexts(db: Database, ids: Iterable<number>): AsyncGenerator<[number, Template<number>][]> {
  for (const group of inGroups(ids)) {
    const texts = db.selectFrom("texts");
    const sizes = await texts
      .select(["id", "size"])
      .where(among(db, "id", group))
      .execute();
    let [page, bytes]: [number[], number] = [[], 0];
    for (const [place, { id, size }] of sizes.entries()) {
      page.push(id);
      bytes += size;
      if (bytes < PAGE_BYTES && place < sizes.length - 1) continue;
      const rows = await texts
        .select(["id", "size", "refs", "body"])
        .where(among(db, "id", page))
        .execute();
      if (rows.length > 0)
        yield rows.map((row) => [row.id, { text: textOf(row.size, row.body), refs: refsIn(row.refs) }]);
      [page, bytes] = [[], 0];
    }
  }
}

export async function textPage(db: Database, ids: readonly string[]): Promise<TextPage> {
  const texts: TextPage["texts"] = {};
  const { value = [] } = await readTexts(db, ids.filter((id) => /^[1-9]\d{0,14}$/.test(id)).map(Number)).next();
  for (const [id, { text, refs }] of value as [number, Template<number>][])
    texts[id] = { text, refs: refs.map(String) };
  return { texts };
}

/** Ends these traces' uses, and removes the texts that nothing else uses. The caller has the store to itself. */
export async function releaseTexts(tx: Database, traces: readonly number[]): Promise<number[]> {
  const removed: number[] = [];
  const isUnused = sql<boolean>`not exists (select 1 from text_uses where text_uses.text = texts.id)`;
  const owners = [...traces];
  while (owners.length > 0) {
    const uses = tx.deleteFrom("text_uses").where(among(tx, "owner", owners.splice(-IDS_AT_ONCE)));
    for (const ids of inGroups(new Set((await uses.returning("text").execute()).map(({ text }) => text)))) {
      const texts = tx.deleteFrom("texts").where(among(tx, "id", ids));
      for (const { id } of await texts.where(isUnused).returning("id").execute()) {
        removed.push(id);
        owners.push(-id);
      }
    }
  }
  return removed;
}

/** The texts that hold any of `ids`, those included, and the traces that use one. Nothing if there are over `most`. */
export async function usersOf(db: Database, ids: Iterable<number>, most: number) {
  const [texts, traces] = [new Set(ids), new Set<number>()];
  for (const waiting = [...texts]; waiting.length > 0; ) {
    const uses = db.selectFrom("text_uses").where(among(db, "text", waiting.splice(-IDS_AT_ONCE)));
    for (const { owner } of await uses.select("owner").distinct().limit(most).execute()) {
      if (owner > 0) traces.add(owner);
      else if (!texts.has(-owner)) waiting.push(-owner);
      if (owner < 0) texts.add(-owner);
    }
    if (texts.size + traces.size >= most) return undefined;
  }
  return { texts, traces };
}
