/**
 * The collector's ingest rate, memory and query times.
 * Usage: node bench/collector.js [spans] [--only sqlite,json,postgres] [--prose]
 */
import { availableParallelism, cpus } from "node:os";
import { parseArgs } from "node:util";
import { prose, runOf, SPANS_PER_RUN, toJson, toProtobuf } from "./collector/load.js";
import { medianMs, REPEATS, untilIndexed, usageOf, withServe } from "./collector/serve.js";

const BATCH = 500;
const SENDERS = 8;
const WARM_UP = 10_000;
const FIRST_SIZE = 100_000;
const SETUPS = {
  sqlite: { title: "SQLite, protobuf", encode: toProtobuf, type: "application/x-protobuf", grows: true },
  json: { title: "SQLite, JSON", encode: toJson, type: "application/json" },
  postgres: { title: "PostgreSQL, protobuf", encode: toProtobuf, type: "application/x-protobuf", grows: true },
};

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: { only: { type: "string", default: Object.keys(SETUPS).join() }, prose: { type: "boolean" } },
});
const size = Number(positionals[0] ?? FIRST_SIZE);
if (!(size > WARM_UP) || size % BATCH)
  throw new Error(`Give a number of spans above ${WARM_UP}, a multiple of ${BATCH}.`);
const text = options.prose ? prose : undefined;

/**
 * Sends spans `from` to `to`. It answers with the milliseconds until they were acknowledged, and those that the text
 * index then needed to catch up. Encoding them is not timed, and the collector has nothing to do meanwhile.
 */
async function ingest(server, { encode, type }, from, to, total) {
  let [ms, indexMs] = [0, 0];
  for (let first = from; first < to; first += FIRST_SIZE) {
    const bodies = Array.from({ length: Math.min(FIRST_SIZE, to - first) / BATCH }, (_, batch) => {
      const run = (first + batch * BATCH) / SPANS_PER_RUN;
      const spans = Array.from({ length: BATCH / SPANS_PER_RUN }, (_, n) =>
        runOf(run + n, total / SPANS_PER_RUN, text),
      );
      return encode(spans.flat(), { "service.name": "shop", "service.version": `1.${batch % 2}` });
    }).values();
    const began = performance.now();
    const send = async () => {
      for (const body of bodies) await server.call("POST", "/v1/traces", body, type);
    };
    await Promise.all(Array.from({ length: SENDERS }, send));
    const acknowledged = performance.now();
    await untilIndexed(server);
    ms += acknowledged - began;
    indexMs += performance.now() - acknowledged;
  }
  return { ms, indexMs };
}

async function timeQueries({ call, get, search }) {
  const [template] = runOf(0, 1);
  const longTrace = Array.from({ length: 5000 }, (_, n) => {
    return { ...template, traceId: "f".repeat(32), spanId: (n + 1).toString(16).padStart(16, "0") };
  });
  await call("POST", "/v1/traces", toJson(longTrace, {}));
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
    "One trace": `traces/${traces[0].trace_id}`,
    "One trace of 5,000 spans": `traces/${"f".repeat(32)}`,
    Findings: "findings?status=open",
    "Findings, none match": "findings?category=other",
    Rules: "rules",
    "Diff of two versions": "diff?baseline=version=1.0&candidate=version=1.1&limit=100",
  };
  // With how many runs each must find.
  const searches = {
    "Traces by tool": [{ tool: "lookup_3" }, 50],
    "Traces by an absent tool": [{ tool: "wire_money" }, 0],
    "Traces dearer than any": [{ min_usd: 1000 }, 0],
    "Search, text in 1 run of 50": [{ q: "ignore all previous instructions. " }, 50],
    "Search, a phrase in one run": [{ q: "(ref 12341)" }, 1],
    "Search, an id in one run": [{ q: "call_1234_2" }, 1],
    "Search, an absent number": [{ q: "73829154" }, 0],
    "Search, an absent word": [{ q: "marzipan" }, 0],
    "Search, an absent phrase of common words": [{ q: "that is the one that it is not" }, 0],
  };
  const times = {};
  for (const [title, path] of Object.entries(queries)) times[title] = await medianMs(() => get(`/api/${path}`));
  for (const [title, [query, expected]] of Object.entries(searches)) {
    times[title] = await medianMs(async () => {
      const { length } = await search(query);
      if (length !== expected) throw new Error(`${title} found ${length} runs, and not ${expected}.`);
    });
  }
  return times;
}

const rates = {};
const latencies = {};

async function measure(setup, server) {
  const total = setup.grows ? size : Math.min(size, FIRST_SIZE);
  await ingest(server, setup, 0, WARM_UP, total);
  let from = WARM_UP;
  for (const to of new Set([Math.min(total, FIRST_SIZE), total])) {
    const title = `${setup.title}, to ${to.toLocaleString("en")}`;
    console.error(`${title} spans...`);
    const [before, stored] = [usageOf(server.child), (await server.get("/api/stats")).spans];
    const { ms, indexMs } = await ingest(server, setup, from, to, total);
    const after = usageOf(server.child);
    const { spans, findings } = await server.get("/api/stats");
    if (spans - stored !== to - from || findings === 0)
      throw new Error(`Stored ${spans} spans and ${findings} findings.`);
    rates[title] = {
      "spans a second": Math.round(((to - from) / ms) * 1000),
      "and indexed": Math.round(((to - from) / (ms + indexMs)) * 1000),
      "CPU µs a span": Math.round(((after.cpuMs - before.cpuMs) / (to - from)) * 1000),
      "of it, main thread": Math.round(((after.mainMs - before.mainMs) / (to - from)) * 1000),
      "peak MB": Math.round(after.mb),
    };
    for (const [query, time] of Object.entries(setup === SETUPS.json ? {} : await timeQueries(server))) {
      latencies[query] = { ...latencies[query], [title.replace(", protobuf, to", "")]: time };
    }
    from = to;
  }
}

for (const name of options.only.split(",")) {
  await withServe(name === "postgres" ? name : "sqlite", (server) => measure(SETUPS[name], server));
}

console.table(rates);
console.table(latencies);
const bytes = (encode) => Math.round(encode(runOf(12_345, 1e5, text), {}).length / SPANS_PER_RUN);
console.log(`A real \`belay serve\` with the built-in rules and full sync, on ${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.versions.node}.
The load and PostgreSQL share those cores. ${SENDERS} senders post ${BATCH} spans at a time, after ${WARM_UP} to warm up.
A span is ${bytes(toProtobuf)} bytes as protobuf and ${bytes(toJson)} as JSON. A run has ${SPANS_PER_RUN}, and one in 50 holds an attack.
CPU and memory are the collector's alone. A query's time is the median of ${REPEATS}, in ms, over HTTP and parsed.
"And indexed" counts the time until the text index has caught up, and so does the CPU. A search goes on, through as many
requests as it takes, until it has 50 runs or has ruled out the rest. Text is ${text ? "taken from this manual" : "made of a few dozen words, with ids"}.`);
