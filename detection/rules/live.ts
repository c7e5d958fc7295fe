import type { LiveScan } from "../../core/pipeline/guard.ts";
import { fold, unfinishedLength, unfoldRanges } from "../fold.ts";
import type { Rule, Watcher } from "./rule.ts";

interface Piece {
  readonly text: string;
  readonly start: number;
  readonly foldedStart: number;
  readonly foldedEnd: number;
}

/** Follows several rules as one. */
function together(watches: readonly (() => Watcher)[]): Watcher {
  const watchers = watches.map((watch) => watch());
  return (text, offset) => {
    let heldFrom = Infinity;
    for (const watcher of watchers) heldFrom = Math.min(heldFrom, watcher(text, offset));
    return heldFrom;
  };
}

/** Follows a stream as it reads, and answers in offsets of the stream as it is written. */
function folding(watcher: Watcher): Watcher {
  /** Those from `first` on may hold the start of a match. */
  let pieces: Piece[] = [];
  let first = 0;
  let foldedEnd = 0;
  let held = { folded: Infinity, written: Infinity };
  return (text, start) => {
    const [folded, foldedStart] = [fold(text), foldedEnd];
    foldedEnd += folded.length;
    const from = watcher(folded, foldedStart);
    if (from === Infinity) {
      if (pieces.length > 0) [pieces, first] = [[], 0];
      return from;
    }
    pieces.push({ text, start, foldedStart, foldedEnd });
    if (from === held.folded) return held.written;
    while ((pieces[first] as Piece).foldedEnd <= from) first++;
    const piece = pieces[first] as Piece;
    const within = from - piece.foldedStart;
    held = { folded: from, written: piece.start + (unfoldRanges(piece.text, [[within, within + 1]])[0]?.[0] ?? 0) };
    return held.written;
  };
}

/** Clears a stream up to where one of the rules has matched or still could, as the text is written or as it reads. */
export function liveScan(rules: readonly Rule[]): LiveScan {
  const watches = rules.flatMap(({ watch }) => watch ?? []);
  if (watches.length < rules.length) return () => 0;
  const [written, read] = [together(watches), folding(together(watches))];
  let carried = "";
  let done = 0;
  return (piece) => {
    const all = carried + piece;
    const text = all.slice(0, all.length - unfinishedLength(all));
    carried = all.slice(text.length);
    const heldFrom = Math.min(written(text, done), read(text, done));
    done += text.length;
    return Math.min(heldFrom, done);
  };
}
