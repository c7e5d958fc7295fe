/**
 * Splits a text into pieces that other texts are likely to have too: each message of a history, each long string, and
 * each large object. A string is kept unquoted, so a tool's result is one piece however deep a dialect nests it.
 */

import { hash } from "node:crypto";
import type { Earlier } from "./earlier.ts";
import { detached, type Histories, type History, type Known, LABEL, type Piece } from "./histories.ts";
import { closes, endOfString, mayBeJson, nextToken, opens, QUOTE, valueOfString } from "./json-scan.ts";
import { asciiOnly, HOLE, HOLES, type Template } from "./template.ts";

/** A shorter text takes less room than the rows that would share it. */
export const MIN_STRING_CHARS = 200;
const MIN_CONTAINER_CHARS = 512;
/** Texts inside texts, and containers inside containers, are split down to these depths. */
const MAX_NESTING = 6;
const MAX_DEPTH = 24;
/** About one message in four ends a run. */
const RUN_LENGTH = 4;
const MAX_RUN_LENGTH = 16;
const DIGEST_CHARS = 21;

/** A template that grows at its end. */
class Draft {
  readonly refs: Piece[] = [];
  length = 0;
  private readonly parts: string[] = [];

  add(text: string, refs: readonly Piece[] = []): void {
    this.parts.push(text);
    this.length += text.length;
    for (const ref of refs) this.refs.push(ref);
  }

  /** Takes out all that follows the first `length` characters and the first `refCount` refs. */
  cut(length: number, refCount: number): Template<Piece> {
    const taken: string[] = [];
    while (this.length > length) {
      const part = this.parts.pop() as string;
      const kept = Math.max(0, part.length - (this.length - length));
      if (kept > 0) this.parts.push(part.slice(0, kept));
      taken.push(part.slice(kept));
      this.length -= part.length - kept;
    }
    return { text: detached(taken.reverse().join("")), refs: this.refs.splice(refCount) };
  }
}

/** UTF-8 cannot hold half of a surrogate pair, which JSON can. */
export const isStorable = (text: string): boolean => (text as string & { isWellFormed(): boolean }).isWellFormed();

export function pieceOf(text: string, refs: readonly Piece[] = []): Piece {
  const digest = hash("sha256", refs.length > 0 ? `${refs.map((ref) => ref.digest)} ${text}` : text, "base64url");
  // The first character keeps a text from ever being taken for a template.
  return { digest: (refs.length > 0 ? "t" : "p") + digest.slice(0, DIGEST_CHARS), text, refs, wasStored: false };
}

function holeFor(literal: string, value: string): string | undefined {
  const quoted = JSON.stringify(value);
  if (quoted === literal) return HOLE.string;
  return asciiOnly(quoted) === literal ? HOLE.asciiString : undefined;
}

export class Splitter {
  readonly histories: Histories;
  /** The run that each piece ended last time. */
  private readonly runs = new WeakMap<Piece, Piece>();

  constructor(histories: Histories) {
    this.histories = histories;
  }

  /** A short template that expands to `text`, or nothing if the text must stay as it is. */
  split(text: string, earlier?: Earlier): Template<Piece> | undefined {
    const found = this.histories.in(text);
    if (earlier) return this.splitAbridged(text, found[0], earlier);
    const template = found.length > 0 ? this.carve(text, found, 0) : undefined;
    if (template) return template;
    const piece = this.pieceFor(this.histories.intern(text), 0);
    return piece && { text: HOLE.value, refs: [piece] };
  }

  private splitAbridged(
    text: string,
    rest: History | undefined,
    { messages, separator }: Earlier,
  ): Template<Piece> | undefined {
    // Masking may have left something other than a list.
    const isList = rest?.start === 1 && text.slice(rest.end) === "]" && (rest.separator || separator) === separator;
    const list = isList && this.listOf({ messages: [...messages, ...rest.messages], separator }, 0);
    if (list) return { text: `[${list.text}]`, refs: list.refs };
    return text.startsWith("[{")
      ? this.split(`[${messages.map((known) => known.text + separator).join("")}${text.slice(1)}`)
      : undefined;
  }

  private pieceFor(known: Known, nesting: number): Piece | undefined {
    const { text } = known;
    if (known.piece || !isStorable(text)) return known.piece;
    const isSplit = nesting < MAX_NESTING && text.length >= MIN_STRING_CHARS && (mayBeJson(text) || LABEL.test(text));
    const draft = isSplit ? this.carve(text, this.histories.in(text), nesting + 1) : undefined;
    if (!draft || draft.refs.length === 0) known.piece = pieceOf(text);
    else known.piece = draft.text === HOLE.value ? draft.refs[0] : pieceOf(draft.text, draft.refs);
    return known.piece;
  }

  /** Answers with nothing if the text is not JSON. JSON that is cut short is split as far as it goes. */
  private carve(text: string, histories: readonly History[], nesting: number): Template<Piece> | undefined {
    if (LABEL.test(text)) return this.carveTranscript(text, histories[0], nesting);
    const draft = new Draft();
    // Where each open container starts in the draft. A small one is never copied, since a table may have millions.
    const open: [length: number, refCount: number][] = [];
    let [copied, depth, nextHistory, isPlain] = [0, 0, 0, false];
    const copyTo = (end: number): void => {
      const part = text.slice(copied, end);
      isPlain ||= part.search(HOLES) !== -1 || !isStorable(part);
      draft.add(part);
      copied = end;
    };
    const insert = (part: Template<Piece>, end: number): void => {
      draft.add(part.text, part.refs);
      copied = end;
    };
    const leave = (end: number): void => {
      const [length, refCount] = open.pop() as [number, number];
      if (draft.length + end - copied - length < MIN_CONTAINER_CHARS) return;
      copyTo(end);
      const inner = draft.cut(length, refCount);
      draft.add(HOLE.value, [pieceOf(inner.text, inner.refs)]);
    };
    for (let at = nextToken(text, 0); at < text.length && !isPlain; at = nextToken(text, at)) {
      const [start, code, history] = [at, text.charCodeAt(at), histories[nextHistory]];
      let part: Template<Piece> | undefined;
      if (start === history?.start) {
        part = this.listOf(history, nesting);
        if (part) at = history.end;
        nextHistory++;
      } else if (code === QUOTE) {
        at = endOfString(text, start);
        if (at === -1) break;
        if (at - start >= MIN_STRING_CHARS && text[at] !== ":") part = this.stringOf(text.slice(start, at), nesting);
      } else if (opens(code)) {
        at++;
        if (++depth <= MAX_DEPTH) open.push([draft.length + start - copied, draft.refs.length]);
      } else if (closes(code) && depth > 0) {
        at++;
        if (depth-- <= MAX_DEPTH) leave(at);
      } else return undefined;
      if (!part) continue;
      copyTo(start);
      insert(part, at);
    }
    while (open.length > 0) leave(text.length);
    copyTo(text.length);
    return isPlain ? undefined : draft.cut(0, 0);
  }

  private carveTranscript(text: string, history: History | undefined, nesting: number): Template<Piece> | undefined {
    if (history) return history.end === text.length ? this.listOf(history, nesting) : undefined;
    const label = text.slice(0, text.indexOf(" ") + 1);
    const content = this.pieceFor(this.histories.intern(text.slice(label.length)), nesting);
    return content && { text: detached(label + HOLE.value), refs: [content] };
  }

  private stringOf(literal: string, nesting: number): Template<Piece> | undefined {
    const value = valueOfString(literal);
    const hole = value === undefined ? undefined : holeFor(literal, value);
    const piece = hole && this.pieceFor(this.histories.intern(value as string), nesting);
    return piece ? { text: hole as string, refs: [piece] } : undefined;
  }

  /**
   * A history as a tree: messages in runs, and runs in longer runs. A run ends where a digest says so, not at a count.
   * So a history that grows, or is trimmed at its start, shares nearly all its runs with the one before.
   */
  private listOf({ messages, separator }: Earlier, nesting: number): Template<Piece> | undefined {
    let level: Piece[] = [];
    for (const message of messages) {
      const piece = this.pieceFor(message, nesting);
      if (!piece) return undefined;
      level.push(piece);
    }
    let [holes, refs]: [string[], Piece[]] = [[], []];
    for (let hole: string = HOLE.value; level.length > 0; hole = HOLE.run) {
      const runs: Piece[] = [];
      let first = 0;
      for (let end = 2; end <= level.length; end++) {
        const endsRun = (level[end - 1] as Piece).digest.charCodeAt(1) % RUN_LENGTH === 0;
        if (end - first < (endsRun ? 2 : MAX_RUN_LENGTH)) continue;
        runs.push(this.runOf(level.slice(first, end), hole, separator));
        first = end;
      }
      const rest = level.slice(first);
      [holes, refs, level] = [[...rest.map(() => hole), ...holes], [...rest, ...refs], runs];
    }
    return { text: holes.join(separator), refs };
  }

  private runOf(refs: readonly Piece[], hole: string, separator: string): Piece {
    const text = hole + (separator + hole).repeat(refs.length - 1);
    const last = refs.at(-1) as Piece;
    let run = this.runs.get(last);
    if (run?.text !== text || run.refs.some((ref, place) => ref !== refs[place])) {
      run = pieceOf(detached(text), refs);
      this.runs.set(last, run);
    }
    return run;
  }
}
