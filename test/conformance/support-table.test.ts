import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/install-apps.ts";

const read = (...path) => readFileSync(join(ROOT, ...path), "utf8");
const here = import.meta.dirname;

const modules = await Promise.all(
  readdirSync(join(here, "adapters")).map((file) => import(join(here, "adapters", file))),
);
const adapters = modules.flatMap(Object.entries).filter(([, value]) => value?.drive);

const [, section] = read("test", "conformance", "README.md").match(/^## Support\n(.*)/ms);
const rows = [...section.matchAll(/^\|(.*)\|$/gm)].slice(2).map(([, row]) => row.split("|").map((cell) => cell.trim()));

test("the support table has a row for each adapter that the suite runs, and no other", () => {
  const suites = readdirSync(here).filter((file) => file.endsWith(".test.ts"));
  const run = suites.flatMap((file) =>
    [...read("test", "conformance", file).matchAll(/^conform\((\w+)\)/gm)].map(([, name]) => name),
  );
  expect(run.sort()).toEqual(adapters.map(([exported]) => exported).sort());
  expect(rows.map(([name]) => name).sort()).toEqual(adapters.map(([, { name }]) => name).sort());
});

test.each(adapters.map(([, adapter]) => adapter))("the row of $name gives its versions and exemptions", (adapter) => {
  const [, tested, exempt] = rows.find(([name]) => name === adapter.name);
  expect(exempt).toBe(Object.keys({ ...adapter.exempt, ...adapter.exemptFormats }).join(", ") || "none");
  if (!tested.includes("`")) return;

  const claimed = [...tested.matchAll(/`([^`]+)` ([\d., ]*\d)/g)].flatMap(([, name, versions]) =>
    versions.split(", ").map((version) => `${name} ${version}`),
  );
  const installed = adapter.packages.map((folder) => {
    const { dependencies } = JSON.parse(read("test", "apps", folder, "package.json"));
    return Object.entries(dependencies).map((pair) => pair.join(" "));
  });
  expect(installed.flat()).toEqual(expect.arrayContaining(claimed));
  expect(installed.filter((packages) => !claimed.some((each) => packages.includes(each)))).toEqual([]);
});

test("the manual gives the oldest tested version of each framework", () => {
  const listed = [...read("docs", "integrations.md").matchAll(/^\|[^|]*`([^`]+)`[^|`]*\| ([\d.]+) /gm)];
  expect(listed.length).toBeGreaterThan(10);
  for (const [, name, version] of listed) expect(section).toContain(`\`${name}\` ${version}`);
});
