import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, test } from "vitest";
import { generatedPages } from "../../scripts/reference.js";
import { ROOT } from "../support/install-apps.ts";
import { MANUAL, read } from "./pages.ts";

function markdownIn(folder) {
  return readdirSync(join(ROOT, folder), { withFileTypes: true }).flatMap((entry) => {
    if (/^(?:\.|node_modules$|dist$)/.test(entry.name)) return [];
    const path = join(folder, entry.name);
    return entry.isDirectory() ? markdownIn(path) : path.endsWith(".md") ? [path] : [];
  });
}

function anchorsOf(page) {
  const headings =
    read(page)
      .replace(/^```[\s\S]*?^```/gm, "")
      .match(/(?<=^#+ ).*/gm) ?? [];
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

test("the index leads to every page", () => {
  const index = read("docs/README.md");
  expect(MANUAL.filter((page) => !index.includes(`](${basename(page)})`))).toEqual(["docs/README.md"]);
});

test("every link leads somewhere", () => {
  const broken = markdownIn("").flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)/g)]
      .filter(([, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page;
        return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test.each(Object.entries(generatedPages()))("%s is what `npm run docs` makes", (page, text) => {
  expect(read(page)).toBe(text);
});
