import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { appFolder, runApp } from "../support/app.ts";
import { belay } from "../support/process.ts";
import { useStores } from "./stores.ts";

const stores = useStores();
const PRELUDE = `const belay = await load("belay-otel");
const { tool, task, session, failedBeforeEffect, idempotencyKey } = belay;
const say = (promise) => promise.then((value) => console.log(value), (error) => console.log(error.reason ?? error.message));
let runs = 0;\n`;

async function run(source, options) {
  const result = await runApp(PRELUDE + source, { preload: false, ...options });
  return { ...result, lines: result.stdout.trim().split("\n") };
}

test("a tool reads its key, and may say that it failed before any effect, which does not speak for its caller", async () => {
  const { lines, spans, folder } = await run(
    `const pay = tool("pay", async () => {
      if (++runs < 3) throw failedBeforeEffect(new Error("closed"));
      return idempotencyKey();
    });
    const job = task("job", () => pay({}, { requestId: "order-1" }));
    for (const _ of [1, 2]) await say(job());
    for (const _ of [1, 2, 3]) await say(pay({}, { requestId: "order-1" }));
    console.log(runs, idempotencyKey());`,
    { policy: "tools: { pay: { ledger: true } }" },
  );
  const key = spans.at(-1).attributes["belay.ledger.key"];
  expect(lines).toEqual(["closed", expect.stringMatching(/^outcome unknown/), "closed", key, key, "3 undefined"]);
  const state = join(folder, ".state");
  const files = readdirSync(state).filter((name) => name.startsWith("ledger.db"));
  expect(new Set(files.map((name) => statSync(join(state, name)).mode & 0o777))).toEqual(new Set([0o600]));
});

const REFUSED = expect.stringContaining("already ran, and with no session id");

test.for([
  ["a plain script", "twice()", {}, ["1", REFUSED, "1"], [REFUSED, REFUSED, "0"]],
  ["session()", 'session("thread", twice)', {}, ["1", "1", "1"], ["1", "1", "0"]],
  ["BELAY_SESSION_ID", "twice()", { BELAY_SESSION_ID: "thread" }, ["1", "1", "1"], ["1", "1", "0"]],
  ["agent(), where a new run is a new call,", 'belay.agent("clerk", twice)', {}, ["1", "1", "1"], ["1", "1", "1"]],
])("with %s a counted call id runs once", async ([, calls, env, atFirst, afterRestart]) => {
  const source = `const pay = tool("pay", () => ++runs);
    const twice = async () => { for (const _ of [1, 2]) await say(pay({ amount: 5 }, { callId: "call_1" })); };
    await ${calls}; console.log(runs);`;
  const { lines, folder } = await run(source, { policy: "tools: { pay: { ledger: true } }", env });
  expect([lines, (await run(source, { folder, env })).lines]).toEqual([atFirst, afterRestart]);
});

test("a task with no key and no session keeps its result from other conversations", async () => {
  const { lines } = await run(`const job = task("job", () => ++runs);
    const twice = async (n) => { for (const _ of [1, 2]) await say(job(n)); };
    await twice("plain");
    await belay.agent("first", () => twice("in a run"));
    await belay.agent("second", () => say(job("in a run")));
    await say(job("in a run"));`);
  expect(lines).toEqual(["1", "1", "2", "2", REFUSED, REFUSED]);
});

test("under Kubernetes a task with no storage is rejected, and the process goes on", async () => {
  const source = 'await say(task("job", () => ++runs)()); console.log(runs);';
  const { lines, code } = await run(source, { env: { KUBERNETES_SERVICE_HOST: "set" } });
  expect([code, lines]).toEqual([0, [expect.stringContaining("Set task_ledger.storage"), "0"]]);
});

test("the request counter of an MCP server is no business key", async () => {
  const { lines } = await run(
    `const pay = tool("pay", () => ++runs);
    for (const id of ["a", "b"]) await say(session(id, () => pay({}, { requestId: 1, sendRequest() {} })));`,
    { policy: "tools: { pay: { ledger: true } }" },
  );
  expect(lines).toEqual(["1", "2"]);
});

test("a task answers a repeated key with its first result, across a restart, and a new id runs a correction", async () => {
  const options = { policy: "tasks: { invoice: { ledger: true, id_from: [id] } }", folder: appFolder("oldest") };
  const define = 'const invoice = task("invoice", ({ amount }) => "paid " + amount);';
  await run(`${define} await invoice({ id: 1, amount: 5 });`, options);
  const { lines, span } = await run(
    `${define}
    await say(invoice({ id: 1, amount: 6 }));
    await say(invoice({ id: 1, amount: 6 }, { taskId: "fix-1" }));
    await say(invoice({ id: 2, amount: 7 }));
    await say(invoice({ amount: 8 }));`,
    options,
  );
  expect(lines).toEqual(["paid 5", "paid 6", "paid 7", expect.stringContaining('"id" is missing')]);
  expect(span("task invoice").attributes["belay.guard.action"]).toBe("replay");
});

test("a policy may name the reconciler's module", async () => {
  const { lines } = await run(
    `const pay = tool("pay", () => Promise.reject(new Error("timeout")));
    for (const _ of [1, 2]) await say(pay({ invoice: 7 }));`,
    {
      policy: "tools: { pay: { id_from: invoice, reconcile: ./bank.mjs } }",
      files: {
        "bank.mjs": 'export default (call) => ({ status: "completed", result: "found " + call.arguments.invoice });',
      },
    },
  );
  expect(lines).toEqual(["timeout", "found 7"]);
});

test.for(["file", "redis", "postgres"])(
  "on %s, max_calls holds across replicas and restarts",
  async (name, context) => {
    const policy = JSON.stringify({ action_ledger: await stores[name](context), tools: { pay: { max_calls: 7 } } });
    const replica = () =>
      run(
        `const pay = tool("pay", () => "ran");
      await session("thread", () => Promise.all([1, 2, 3, 4].map((n) => say(pay({ n })))));`,
        { policy },
      );
    const together = await Promise.all([replica(), replica(), replica()]);
    const ran = ({ lines }) => lines.filter((line) => line === "ran");
    expect([together.flatMap(ran).length, ran(await replica()).length]).toEqual([7, 0]);
  },
);

test("a run's state is saved however it ends, and is there to resume from", async () => {
  const folder = appFolder("oldest");
  const policy = "state_flush: { flush_on: [cancel, disconnect, error] }";
  const stopped = await run(
    `const { withState } = belay;
    const controller = new AbortController();
    await withState("done", async (run) => { run.record({ n: 1 }); await run.flush(); run.record({ n: 2 }); });
    await say(withState("error", (run) => { run.record({ n: 3 }); throw new Error("boom"); }));
    await say(withState("cancel", (run) => { run.record({ n: 4 }); controller.abort(); controller.signal.throwIfAborted(); }, controller));
    await withState("gone", async (run) => { await run.disconnect(); run.record({ n: 5 }); });
    await withState("signal", (run) => { run.record({ n: 6 }); process.kill(process.pid, "SIGTERM"); return new Promise((r) => setTimeout(r, 60000)); });`,
    { folder, policy },
  );
  const killed = await run(
    'await belay.withState("killed", (run) => { run.record({ n: 7 }); process.kill(process.pid, "SIGKILL"); });',
    { folder, policy: "mode: block" },
  );
  expect([stopped.signal, killed.signal]).toEqual(["SIGTERM", "SIGKILL"]);
  const { lines } = await run(
    `for (const id of ["done", "error", "cancel", "gone", "signal", "killed", "none"]) {
      const saved = await belay.loadState(id);
      console.log([saved?.status, saved?.reason, saved?.error, saved?.state.n].join());
    }
    await say(belay.withState("error", (run) => run.resumed.status + " " + run.state.n));`,
    { folder },
  );
  expect(lines).toEqual([
    "completed,,,2",
    "error,error,boom,3",
    "aborted,cancel,,4",
    "aborted,disconnect,,5",
    "aborted,cancel,,6",
    "in-progress,,,7",
    ",,,",
    "error 3",
  ]);
});

test("conversation memory outlives the process, with no policy", async () => {
  const { folder } = await run(
    'for (const id of ["a", "b"]) await belay.memory.set(id, [id]); await belay.memory.clear("b");',
  );
  const { lines } = await run('for (const id of ["a", "b"]) await say(belay.memory.get(id));', { folder });
  expect(lines).toEqual(["[ 'a' ]", "[]"]);
});

test("an operator lists, shows, settles and prunes entries", async () => {
  const policy = "{ action_ledger: { retention: 0 }, tools: { 'send_*': { id_from: invoice } } }";
  const app = `const pay = tool("send_payment", ({ invoice }) => { if (invoice !== process.env.GOOD) throw new Error("timeout"); return "ok"; });
    for (const invoice of ["A-1", "B-2"]) await say(session("thread " + invoice, () => pay({ invoice, password: "hunter2" })));`;
  const { folder } = await run(app, { policy, env: { GOOD: "A-1" } });
  const ledger = (...args) =>
    belay(["ledger", ...args], { cwd: folder, env: { BELAY_STATE_DIR: join(folder, ".state") } });
  const listed = async (...filters) => JSON.parse((await ledger("list", "--json", ...filters)).stdout).entries;
  const filters = [
    ["--status", "unknown"],
    ["--session", "thread A-1"],
    ["--id", "B-", "--since", "1h"],
    ["--tool", "x*"],
    ["--limit", "1"],
  ];
  const found = await Promise.all(filters.map((filter) => listed(...filter)));
  const [a, b] = ["invoice=A-1", "invoice=B-2"];
  expect(found.map((entries) => entries.map(({ id }) => id))).toEqual([[b], [a], [b], [], [b]]);

  const [[{ key }]] = found;
  const { stdout } = await ledger("show", key.slice(0, 8));
  expect(stdout).toMatch(/status +unknown.*Error: timeout.*belay ledger resolve/s);
  expect(stdout).not.toContain("hunter2");
  const resolve = () => ledger("resolve", key, "--as", "not_executed", "--reason", "not at the bank", "--by", "ann");
  expect((await resolve()).stdout).toMatch(/resolved_by +ann/);
  expect(await resolve()).toMatchObject({ code: 1, stderr: expect.stringContaining("already settled") });
  expect((await ledger("prune")).code).toBe(0);
  expect((await listed("--status", "completed"))[0]).not.toHaveProperty("result");
  expect((await run(app, { folder, env: { GOOD: "B-2" } })).lines).toEqual([expect.stringContaining("not kept"), "ok"]);
});
