import { isJsonText } from "../../core/json-text.ts";
import type { Range } from "../../core/redaction/secrets.ts";
import { scanResult } from "./detect.ts";
import type { Passage } from "./passages.ts";

export const REMOVED = "[removed by Belay: suspected prompt injection]";
/** An injection often runs on, so a sentence beside a flagged one goes too if it scores this share of the threshold. */
const NEIGHBOUR_SHARE = 0.1;
const MAX_GAP = 4;

/** The runs of suspect passages that hold a flagged one. */
function offendingRuns(texts: readonly string[], passages: readonly Passage[], threshold: number): Passage[] {
  const runs: Passage[] = [];
  for (const passage of passages) {
    if (passage.score < threshold * NEIGHBOUR_SHARE) continue;
    const last = runs.at(-1);
    const gap = last?.textIndex === passage.textIndex && texts[last.textIndex]?.slice(last.end, passage.start);
    if (last && typeof gap === "string" && gap.length <= MAX_GAP && !/\n|\\n/.test(gap)) {
      runs[runs.length - 1] = { ...last, end: passage.end, score: Math.max(last.score, passage.score) };
    } else runs.push(passage);
  }
  return runs.filter(({ score }) => score >= threshold);
}

function cut(text: string, ranges: readonly Range[]): string {
  const isJson = isJsonText(text);
  let kept = "";
  let position = 0;
  for (const [start, end] of ranges) {
    kept += text.slice(position, start) + REMOVED;
    // Never past the end of a JSON string.
    position = isJson ? start + (/^(?:[^"\\]|\\.)*/s.exec(text.slice(start, end))?.[0].length ?? 0) : end;
  }
  kept += text.slice(position);
  return isJson && !isJsonText(kept) ? JSON.stringify(REMOVED) : kept;
}

/** For each text of a result that holds a flagged sentence, that text without it. JSON text stays valid. */
export function quarantined(value: unknown, request: string | undefined, threshold: number): Map<string, string> {
  const { texts, passages } = scanResult(value, request);
  const ranges = new Map<number, Range[]>();
  for (const { textIndex, start, end } of offendingRuns(texts, passages, threshold)) {
    if (!ranges.has(textIndex)) ranges.set(textIndex, []);
    ranges.get(textIndex)?.push([start, end]);
  }
  return new Map(Array.from(ranges, ([index, own]) => [texts[index] as string, cut(texts[index] as string, own)]));
}
