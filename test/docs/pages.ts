import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../support/install-apps.ts";

export const read = (page) => readFileSync(join(ROOT, page), "utf8");

export const MANUAL = readdirSync(join(ROOT, "docs"))
  .filter((name) => name.endsWith(".md"))
  .map((name) => `docs/${name}`);

/** A page's fenced blocks. `file` is the name in a first line of comment, and `runBy` the test that a comment above names. */
export function blocksOf(page) {
  const text = read(page);
  return [...text.matchAll(/^(?:<!-- run by (\S+) -->\n+)?```(\w*)\n([\s\S]*?)^```/gm)].map((block) => {
    const [, runBy, language, source] = block;
    const [, file] = source.match(/^(?:#|\/\/) ([\w./-]+\.\w+)\n/) ?? [];
    return { runBy, language, source, file, line: text.slice(0, block.index).split("\n").length };
  });
}
