import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { defineGuard } from "../../core/pipeline/guard.ts";
import { retire } from "../../sdk/retired-guards.ts";
import { runApp, startApp } from "../support/app.ts";
import { callTool, usePipeline } from "../support/pipeline.ts";
import { writeFiles } from "../support/temp.ts";

const SETUP = `
  const { addGuard, evaluate, loadPolicy, session, tool } = await load("belay-otel");
  const call = (name, args = {}) => session("one", () => tool(name, () => "ran")(args)).catch((error) => error.guard);`;

/** An app that calls the tool named on each line of its input, until that ends. */
async function startAsking(options, setup = "") {
  const source = `${SETUP}${setup}
    const { createInterface } = await load("node:readline");
    console.log("ready");
    for await (const line of createInterface({ input: process.stdin })) console.log(line, await call(line.split(" ")[1], { line }));`;
  const app = await startApp(source, options);
  await app.printed(/ready/);
  let asked = 0;
  return {
    ...app,
    async ask(name) {
      app.child.stdin.write(`${++asked} ${name}\n`);
      return (await app.printed(new RegExp(`^${asked} ${name} (.*)\n`, "m")))[1];
    },
    async change(files, message) {
      const seen = app.output.stderr.length;
      writeFiles(app.folder, files);
      await vi.waitUntil(() => message.test(app.output.stderr.slice(seen)), { timeout: 30_000 });
    },
  };
}

test("an edit takes effect, a bad one does not, and counts and guards in code survive both", async () => {
  const policy = (denied) => `registry: { denied: [${denied}] }\ntools: { once: { max_calls: 1 } }\n`;
  const inCode =
    'addGuard({ name: "house", tool: (call) => (call.tool === "mine" ? { action: "block", reason: "no" } : undefined) });';
  const app = await startAsking({ policy: policy("a") }, inCode);
  expect([await app.ask("a"), await app.ask("b"), await app.ask("once")]).toEqual(["registry", "ran", "ran"]);

  await app.change({ "belay.yaml": policy("b") }, /reloaded/);
  expect([await app.ask("a"), await app.ask("b")]).toEqual(["ran", "registry"]);

  await app.change({ "belay.yaml": "registri: {}" }, /belay\.yaml:1: .*"registry".*stays in force/s);
  await app.change({ "belay.yaml": "" }, /empty.*stays in force/s);
  expect([await app.ask("b"), await app.ask("once"), await app.ask("mine")]).toEqual([
    "registry",
    "max_calls",
    "house",
  ]);

  app.child.stdin.end();
  expect((await app.done).code).toBe(0);
  expect(new Set(app.sink.spans.map(({ attributes }) => attributes["belay.policy.hash"])).size).toBe(2);
});

test("a rule pack is found beside the policy, and reloads too", async () => {
  const pack = (word) => `\ufeffname: house\r\nversion: 1\r\nrules:\r\n  - { name: word, keywords: [${word}] }\r\n`;
  const files = { "config/policy.yaml": "rule_packs: [packs/house.yaml]", "config/packs/house.yaml": pack("apple") };
  const app = await startAsking({ files, env: { BELAY_CONFIG: join("config", "policy.yaml") } });
  expect([await app.ask("apple"), await app.ask("pear")]).toEqual(["content", "ran"]);
  await app.change({ "config/packs/house.yaml": pack("pear") }, /reloaded/);
  expect([await app.ask("apple"), await app.ask("pear")]).toEqual(["ran", "content"]);
});

test("loadPolicy takes a path or text, and an unusable one changes nothing", async () => {
  const source = `${SETUP}
    const state = async () => console.log(await call("a"), await call("b"), (await evaluate("apple")).allowed);
    await state();
    console.log(loadPolicy("other.yaml").mode);
    await state();
    loadPolicy("{ registry: { denied: [b] }, rules: [{ name: word, keywords: [apple] }] }");
    for (const bad of ["mode: blok", "gone.yaml", ""]) try { loadPolicy(bad); } catch (error) { console.log(error.name); }
    await state();`;
  const { stdout, code } = await runApp(source, {
    preload: false,
    files: { "other.yaml": "registry: { denied: [a] }" },
  });
  expect(stdout).toBe(
    `ran ran true\nblock\nregistry ran true\n${"ConfigurationError\n".repeat(3)}ran registry false\n`,
  );
  expect(code).toBe(0);
});

test("the pattern engine loads only for a policy that has patterns", async () => {
  const source = `${SETUP}
    await call("a", { text: "rm -rf /" });
    console.log(Object.keys(require.cache).some((file) => file.includes("re2js")));`;
  const policies = [undefined, "mode: block", "rules: [{ name: a, pattern: x }]"];
  const runs = await Promise.all(policies.map((policy) => runApp(source, { format: "cjs", policy })));
  expect(runs.map(({ stdout }) => stdout.trim())).toEqual(["false", "false", "true"]);
});

test.each([
  ["house.mjs", "export default {", "export default"],
  ["house.cjs", "module.exports = { name: 'no checks' }", "module.exports ="],
])("an edit that names a broken %s waits until the module is mended", async (file, broken, exporting) => {
  const app = await startAsking({ policy: "registry: { denied: [a] }" });
  await app.change({ [file]: broken, "belay.yaml": `guards: [./${file}]` }, /cannot load.*stays in force/s);
  expect([await app.ask("a"), await app.ask("b")]).toEqual(["registry", "ran"]);
  await app.change({ [file]: `${exporting} { name: "house", tool: (call) => call.tool !== "b" }` }, /reloaded/);
  expect([await app.ask("a"), await app.ask("b")]).toEqual(["ran", expect.stringContaining("house")]);
});

test("a replaced policy's guards are shut down, once the calls under way have ended", async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const shutdown = vi.fn();
  const guards = [defineGuard({ name: "old", shutdown })];
  usePipeline({ guards });
  await callTool("slow", {}, () => {
    retire(guards);
    vi.advanceTimersByTime(10_000);
  });
  expect(shutdown).not.toHaveBeenCalled();
  vi.advanceTimersByTime(10_000);
  expect(shutdown).toHaveBeenCalledOnce();
});
