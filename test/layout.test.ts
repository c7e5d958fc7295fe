import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "./support/install-apps.ts";

const MAY_IMPORT = {
  core: [],
  instrumentations: ["core"],
  storage: ["core"],
  guards: ["core", "storage"],
  exporter: ["core"],
  sdk: ["core", "instrumentations", "storage", "guards", "exporter"],
  collector: ["core", "storage", "guards", "exporter"],
  gateway: ["core", "sdk"],
  cli: ["core", "instrumentations", "storage", "guards", "exporter", "sdk", "collector", "gateway"],
};

const folders = Object.keys(MAY_IMPORT).filter((folder) => readdirSync(ROOT).includes(folder));

test.each(folders)("%s imports only what it may", (folder) => {
  const files = readdirSync(join(ROOT, folder), { recursive: true }).filter((name) => /\.tsx?$/.test(name));
  const crossings = files.flatMap((name) => {
    const file = join(ROOT, folder, name);
    const specifiers = readFileSync(file, "utf8").matchAll(/(?:from |import |import\(|require\()"(\.[^"]+)"/g);
    return [...specifiers]
      .map(([, specifier]) => relative(ROOT, join(dirname(file), specifier)))
      .filter((target) => ![folder, ...MAY_IMPORT[folder]].includes(target.split(sep)[0]))
      .map((target) => `${name} imports ${target}`);
  });
  expect(files).not.toEqual([]);
  expect(crossings).toEqual([]);
});
