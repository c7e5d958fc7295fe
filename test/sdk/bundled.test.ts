import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { appFolder, runApp } from "../support/app.ts";
import { ROOT } from "../support/install-apps.ts";
import { start } from "../support/process.ts";
import { writeFiles } from "../support/temp.ts";

const turns = [{ calls: [{ id: "call_1", name: "pay", args: { amount: 5000 } }] }, { text: "Done." }];
/** CommonJS dependencies inside an ES bundle need a `require` for Node's own modules. */
const banner = {
  js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
};

function example() {
  const folder = appFolder("oldest", { "package.json": '{ "type": "module" }' });
  cpSync(join(ROOT, "examples", "bundled"), folder, { recursive: true });
  return folder;
}

function inlineAll(folder, entry, format) {
  const outfile = join(folder, "out", format === "esm" ? "agent.mjs" : "agent.cjs");
  const esm = format === "esm" && { banner };
  return build({
    entryPoints: [join(folder, entry)],
    outfile,
    bundle: true,
    format,
    platform: "node",
    logLevel: "error",
    ...esm,
  }).then(() => outfile);
}

test("the bundled example, which keeps its framework external, is guarded", async () => {
  const folder = example();
  symlinkSync(join(ROOT, "node_modules", "esbuild"), join(folder, "..", "node_modules", "esbuild"));
  expect(await start(process.execPath, ["build.js"], { cwd: folder }).done).toMatchObject({ code: 0 });
  const run = await runApp(`await load("./out/agent.mjs");`, { folder, turns });
  expect(run).toMatchObject({ stdout: "Done.\n", stderr: "" });
  expect(run.span("execute_tool pay").attributes["belay.guard.action"]).toBe("deny");
});

test("an inlined framework is reported", async () => {
  const folder = example();
  await inlineAll(folder, "agent.js", "esm");
  const { stderr } = await runApp(`await load("./out/agent.mjs");`, { folder, turns });
  expect(stderr).toMatch(/a request to a model passed no hook/);
});

test.each([
  ["esm", false],
  ["cjs", false],
  ["esm", true],
])("the library guards when it is inlined itself, as %s, with preload %s", async (format, preload) => {
  const folder = example();
  writeFiles(folder, {
    "library.js": `
      import { tool, VetoError } from "belay-otel";
      const pay = tool("pay", ({ amount }) => "paid " + amount);
      pay({ amount: 5 }).then(console.log).then(() => pay({ amount: 5000 })).catch((error) => console.log(error instanceof VetoError));`,
  });
  const bundle = await inlineAll(folder, "library.js", format);
  const run = await runApp(`await load(${JSON.stringify(bundle)});`, { folder, preload });
  expect(run).toMatchObject({ stdout: "paid 5\ntrue\n", stderr: "" });
  expect(run.spans).toHaveLength(2);
});
