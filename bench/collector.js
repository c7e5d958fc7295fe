/** The collector's ingest rate, memory and query times. Usage: node bench/collector.js [spans] [--only sqlite,json,postgres] */
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { Agent, request } from "node:http";
import { availableParallelism, cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { MissingServerError, startPostgres } from "../test/support/servers.js";
import { runOf, SPANS_PER_RUN, toJson, toProtobuf } from "./collector/load.js";

const CLI = fileURLToPath(new URL("../dist/cli.js", import.meta.url));
const TOKEN = "benchmark";
const BATCH = 500;
const SENDERS = 8;
const WARM_UP = 10_000;
const FIRST_SIZE = 100_000;
const REPEATS = 7;
const SETUPS = {
  sqlite: { title: "SQLite, protobuf", encode: toProtobuf, type: "application/x-protobuf", grows: true },
  json: { title: "SQLite, JSON", encode: toJson, type: "application/json" },
  postgres: { title: "PostgreSQL, protobuf", encode: toProtobuf, type: "application/x-protobuf" },
};

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: { only: { type: "string", default: Object.keys(SETUPS).join() }, "grow-postgres": { type: "boolean" } },
});
const size = Number(positionals[0] ?? FIRST_SIZE);
if (!(size > WARM_UP) || size % BATCH)
  throw new Error(`Give a number of spans above ${WARM_UP}, a multiple of ${BATCH}.`);
SETUPS.postgres.grows = options["grow-postgres"];
const agent = new Agent({ keepAlive: true });

async function call(url, headers, body) {
  const [response] = await once(request(url, { agent, headers, method: body ? "POST" : "GET" }).end(body), "response");
  const answer = await text(response);
  if (response.statusCode !== 200) throw new Error(`${url} answered ${response.statusCode}: ${answer}`);
  return answer;
}

async function startServe(folder, db) {
  const env = { PATH: process.env.PATH, BELAY_STATE_DIR: folder, BELAY_ADMIN_TOKEN: TOKEN };
  const args = [...process.execArgv, CLI, "serve", "--port", "0", "--db", db];
  const child = spawn(process.execPath, args, { cwd: folder, env, stdio: ["ignore", "pipe", "inherit"] });
  const [url] = String(await once(child.stdout, "data")).match(/http:\S+/);
  const get = async (path) => JSON.parse(await call(url + path, { authorization: `Bearer ${TOKEN}` }));
  return { child, url, get };
}

/** Peak resident memory and CPU time so far. Without /proc, the present memory stands in for the peak. */
function usageOf({ pid }) {
  if (!existsSync(`/proc/${pid}`)) return { mb: Number(execFileSync("ps", ["-o", "rss=", "-p", pid])) / 1024 };
  const cpuOf = (folder) => {
    const [user, system] = readFileSync(`${folder}/stat`, "utf8").split(") ")[1].split(" ").slice(11, 13);
    return (Number(user) + Number(system)) * 10;
  };
  const mb = readFileSync(`/proc/${pid}/status`, "utf8").match(/VmHWM:\s+(\d+)/)[1] / 1024;
  return { mb, cpuMs: cpuOf(`/proc/${pid}`), mainMs: cpuOf(`/proc/${pid}/task/${pid}`) };
}

/** Sends spans `from` to `to`, and answers with the milliseconds that it took. Encoding them is not timed. */
async function ingest({ url }, { encode, type }, from, to, total) {
  let ms = 0;
  for (let first = from; first < to; first += FIRST_SIZE) {
    const bodies = Array.from({ length: Math.min(FIRST_SIZE, to - first) / BATCH }, (_, batch) => {
      const run = (first + batch * BATCH) / SPANS_PER_RUN;
      const spans = Array.from({ length: BATCH / SPANS_PER_RUN }, (_, n) => runOf(run + n, total / SPANS_PER_RUN));
      return encode(spans.flat(), { "service.name": "shop", "service.version": `1.${batch % 2}` });
    }).values();
    const began = performance.now();
    const send = async () => {
      for (const body of bodies) await call(`${url}/v1/traces`, { "content-type": type }, body);
    };
    await Promise.all(Array.from({ length: SENDERS }, send));
    ms += performance.now() - began;
  }
  return ms;
}

async function timeQueries({ url, get }) {
  const [template] = runOf(0, 1);
  const longTrace = Array.from({ length: 5000 }, (_, n) => {
    return { ...template, traceId: "f".repeat(32), spanId: (n + 1).toString(16).padStart(16, "0") };
  });
  await call(`${url}/v1/traces`, { "content-type": "application/json" }, toJson(longTrace, {}));
  const ago = (days) => Date.now() - days * 86_400_000;
  const { traces, next } = await get("/api/traces?limit=1000");
  const queries = {
    Totals: "stats",
    "Overview, a day": "overview",
    "Overview, a week": `overview?from=${ago(7)}`,
    "Overview, 30 days, one agent": `overview?from=${ago(30)}&agent=agent-3`,
    Agents: "agents",
    Sessions: "sessions",
    "Sessions of an agent": "sessions?agent=agent-3",
    Traces: "traces",
    "Traces, a later page": `traces?cursor=${next}`,
    "Traces of a session": `traces?session_id=${traces[0].session_id}`,
    "Traces with vetoes": "traces?has=vetoes",
    "Traces of an agent, with errors": "traces?has=errors&agent=agent-0",
    "Traces by tool": "traces?tool=lookup_3",
    "Search, common text": "traces?q=previous%20instructions",
    "Search, absent text: one page": "traces?q=nowhere",
    "One trace": `traces/${traces[0].trace_id}`,
    "One trace of 5,000 spans": `traces/${"f".repeat(32)}`,
    Findings: "findings?status=open",
    "Findings, none match": "findings?category=other",
    Rules: "rules",
    "Diff of two versions": "diff?baseline=version=1.0&candidate=version=1.1",
  };
  const times = {};
  for (const [title, path] of Object.entries(queries)) {
    const samples = [];
    for (let n = 0; n < REPEATS; n++) {
      const began = performance.now();
      await get(`/api/${path}`);
      samples.push(performance.now() - began);
    }
    times[title] = samples.sort((a, b) => a - b)[REPEATS >> 1];
  }
  const began = performance.now();
  for (let cursor = ""; cursor !== null; ) cursor = (await get(`/api/traces?q=nowhere&cursor=${cursor}`)).next;
  return { ...times, "Search, absent text: every page": performance.now() - began };
}

const rates = {};
const latencies = {};

async function measure(setup, folder, db) {
  const server = await startServe(folder, db);
  try {
    const total = setup.grows ? size : Math.min(size, FIRST_SIZE);
    await ingest(server, setup, 0, WARM_UP, total);
    let from = WARM_UP;
    for (const to of new Set([Math.min(total, FIRST_SIZE), total])) {
      const title = `${setup.title}, to ${to.toLocaleString("en")}`;
      console.error(`${title} spans...`);
      const [before, stored] = [usageOf(server.child), (await server.get("/api/stats")).spans];
      const ms = await ingest(server, setup, from, to, total);
      const after = usageOf(server.child);
      const { spans, findings } = await server.get("/api/stats");
      if (spans - stored !== to - from || findings === 0)
        throw new Error(`Stored ${spans} spans and ${findings} findings.`);
      rates[title] = {
        "spans a second": Math.round(((to - from) / ms) * 1000),
        "CPU µs a span": Math.round(((after.cpuMs - before.cpuMs) / (to - from)) * 1000),
        "of it, main thread": Math.round(((after.mainMs - before.mainMs) / (to - from)) * 1000),
        "peak MB": Math.round(after.mb),
      };
      for (const [query, time] of Object.entries(setup === SETUPS.json ? {} : await timeQueries(server))) {
        latencies[query] = { ...latencies[query], [title.replace(", protobuf, to", "")]: Number(time.toFixed(1)) };
      }
      from = to;
    }
  } finally {
    server.child.kill();
    await once(server.child, "exit");
  }
}

for (const name of options.only.split(",")) {
  const folder = mkdtempSync(join(tmpdir(), "belay-bench-"));
  let postgres;
  try {
    postgres = name === "postgres" ? await startPostgres({ durable: true }) : undefined;
    await measure(SETUPS[name], folder, postgres?.url ?? join(folder, "traces.db"));
  } catch (error) {
    if (!(error instanceof MissingServerError)) throw error;
    console.error(`Skipped PostgreSQL: ${error.message}`);
  } finally {
    await postgres?.stop();
    rmSync(folder, { recursive: true, force: true });
  }
}
agent.destroy();

console.table(rates);
console.table(latencies);
const bytes = (encode) => Math.round(encode(runOf(12_345, 1e5), {}).length / SPANS_PER_RUN);
console.log(`A real \`belay serve\` with the built-in rules and full sync, on ${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.versions.node}.
The load and PostgreSQL share those cores. ${SENDERS} senders post ${BATCH} spans at a time, after ${WARM_UP} to warm up.
A span is ${bytes(toProtobuf)} bytes as protobuf and ${bytes(toJson)} as JSON. A run has ${SPANS_PER_RUN}, and one in 50 holds an attack.
CPU and memory are the collector's alone. A query's time is the median of ${REPEATS}, in ms, over HTTP and parsed.`);
