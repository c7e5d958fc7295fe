/** The dashboard and the command line import this file. */
import type { MeanScore, RunFeedback } from "./types.ts";

export const isThumbsDown = ({ score }: RunFeedback): boolean => score !== null && score <= 0;

/** Such as "thumbs 0". */
export function scoreText({ name, score, label }: RunFeedback): string {
  return [name, score === null ? null : Number(score.toPrecision(4)), label].filter((part) => part !== null).join(" ");
}

/** Such as "0.75 (4 scores)". */
export function meanText({ mean, count }: MeanScore): string {
  return `${Number(mean.toPrecision(3))} (${count} ${count === 1 ? "score" : "scores"})`;
}

/** A row for each name that either side has scores of. */
export function meanRows(...sides: (readonly MeanScore[])[]): { name: string; means: (string | undefined)[] }[] {
  const texts = sides.map((side) => new Map(side.map((mean) => [mean.name, meanText(mean)])));
  const names = [...new Set(sides.flat().map(({ name }) => name))].sort();
  return names.map((name) => ({ name, means: texts.map((side) => side.get(name)) }));
}
