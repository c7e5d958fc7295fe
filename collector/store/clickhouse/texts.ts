/** A text is stored once on each day that it is used, so that dropping a day takes nothing from another. */

import type { TextPage } from "../../api-types.ts";
import { contentOfText } from "../../texts/content.ts";
import type { Piece } from "../../texts/histories.ts";
import { loadTexts } from "../../texts/read-traces.ts";
import type { Lookup, Template } from "../../texts/template.ts";
import { entryOf } from "../figures.ts";
import type { ClickHouse } from "./connection.ts";
import { ids, sql, whole } from "./sql.ts";

const PAGE_BYTES = 2 * 1024 * 1024;

/** Folding may cut a pair of surrogates, which ClickHouse's JSON reader refuses. */
export const storable = (content: string): string => content.replace(/\p{Cs}/gu, "\ufffd");

/** A span, or with an empty `span_id` an event that is kept beside spans. */
export interface TextUser {
  readonly trace_id: string;
  readonly span_id: string;
  readonly start_us: number;
  readonly refs: readonly Piece[];
}

/** Stores texts, at any depth, and the earliest span of each trace that uses each. */
export async function writeTexts(house: ClickHouse, day: number, users: readonly TextUser[]): Promise<void> {
  const pieces = new Map<string, Piece>();
  const usedBy = new Map<string, Set<string>>();
  const uses: object[] = [];
  for (const { trace_id, span_id, start_us, refs } of users.toSorted((a, b) => a.start_us - b.start_us)) {
    const used = entryOf(usedBy, trace_id, () => new Set());
    for (let waiting = [...refs], piece = waiting.pop(); piece; piece = waiting.pop()) {
      if (used.has(piece.digest)) continue;
      used.add(piece.digest);
      pieces.set(piece.digest, piece);
      uses.push({ day, digest: piece.digest, trace_id, span_id, start_us });
      for (const ref of piece.refs) waiting.push(ref);
    }
  }
  if (uses.length === 0) return;
  // Uses come first: an erasure that takes a text after this looked for it then sees the use, and puts it back.
  await house.insert("text_uses", uses);
  const stored = sql`SELECT digest FROM texts WHERE day = ${whole(day)} AND digest IN ${ids(pieces.keys())}`;
  for (const digest of await house.column(stored)) pieces.delete(digest);
  const rows = [...pieces.values()].map((piece) => {
    const { digest, text, refs } = piece;
    return { day, digest, text, refs: refs.map((ref) => ref.digest), content: storable(contentOfText(piece)) };
  });
  await house.insert("texts", rows);
}

export async function readTexts(house: ClickHouse, digests: readonly string[]): Promise<TextPage> {
  await house.catchUp("texts");
  const rows = await house.rows<{ digest: string; text: string; refs: string[] }>(sql`
    SELECT digest, text, refs FROM (SELECT digest, text, refs FROM texts WHERE digest IN ${ids(digests)} LIMIT 1 BY digest)
    QUALIFY sum(length(text)) OVER (ROWS UNBOUNDED PRECEDING) - length(text) < ${whole(PAGE_BYTES)}`);
  return { texts: Object.fromEntries(rows.map(({ digest, text, refs }) => [digest, { text, refs }])) };
}

/** Loads all that `refs` need. */
export async function lookupFor(house: ClickHouse, refs: readonly string[]): Promise<Lookup<string>> {
  const texts = new Map<string, Template>();
  await loadTexts({ getTexts: (digests) => readTexts(house, digests) }, refs, texts);
  return (digest) => texts.get(digest) as Template;
}
