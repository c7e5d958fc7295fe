/** Each `belay` command on a usual store and on one ten times the size: `node bench/commands.js [part of a row's name]`. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { sampleRun, sendDay, sendSpans } from "../test/dashboard/sample-runs.js";
import { appFolder, CLI } from "./wide/apps.js";
import { openStore, STORES } from "./wide/stores.js";
import { excerpt } from "./wide/texts.js";

const FACTOR = 10;
const WORST_RATIO = 20;
const USUAL = { runs: 500, rounds: 40, entries: 500, approvals: 50, keys: 20, tools: 50, calls: 200 };
const TOKEN = "an-operator-token-for-this-benchmark";
const SIGNING = { audit_receipt: { signing_key: "a key for this benchmark and nothing else" } };

const FILES = {
  "usage.cjs": `process.on("exit", () => require("fs").writeSync(3, JSON.stringify(process.resourceUsage())));`,
  "calls.mjs": `import { agent, tool } from "belay-otel";
    const pay = tool("pay", ({ invoice }) => ({ invoice, note: ${JSON.stringify(excerpt(200))} }));
    await agent("billing", async () => {
      for (let n = 0; n < process.argv[2]; n++) await pay({ invoice: "inv_" + n });
    });`,
};

const stops = [];
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));

async function node(args, { cwd, env }) {
  const began = performance.now();
  const child = spawn(process.execPath, ["--require", "./usage.cjs", ...args.map(String)], {
    cwd,
    env,
    stdio: ["ignore", "pipe", "pipe", "pipe"],
  });
  const [[code], stdout, stderr, usage] = await Promise.all([once(child, "close"), ...child.stdio.slice(1).map(text)]);
  // `diff` and `replay` exit with 1 for what they find, and say nothing on stderr.
  if (code !== 0 && (code !== 1 || stderr)) throw new Error(`${args.join(" ")} failed: ${stderr}`);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(usage);
  return { stdout, ms: performance.now() - began, cpuMs: (userCPUTime + systemCPUTime) / 1000, mb: maxRSS / 1024 };
}

/** A folder and a collector that hold everything at `scale` times its usual size. */
async function startWorld(scale) {
  const size = Object.fromEntries(Object.entries(USUAL).map(([name, usual]) => [name, usual * scale]));
  const tools = Object.fromEntries(times(size.tools, (n) => [`tool_${n}`, { deny_if: `args.amount > ${n}` }]));
  const cwd = appFolder("oldest", { ...FILES, "belay.yaml": JSON.stringify({ tools }) });
  const env = { PATH: process.env.PATH, BELAY_STATE_DIR: join(cwd, "state"), BELAY_ADMIN_TOKEN: TOKEN };
  const server = spawn(process.execPath, [CLI, "serve", "--port", "0"], {
    cwd,
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [line] = await once(createInterface(server.stdout), "line");
  stops.push(() => server.kill() && once(server, "close"));
  const [url] = line.match(/http:\S+/);
  Object.assign(env, { BELAY_COLLECTOR_URL: url, OTEL_EXPORTER_OTLP_ENDPOINT: url });
  async function request(method, path, body) {
    const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };
    const response = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
  }
  await sendDay(url, size.runs);
  const longRun = sampleRun(size.runs, Date.now() - 60_000, size.rounds);
  await sendSpans(url, longRun);
  const belay = (...args) => node([CLI, ...args], { cwd, env });
  return { size, request, belay, longTrace: longRun[0].traceId };
}

/** Each store gets its entries from real calls, the first time that a row needs them. */
async function ledgerOf(world, storage) {
  if (world[storage]) return world[storage];
  const { keys, stop } = await openStore(storage);
  stops.push(stop);
  const tools = { pay: { ledger: true, id_from: "invoice", audit_receipt: true } };
  const policy = JSON.stringify({ ...SIGNING, action_ledger: { ...keys, retention: 1 }, tools });
  const cwd = appFolder("oldest", { ...FILES, "belay.yaml": policy });
  const env = { BELAY_STATE_DIR: join(cwd, "state"), OTEL_SDK_DISABLED: "true" };
  await node(["calls.mjs", world.size.entries], { cwd, env });
  const belay = (...args) => node([CLI, ...args], { cwd, env });
  const [{ key }] = JSON.parse((await belay("ledger", "list", "--json")).stdout).entries;
  world[storage] = { belay, key };
  return world[storage];
}

const command = (unit, ...args) => [unit, ({ belay }) => belay(...args)];
const onLedger = (storage, args) => [
  "entries",
  async (world) => {
    const { belay, key } = await ledgerOf(world, storage);
    return belay(...args(key));
  },
];

const ROWS = {
  "--help": command(undefined, "--help"),
  init: command(undefined, "init", "--force", "--output", "new.yaml"),
  doctor: command("tools", "doctor"),
  traces: command("runs", "traces"),
  "traces --search, absent text": command("runs", "traces", "--search", "no such words"),
  "traces ID": ["rounds", ({ belay, longTrace }) => belay("traces", longTrace)],
  diff: command("runs", "diff", "version=1.4.0", "version=1.5.0"),
  replay: command("runs", "replay"),
  "init --from-traces": command("runs", "init", "--from-traces", "--force", "--output", "new.yaml"),
  run: ["calls", ({ belay, size }) => belay("run", "--", process.execPath, "calls.mjs", size.calls)],
  approvals: [
    "approvals",
    async ({ belay, request, size }) => {
      const ask = () => ({
        tool: "pay",
        arguments: JSON.stringify(excerpt(500)),
        reasons: ["large"],
        timeout_ms: 600_000,
      });
      for (let n = 0; n < size.approvals; n++) await request("PUT", `/v1/approvals/${crypto.randomUUID()}`, ask());
      return belay("approvals", "list", "--limit", size.approvals);
    },
  ],
  keys: [
    "keys",
    async ({ belay, request, size }) => {
      for (let n = 0; n < size.keys; n++) await request("POST", "/api/keys", { name: `agent-${n}` });
      return belay("keys", "list");
    },
  ],
  "receipts verify": onLedger("file", () => ["receipts", "verify"]),
  ...Object.fromEntries(
    STORES.filter((storage) => storage !== "memory").flatMap((storage) => [
      [`ledger list, ${storage}`, onLedger(storage, () => ["ledger", "list"])],
      [`ledger show, start of a key, ${storage}`, onLedger(storage, (key) => ["ledger", "show", key.slice(0, 12)])],
      [`ledger prune, ${storage}`, onLedger(storage, () => ["ledger", "prune"])],
    ]),
  ),
};

const wanted = process.argv[2] ?? "";
const rows = Object.entries(ROWS).filter(([name]) => name.includes(wanted));
if (rows.length === 0) throw new Error(`No row's name holds "${wanted}". Use: ${Object.keys(ROWS).join("; ")}`);
try {
  const worlds = [await startWorld(1), await startWorld(FACTOR)];
  console.log(`| Command | Usual size | Usual, ms (CPU, MB) | ${FACTOR} times | Ratio |\n|---|---|--:|--:|--:|`);
  for (const [name, [unit, run]] of rows) {
    const [small, large] = [await run(worlds[0]), await run(worlds[1])];
    const cells = [small, large].map(({ ms, cpuMs, mb }) => `${ms.toFixed(0)} (${cpuMs.toFixed(0)}, ${mb.toFixed(0)})`);
    const ratio = large.ms / small.ms;
    console.log(`| ${name} | ${unit ? `${USUAL[unit]} ${unit}` : ""} | ${cells.join(" | ")} | ${ratio.toFixed(1)} |`);
    if (ratio > WORST_RATIO) process.exitCode = 1;
  }
} finally {
  await Promise.all(stops.map((stop) => stop()));
}
console.log(
  `\nMethod: one run of each command against a real \`belay serve\` on SQLite, from its start to its exit. CPU and peak memory ` +
    `are the command's own, without the collector's or a child's. A round of a long run is about 6 spans. \`belay mcp\` is timed by ` +
    `bench/gateway.js and \`belay serve\` by bench/collector.js. A ratio over ${WORST_RATIO} fails. Node ${process.version}.`,
);
