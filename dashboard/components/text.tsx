import type { ComponentChildren, VNode } from "preact";
import { codesOf, invisibleIn, type Range } from "../invisible.ts";
import { directionOf, hasRightToLeft } from "../text-direction.ts";

/** Cuts a text at ranges that are in order and apart. */
function cut(
  text: string,
  ranges: readonly Range[],
  inside: (piece: string) => ComponentChildren,
  outside: (piece: string) => ComponentChildren,
): ComponentChildren[] {
  const pieces = ranges.flatMap(([start, end], place) => [
    outside(text.slice(ranges[place - 1]?.[1] ?? 0, start)),
    inside(text.slice(start, end)),
  ]);
  return [...pieces, outside(text.slice(ranges.at(-1)?.[1] ?? 0))];
}

const invisible = (run: string): VNode => (
  <mark class="invisible" dir="ltr" title="Invisible characters">
    {codesOf(run)}
  </mark>
);

const revealed = (text: string): ComponentChildren => cut(text, invisibleIn(text), invisible, (piece) => piece);
const highlighted = (text: string): VNode => <mark class="hit">{revealed(text)}</mark>;

/** The part of each range that lies in a piece of the text, counted from that piece's start. */
export function within(ranges: readonly Range[], start: number, length: number): Range[] {
  return ranges
    .map(([from, to]): Range => [Math.max(0, from - start), Math.min(length, to - start)])
    .filter(([from, to]) => from < to);
}

/** Text that Belay did not write. Each line reads in its own direction, and invisible characters show as their codes. */
export function Text({ of: text, hits = [] }: { of: string; hits?: readonly Range[] }): VNode {
  if (!hasRightToLeft(text)) return <>{cut(text, hits, highlighted, revealed)}</>;
  return (
    <>
      {[...text.matchAll(/[^\n]+|\n+/g)].map(({ 0: line, index }) => (
        <bdi key={index} dir={directionOf(line)}>
          {cut(line, within(hits, index, line.length), highlighted, revealed)}
        </bdi>
      ))}
    </>
  );
}
