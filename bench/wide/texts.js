/** Inputs that nothing in Belay was tuned to: seeded excerpts of Node's API reference, which mixes prose and code. */
import { readFileSync } from "node:fs";
import { join } from "node:path";

const REFERENCE = join(import.meta.dirname, "..", "..", "node_modules", "@types", "node");
const SOURCE = ["http", "stream", "net", "test", "buffer", "events", "util"]
  .map((name) => readFileSync(join(REFERENCE, `${name}.d.ts`), "utf8").replace(/^ *\/?\*+\/? ?/gm, ""))
  .join("\n");
const PEOPLE = ["Ann Lee", "Zoë Müller", "Игорь Петров", "山田 花子", "José Núñez"];

let serial = 0;

/** No two are the same. */
export function excerpt(chars) {
  const start = (++serial * 7919) % (SOURCE.length - chars);
  // Through JSON, as real text arrives: one flat string.
  return JSON.parse(JSON.stringify(`${serial}. ${SOURCE.slice(start, start + chars)}`.slice(0, chars)));
}

/** What a search tool returns, in about 250 characters a hit. */
export function searchHits(count) {
  return Array.from({ length: count }, () => ({
    text: excerpt(160),
    url: `https://docs.example.org/page/${serial}`,
    author: PEOPLE[serial % PEOPLE.length],
  }));
}
