import type { Database } from "../../database/database.ts";
import { contentOfSpan, contentOfText } from "../../texts/content.ts";
import { fold } from "../../texts/fold.ts";
import { hasAny, phrasesOf } from "../../texts/query.ts";
import type { TraceRow } from "../rows.ts";
import { type SpanPlace, spanRows } from "./spans.ts";
import { anyOf, candidates, containing } from "./text-index.ts";
import { readTexts, refsIn, usersOf } from "./texts.ts";

/** So many of the texts that the index leaves are read at once. Any more count as possible matches. */
const MAX_READ_CHARS = 8_000_000;
/** A text that more traces use is found sooner by going through the traces. */
const MAX_USERS = 100_000;

/** One request's search for a text. A stored text is read once, however many spans have it. */
export class TextSearch {
  private readonly db: Database;
  private readonly phrases: readonly string[];
  /** True for a text that has the query in its own content, and else its refs. */
  private readonly texts = new Map<number, true | readonly number[]>();
  private readonly verdicts = new Map<number, boolean>();
  /** Once the index has been asked, the texts that may hold the query. */
  private possible: ReadonlySet<number> | undefined;

  constructor(db: Database, query: string) {
    this.db = db;
    this.phrases = phrasesOf(query);
  }

  /** The traces that may have the text, or nothing if the index cannot tell. */
  async candidates(): Promise<Set<number> | undefined> {
    if (this.phrases.length === 0) return new Set();
    const found = await candidates(this.db, anyOf(this.phrases.map(containing)));
    if (!found) return undefined;
    // One system prompt in a block would otherwise bring in every trace.
    await this.read([...found.texts].reverse(), MAX_READ_CHARS);
    const texts = [...found.texts].filter((id) => (this.texts.get(id) ?? true) === true);
    const users = await usersOf(this.db, texts, MAX_USERS);
    this.possible = users?.texts;
    return users && new Set([...found.traces, ...users.traces]);
  }

  /** For each of these traces that has the text, the id of its earliest span that does, if a span does. */
  async hitsIn(traces: readonly Pick<TraceRow, "id" | "service">[]): Promise<Map<number, string | undefined>> {
    const hits = new Map<number, string | undefined>();
    let place: SpanPlace | undefined;
    do {
      const left = traces.map(({ id }) => id).filter((id) => !hits.has(id));
      const { rows, next } = await spanRows(this.db, left, place);
      await this.load(rows.flatMap(({ refs }) => refsIn(refs)));
      for (const { trace, span_id: spanId, refs, body } of rows) {
        if (hits.has(trace)) continue;
        const isShared = refsIn(refs).some((id) => this.holds(id));
        if (isShared || hasAny(contentOfSpan({ ...JSON.parse(body), spanId }), this.phrases)) hits.set(trace, spanId);
      }
      place = next;
    } while (place);
    for (const { id, service } of traces)
      if (!hits.has(id) && hasAny(fold(service ?? ""), this.phrases)) hits.set(id, undefined);
    return hits;
  }

  private async read(ids: readonly number[], maxChars = Infinity): Promise<void> {
    let chars = 0;
    for await (const texts of readTexts(this.db, ids)) {
      for (const [id, text] of texts) {
        this.texts.set(id, hasAny(contentOfText(text), this.phrases) || text.refs);
        chars += text.text.length;
      }
      if (chars >= maxChars) return;
    }
  }

  /** Reads what `holds` needs for these texts. */
  private async load(refs: readonly number[]): Promise<void> {
    const seen = new Set<number>();
    for (let level = refs; level.length > 0; ) {
      const open = level.filter(
        (id) => !this.verdicts.has(id) && this.possible?.has(id) !== false && !seen.has(id) && seen.add(id),
      );
      await this.read(open.filter((id) => !this.texts.has(id)));
      level = open.flatMap((id) => {
        const text = this.texts.get(id);
        return text === true ? [] : (text ?? []);
      });
    }
  }

  private holds(id: number): boolean {
    let verdict = this.verdicts.get(id);
    if (verdict === undefined) {
      const text = this.possible?.has(id) === false ? [] : (this.texts.get(id) ?? []);
      verdict = text === true || text.some((ref) => this.holds(ref));
      this.verdicts.set(id, verdict);
    }
    return verdict;
  }
}
