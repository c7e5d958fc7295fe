import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { copyPackageInto } from "../support/installed-package.ts";
import { startModel } from "../support/model.ts";
import { CLI, start } from "../support/process.ts";
import { startSink } from "../support/sink.ts";
import { writeFiles } from "../support/temp.ts";
import { bun, deno, INSTALL, installRuntimes, MODULES, QUIET } from "./runtimes/programs.ts";

const NODE_OPTIONS = "--import belay-otel/register";
const POLICY = "tools:\n  pay:\n    deny_if: args.amount > 1000\n";
const calls = [5, 5000].map((amount) => ({ id: `call_${amount}`, name: "pay", args: { amount } }));
const turns = ({ messages }) => (messages.length === 1 ? { calls } : { text: "Done." });

beforeAll(() => {
  installRuntimes();
  copyPackageInto(INSTALL);
  writeFiles(INSTALL, { "package.json": '{ "dependencies": { "belay-otel": "*", "openai": "*" } }' });
}, 600_000);

async function project(files) {
  const cwd = mkdtempSync(join(INSTALL, "app-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  writeFiles(cwd, { "belay.yaml": POLICY, ...files });
  const [model, sink] = await Promise.all([startModel(turns), startSink()]);
  const folders = { BELAY_STATE_DIR: join(cwd, ".state"), DENO_DIR: join(cwd, ".deno") };
  const settings = { ...QUIET, ...model.env, ...folders, OTEL_EXPORTER_OTLP_ENDPOINT: sink.url };
  const launch = ([command, ...args], env) => start(command, args, { cwd, env: { ...settings, ...env } });
  const run = (...args) => launch(...args).done;
  const actions = () =>
    sink.spans.flatMap(({ name, attributes }) => (name === "execute_tool pay" ? attributes["belay.guard.action"] : []));
  return { launch, run, actions: () => actions().sort() };
}

const PAY = `
  const paid = [];
  const pay = ({ amount }) => paid.push(amount);
  await new OpenAI({ dangerouslyAllowBrowser: true }).chat.completions.runTools({
    model: "gpt-4o-mini",
    messages: [{ role: "user", content: "Pay both." }],
    tools: [{ type: "function", function: { name: "pay", function: pay, parse: JSON.parse, parameters: {} } }],
    stream: Boolean(process.env.STREAM),
  }).done();`;
const AGENT = { "app.mjs": `import OpenAI from "openai";${PAY}console.log(paid.join());` };
const GUARDED = { stdout: "5\n", stderr: "", code: 0 };
const REQUEST = `
  const url = process.env.OPENAI_BASE_URL + "/chat/completions";
  const init = { method: "POST", body: JSON.stringify({ model: "m", messages: [{ role: "user", content: "Pay." }] }) };`;

describe.each([
  ["Bun", () => [...bun(), "--preload", "belay-otel/register"], bun],
  ["Deno", () => [...deno(), "--preload", "npm:belay-otel/register"], deno],
])("%s", (_, preloaded, plain) => {
  test.each(["", "streamed"])("the denied payment does not run %s", async (STREAM) => {
    const { run, actions } = await project(AGENT);
    expect(await run([...preloaded(), "app.mjs"], { STREAM })).toMatchObject(GUARDED);
    expect(actions()).toEqual(["allow", "deny"]);
  });

  test("a ledgered effect runs once across processes, and spans survive process.exit", async () => {
    const { run, actions } = await project({
      "belay.yaml": "tools: { refund: { ledger: true, id_from: [order] } }",
      "app.mjs": `
        import { tool } from "belay-otel";
        console.log(await tool("refund", () => (console.log("ran"), "refunded"))({ order: "A1" }));
        await tool("pay", () => {})({ amount: 5 });
        process.exit(0);`,
    });
    expect(await run([...preloaded(), "app.mjs"])).toMatchObject({ stdout: "ran\nrefunded\n", stderr: "" });
    expect(await run([...preloaded(), "app.mjs"])).toMatchObject({ stdout: "refunded\n", stderr: "" });
    expect(actions()).toEqual(["allow", "allow"]);
  });

  test("a signal still ends the process, and its spans arrive", async () => {
    const { launch, actions } = await project({ "app.mjs": `${AGENT["app.mjs"]} setInterval(() => {}, 1000);` });
    const app = launch([...preloaded(), "app.mjs"], { OTEL_BSP_SCHEDULE_DELAY: "600000" });
    await app.printed(/5/);
    app.child.kill("SIGTERM");
    expect(await app.done).toMatchObject({ signal: "SIGTERM", stderr: "" });
    expect(actions()).toEqual(["allow", "deny"]);
  }, 30_000);

  test("an app that handles a signal gets it once, and ends as it chooses", async () => {
    const { launch, actions } = await project({
      "app.mjs": `
        const listen = globalThis.Deno?.addSignalListener ?? process.on.bind(process);
        listen("SIGTERM", () => (console.log("closing"), setTimeout(() => process.exit(3), 200)));
        setInterval(() => {}, 1000);
        ${AGENT["app.mjs"]}`,
    });
    const app = launch([...preloaded(), "app.mjs"]);
    await app.printed(/5/);
    app.child.kill("SIGTERM");
    expect(await app.done).toMatchObject({ stdout: "5\nclosing\n", code: 3 });
    expect(actions()).toEqual(["allow", "deny"]);
  }, 30_000);

  test.each(["", 'import { Worker } from "node:worker_threads";'])("a worker is guarded %s", async (imports) => {
    const { launch } = await project({
      "agent.mjs": AGENT["app.mjs"],
      "app.mjs": `${imports} new Worker(new URL("./agent.mjs", import.meta.url), { type: "module" });`,
    });
    const [paid] = await launch([...preloaded(), "app.mjs"]).printed(/.*\n/);
    expect(paid).toBe("5\n");
  });

  test.each(["its own server", "node:http"])("identity headers name the user on %s", async (server) => {
    const { run } = await project({
      "belay.yaml": `identity: { user: x-user }\ntools: { pay: { deny_if: 'user.id != "ann"' } }`,
      "app.mjs": `
        import { createServer } from "node:http";
        import { tool } from "belay-otel";
        const pay = () => tool("pay", async () => "paid")({}).catch(() => "denied");
        const handler = async () => new Response(await pay(), { headers: { "content-type": "text/event-stream" } });
        const address = { hostname: "127.0.0.1", port: 0 };
        const port = await new Promise((resolve) => {
          if (${server === "node:http"})
            createServer(async (_, response) => response.end(await pay())).listen(0, address.hostname, function () { resolve(this.address().port); });
          else if (globalThis.Bun) resolve(Bun.serve({ ...address, fetch: handler, routes: { "/route": { GET: handler } } }).port);
          else Deno.serve({ ...address, onListen: ({ port }) => resolve(port) }, handler);
        });
        const ask = ([path, user]) => fetch("http://127.0.0.1:" + port + path, { headers: { "x-user": user } }).then((response) => response.text());
        console.log((await Promise.all([["/", "ann"], ["/", "bob"], ["/route", "ann"]].map(ask))).join());
        process.exit(0);`,
    });
    expect(await run([...preloaded(), "app.mjs"])).toMatchObject({ stdout: "paid,denied,paid\n", stderr: "" });
  });

  test("an unusable policy stops the app", async () => {
    const { run } = await project({ ...AGENT, "belay.yaml": "tols: {}" });
    expect(await run([...preloaded(), "app.mjs"])).toMatchObject({ stdout: "", code: 78 });
  });

  test("a model's WebSocket is refused", async () => {
    const { run } = await project({
      "app.mjs": 'new WebSocket(process.env.OPENAI_BASE_URL.replace("http", "ws") + "/responses");',
    });
    expect(await run([...preloaded(), "app.mjs"])).toMatchObject({ code: 1, stderr: expect.stringMatching(/refused/) });
  });

  test("NODE_OPTIONS counts in an app that imports the library", async () => {
    const { run } = await project({ "app.mjs": `import "belay-otel";${AGENT["app.mjs"]}` });
    expect(await run([...plain(), "app.mjs"], { NODE_OPTIONS })).toMatchObject(GUARDED);
  });
});

test("each WebSocket of Bun's server has its own user and limits, with options from a class", async () => {
  const { run } = await project({
    "belay.yaml": `identity: { user: x-user }\ntools: { pay: { max_calls: 1, deny_if: 'user.id != "ann"' } }`,
    "app.mjs": `
      import { tool } from "belay-otel";
      const pay = () => tool("pay", async () => "paid")({}).catch(() => "denied");
      class App {
        #port = 0;
        hostname = "127.0.0.1";
        websocket = { message: async (socket) => socket.send(await pay()) };
        get port() { return this.#port; }
        fetch(request, server) { server.upgrade(request); }
      }
      const { port } = Bun.serve(new App());
      for (const user of ["ann", "ann", "bob"]) {
        const socket = new WebSocket("ws://127.0.0.1:" + port, { headers: { "x-user": user } });
        await new Promise((resolve) => (socket.onopen = resolve));
        const ask = () => new Promise((resolve) => ((socket.onmessage = ({ data }) => resolve(data)), socket.send("Pay.")));
        console.log(await ask(), await ask());
      }
      process.exit(0);`,
  });
  const { stdout, stderr } = await run([...bun(), "--preload", "belay-otel/register", "app.mjs"]);
  expect(stdout, stderr).toBe("paid denied\npaid denied\ndenied denied\n");
});

test("Bun is guarded under NODE_OPTIONS when npm starts it", async () => {
  const { run } = await project({
    ...AGENT,
    "package.json": JSON.stringify({ scripts: { start: `${bun().join(" ")} run app.mjs` } }),
  });
  const env = { NODE_OPTIONS, npm_config_update_notifier: "false" };
  expect(await run(["npm", "start", "--silent"], env)).toMatchObject(GUARDED);
});

test.each([undefined, 'preload = "./own.js"\n[test]\nroot = "."', "preload = [\n  './own.js',\n]"])(
  "after belay init, a Bun project is guarded with no flag, and its doctor passes (%j)",
  async (bunfig) => {
    const files = { ...AGENT, "bun.lock": "", "own.js": "", ...(bunfig && { "bunfig.toml": bunfig }) };
    const { run } = await project(files);
    const belay = (...args) => run([process.execPath, CLI, ...args]);
    expect(await belay("doctor")).toMatchObject({ code: 1, stdout: expect.stringContaining("bunfig.toml") });
    await belay("init", "-o", "other.yaml");
    expect(await run([...bun(), "app.mjs"])).toMatchObject(GUARDED);
    expect((await belay("doctor")).stdout).not.toContain("Not guarded");
  },
);

test("Bun's own undici and node-fetch are judged, and a request that cannot be stops the app", async () => {
  const { run } = await project({
    "app.mjs": `
      import { text } from "node:stream/consumers";
      import nodeFetch from "node-fetch";
      import { fetch } from "undici";
      ${REQUEST}
      const { body } = await nodeFetch(url, init);
      console.log(typeof body.pipe);
      for (const reply of [await text(body), await (await fetch(url, init)).text()])
        console.log(JSON.parse(reply).choices[0].message.tool_calls.map(({ id }) => id).join());
      console.log(await (await Bun.fetch(url, init)).text());`,
  });
  expect(await run([...bun(), "--preload", "belay-otel/register", "app.mjs"])).toMatchObject({
    stdout: "function\ncall_5\ncall_5\n",
    stderr: expect.stringContaining("global fetch"),
    code: 78,
  });
});

const PAYS = `test("pays", async () => {${PAY}expect(paid).toEqual([5]); }, 60000);`;
/** Jest's jsdom has no fetch, so its users bring that of undici, or let in Node's own. */
const POLYFILL = `
  const { TextDecoder, TextEncoder } = require("node:util");
  const { MessagePort } = require("node:worker_threads");
  Object.assign(globalThis, { TextDecoder, TextEncoder, MessagePort }, require("node:stream/web"), require("node:timers"));
  performance.markResourceTiming = () => {};
  const { fetch, Headers, Request, Response } = require("undici");
  Object.assign(globalThis, { fetch, Headers, Request, Response });`;
const WITH_NODE_FETCH = `
  module.exports = class extends require("jest-environment-jsdom").TestEnvironment {
    constructor(...args) {
      super(...args);
      Object.assign(this.global, { fetch, Headers, Request, Response, AbortController, TextEncoder, TextDecoder });
    }
  };`;
const WAYS = ["node", "jsdom"].flatMap((environment) => ["preload", "setup file"].map((way) => [environment, way]));

test.each(WAYS)("Jest in its %s environment is guarded by the %s", async (environment, way) => {
  const usesUndici = environment === "jsdom" && way === "setup file";
  const testEnvironment = environment === "jsdom" && !usesUndici ? "./environment.js" : environment;
  const source = `${usesUndici ? POLYFILL : ""}const { OpenAI } = require("openai");${PAYS}`;
  const setupFiles = way === "preload" ? [] : ["belay-otel/register"];
  const { run, actions } = await project({
    "jest.config.json": JSON.stringify({ testEnvironment, setupFiles, watchman: false }),
    "environment.js": WITH_NODE_FETCH,
    "a.test.js": source,
    "b.test.js": source,
  });
  const jest = [process.execPath, join(MODULES, "jest/bin/jest.js"), "--runInBand"];
  const { code, stderr } = await run(jest, way === "preload" && { NODE_OPTIONS });
  expect(code, stderr).toBe(0);
  expect(actions()).toEqual(["allow", "allow", "deny", "deny"]);
});

test("in Jest's workers, the library shares its sessions and guards with the setup file", async () => {
  const source = `
    const { OpenAI } = require("openai");
    const { session, tool, VetoError } = require("belay-otel");
    test("pays", () => session({ id: "s", user: { id: "ann" } }, async () => {
      ${PAY}
      expect(paid).toEqual([5]);
      await expect(tool("pay", async () => {})({ amount: 5000 })).rejects.toBeInstanceOf(VetoError);
    }), 60000);`;
  const { run, actions } = await project({
    "belay.yaml": 'tools:\n  pay:\n    deny_if: args.amount > 1000 || user.id != "ann"',
    "jest.config.json": JSON.stringify({ setupFiles: ["belay-otel/register"], watchman: false }),
    "a.test.js": source,
    "b.test.js": source,
  });
  const { code, stderr } = await run([process.execPath, join(MODULES, "jest/bin/jest.js"), "--maxWorkers=2"]);
  expect(code, stderr).toBe(0);
  expect(actions()).toEqual(["allow", "allow", "deny", "deny", "deny", "deny"]);
});

test.each([...WAYS.map((each) => [...each, "forks"]), ["node", "setup file", "threads"]])(
  "Vitest in its %s environment is guarded by the %s, on %s",
  async (environment, way, pool) => {
    const setupFiles = way === "preload" ? [] : ["belay-otel/register"];
    const { run, actions } = await project({
      "vitest.config.mjs": `export default ${JSON.stringify({ test: { environment, setupFiles, pool } })}`,
      "a.test.mjs": `import OpenAI from "openai"; import { expect, test } from "vitest";${PAYS}`,
    });
    const vitest = [process.execPath, join(MODULES, "vitest/vitest.mjs"), "run"];
    const { code, stdout, stderr } = await run(vitest, way === "preload" && { NODE_OPTIONS });
    expect(code, stdout + stderr).toBe(0);
    expect(actions()).toEqual(["allow", "deny"]);
  },
);
