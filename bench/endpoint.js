/** What the decision endpoint adds to a tool call: both round trips, as a caller in another process sees them. */
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { prose } from "./peers/app/text.mjs";

const ROOT = join(import.meta.dirname, "..");
const CALLS = Number(process.argv[2] ?? 3000);
const POLICY = `
sessions: { storage: memory }
tools:
  "*": { deny_if: args.amount > 1000 }
  search: { max_calls: 1000000 }
  pay: { ledger: true }`;
const BARE_SERVER = `require("node:http").createServer((request, response) => request.resume().on("end", () => response.end('{"action":"allow"}')))
  .listen(0, "127.0.0.1", function () { console.log("http://127.0.0.1:" + this.address().port); });`;
const PYTHON = `
import json, time
from belay_guard import guard, session
search = guard(lambda amount, text: text, name="search", raises=True)
times = []
with session("python"):
    for n in range(${CALLS}):
        started = time.perf_counter()
        search(5, f"Order {n} has shipped. " * 8)
        times.append((time.perf_counter() - started) * 1000)
print(json.dumps(times))`;

const folder = mkdtempSync(join(tmpdir(), "belay-bench-"));
writeFileSync(join(folder, "belay.yaml"), POLICY);
const env = { PATH: process.env.PATH, BELAY_STATE_DIR: folder, BELAY_ADMIN_TOKEN: randomBytes(16).toString("hex") };
const agent = new Agent({ keepAlive: true });

async function startServer(...args) {
  const child = spawn(process.execPath, args, { cwd: folder, env, stdio: ["ignore", "pipe", "inherit"] });
  const [url] = String(await once(child.stdout, "data")).match(/http:\S+/);
  return { url, stop: () => once(child.kill() && child, "close") };
}

async function timed({ url }, route, fields, expected) {
  const body = JSON.stringify(fields);
  const started = performance.now();
  const [response] = await once(request(`${url}/v1/guard/${route}`, { method: "POST", agent }).end(body), "response");
  const answer = await text(response);
  const elapsed = performance.now() - started;
  if (JSON.parse(answer).action !== expected) throw new Error(`A wrong answer: ${answer}`);
  return elapsed;
}

const at = (times, share) => Number(times.toSorted((a, b) => a - b)[Math.floor(times.length * share)].toFixed(3));
const summary = (totals) => ({ "both, median": at(totals, 0.5), "both, p99": at(totals, 0.99) });

async function measure(server, { tool = "search", chars = 200, amount = 5, calls = CALLS }) {
  const action = amount > 1000 ? "deny" : "allow";
  const [asks, reports] = [[], []];
  let traceparent;
  for (let n = 0; n < calls; n++) {
    if (n % 10 === 0) traceparent = `00-${randomBytes(16).toString("hex")}-${"1".repeat(16)}-01`;
    const call = { tool, call_id: `call_${n}`, session_id: traceparent.slice(3, 35), traceparent };
    asks.push(await timed(server, "tool-call", { ...call, arguments: { amount, text: prose(chars) } }, action));
    reports.push(action === "deny" ? 0 : await timed(server, "tool-result", { ...call, result: prose(chars) }, action));
  }
  const totals = asks.map((time, n) => time + reports[n]);
  return { "tool-call, median": at(asks, 0.5), "tool-result, median": at(reports, 0.5), ...summary(totals) };
}

const bare = await startServer("-e", BARE_SERVER);
const belay = await startServer(join(ROOT, "dist", "cli.js"), "serve", "--port", "0");
try {
  for (const server of [bare, belay]) await measure(server, {});
  await measure(belay, { tool: "pay", calls: CALLS / 3 });
  const rows = {
    "a bare HTTP server, for scale": await measure(bare, {}),
    "200 characters each way": await measure(belay, {}),
    "2000 characters each way": await measure(belay, { chars: 2000 }),
    "20000 characters each way": await measure(belay, { chars: 20_000, calls: CALLS / 5 }),
    denied: await measure(belay, { amount: 5000 }),
    "ledgered, in SQLite": await measure(belay, { tool: "pay", calls: CALLS / 5 }),
  };
  if (!spawnSync("python3", ["--version"]).error) {
    const pythonEnv = { ...env, BELAY_COLLECTOR_URL: belay.url, PYTHONPATH: join(ROOT, "examples", "python") };
    rows["the Python decorator"] = summary(
      JSON.parse(execFileSync("python3", ["-B", "-c", PYTHON], { env: pythonEnv })),
    );
  }
  console.log(
    `Whole round trips in ms on one kept connection: up to ${CALLS} calls a row with new text, ten to a session and trace, ` +
      "after a warm-up of plain and of ledgered calls. Block mode, with a condition, a limit, the default guards, and spans stored in SQLite.",
  );
  console.table(rows);
} finally {
  await Promise.all([bare.stop(), belay.stop()]);
  rmSync(folder, { recursive: true });
}
