/**
 * The trace store on conversations and on small spans: rate, disk, memory and search.
 * Usage: node bench/store.js [--against FOLDER] [--only conversations,dialects,small,memory,postgres,indexes]
 * FOLDER is another build of Belay, such as the last release. It gets the same loads in the same run.
 */
import { readdirSync, statSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { dirname, join } from "node:path";
import { parseArgs } from "node:util";
import { gzipSync } from "node:zlib";
import { DIALECTS, mimoriRequestOf, realTexts, SYSTEM, spansOf, turnsOf } from "./collector/conversations.js";
import { compareIndexes } from "./collector/indexes.js";
import { largeSpans } from "./collector/large.js";
import { runOf, SPANS_PER_RUN, toJson, toProtobuf } from "./collector/load.js";
import { untilIndexed, usageOf, withServe } from "./collector/serve.js";

const [CONVERSATIONS, TURNS, SENDERS] = [20, 50, 4];
const PROTOBUF = "application/x-protobuf";
const RESOURCE = { "service.name": "reader" };
const { values: options } = parseArgs({ options: { against: { type: "string" }, only: { type: "string" } } });
const texts = realTexts(CONVERSATIONS * TURNS);
const times = (length, make) => Array.from({ length }, (_, n) => make(n));
const round = (number, digits = 0) => Number(number.toFixed(digits));

/** For each turn, that turn of every conversation. No two passes have a text in common. */
function roundsOf(pass) {
  const results = (n) => texts.slice(n * TURNS, (n + 1) * TURNS).map((text) => `${pass} ${text}`);
  const all = times(CONVERSATIONS, (n) => [...turnsOf(`${pass}${n}`, results(n))]);
  return times(TURNS, (turn) => all.map((turns) => turns[turn]));
}
const rounds = roundsOf("c");
const distinctBytes = rounds
  .flat()
  .reduce(
    (sum, { history, answer, result }) => sum + Buffer.byteLength(history.at(-1).content + answer.call.path + result),
    SYSTEM.length,
  );

/** Answers with the milliseconds, and the collector's CPU time, until all were acknowledged and until they were indexed. */
async function send(server, bodies, { type = PROTOBUF, path = "/v1/traces", senders = SENDERS } = {}) {
  const [queue, before, began] = [bodies.values(), usageOf(server.child), performance.now()];
  await Promise.all(
    times(senders, async () => {
      for (const body of queue) await server.call("POST", path, body, type);
    }),
  );
  const ms = performance.now() - began;
  const acknowledged = usageOf(server.child);
  await untilIndexed(server);
  return {
    ms,
    indexedMs: performance.now() - began,
    cpuMs: acknowledged.cpuMs - before.cpuMs,
    indexedCpuMs: usageOf(server.child).cpuMs - before.cpuMs,
    mb: usageOf(server.child).mb,
  };
}

async function diskBytes({ db, stop }) {
  await stop();
  if (!db.startsWith("postgres")) {
    const files = readdirSync(dirname(db)).filter((name) => name.startsWith("traces.db"));
    return files.reduce((sum, name) => sum + statSync(join(dirname(db), name)).size, 0);
  }
  const client = new (await import("pg")).Client(db);
  await client.connect();
  const { rows } = await client.query("select sum(pg_total_relation_size(relid)) as bytes from pg_stat_user_tables");
  await client.end();
  return Number(rows[0].bytes);
}

async function expectRuns({ search }, q, count) {
  const { length } = await search({ q });
  if (length !== count) throw new Error(`A search for "${q}" found ${length} runs, and not ${count}.`);
}

/** The first pass meets a collector that has just started. To save time, not every dialect gets a second or the other build. */
async function conversations(dialect, store = "sqlite") {
  const isMimori = dialect === "MIMORI";
  const encode = (all) =>
    isMimori
      ? all.flat().map((turn) => Buffer.from(JSON.stringify(mimoriRequestOf(turn))))
      : all.map((turns) =>
          toProtobuf(
            turns.flatMap((turn) => spansOf(dialect, turn)),
            RESOURCE,
          ),
        );
  const passes = (dialect === "Belay" ? [rounds, roundsOf("d")] : [rounds]).map(encode);
  const how = isMimori ? { type: "application/json", path: "/api/ingest/event" } : {};
  const spans = CONVERSATIONS * TURNS * 2;
  const rows = {};
  for (const build of options.against && /^(Belay|OpenInference)$/.test(dialect)
    ? [undefined, options.against]
    : [undefined]) {
    const measure = async (server) => {
      const row = {};
      for (const [pass, bodies] of passes.entries()) {
        const { ms, cpuMs, indexedCpuMs, mb } = await send(server, bodies, how);
        const name = pass === 0 ? "cold" : "warm";
        Object.assign(row, {
          [`${name} spans/s`]: round((spans / ms) * 1000),
          [`${name} CPU ms`]: cpuMs,
          [`${name}, with index`]: indexedCpuMs,
          "peak MB": round(mb),
        });
      }
      const stored = (await server.get("/api/stats")).spans;
      if (stored !== spans * passes.length) throw new Error(`Stored ${stored} spans.`);
      if (!build) await expectRuns(server, "part 40 of C7?", isMimori ? 1 : TURNS - 40);
      row["disk ÷ text"] = round((await diskBytes(server)) / (distinctBytes * passes.length), 2);
      rows[`${dialect}, ${store}${build ? ", the other build" : ""}`] = row;
    };
    await withServe(store, measure, { build });
  }
  return rows;
}

const smallBodies = (from, spans, perRequest = 500, encode = toProtobuf) =>
  times(spans / perRequest, (batch) => {
    const first = (from + batch * perRequest) / SPANS_PER_RUN;
    return encode(times(perRequest / SPANS_PER_RUN, (n) => runOf(first + n, 1e5)).flat(), RESOURCE);
  });

async function small() {
  const [warmUp, bodies, rows] = [smallBodies(0, 10_000), smallBodies(10_000, 90_000), {}];
  for (const build of options.against ? [undefined, options.against] : [undefined]) {
    const measure = async (server) => {
      await send(server, warmUp, { senders: 8 });
      const { ms, indexedMs, cpuMs, mb } = await send(server, bodies, { senders: 8 });
      const began = performance.now();
      await expectRuns(server, "(ref 12341)", 1);
      const figures = {
        "spans/s": 9e7 / ms,
        "and indexed": 9e7 / indexedMs,
        "CPU ms": cpuMs,
        "peak MB": mb,
        "search ms": performance.now() - began,
      };
      rows[build ? "The other build" : "This build"] = Object.fromEntries(
        Object.entries(figures).map(([key, value]) => [key, round(value)]),
      );
    };
    await withServe("sqlite", measure, { build });
  }
  return rows;
}

async function memory() {
  const traceId = "f".repeat(32);
  const long = () => {
    const turns = [...turnsOf("long", texts.slice(0, 400))];
    return times(16, (n) =>
      toProtobuf(
        turns.slice(n * 25, n * 25 + 25).flatMap((turn) => spansOf("Belay", turn, traceId)),
        RESOURCE,
      ),
    );
  };
  const many = (from, encode) => {
    const [template] = runOf(0, 1);
    const spans = times(99_000, (n) => {
      const attributes = {
        "gen_ai.operation.name": "chat",
        note: `${texts[n % 999].slice(0, 180)} ${n}`.toWellFormed(),
      };
      const id = (digits, number) => (from + number + 1).toString(16).padStart(digits, "0");
      return { ...template, traceId: id(32, Math.floor(n / 5)), spanId: id(16, n), attributes };
    });
    return encode(spans, RESOURCE);
  };
  const read = async ({ url, token }) => {
    const response = await fetch(`${url}/api/traces/${traceId}`, { headers: { authorization: `Bearer ${token}` } });
    let bytes = 0;
    for await (const chunk of response.body) bytes += chunk.length;
    if (bytes < 3e8) throw new Error(`The trace came to ${bytes} bytes.`);
  };
  const cases = {
    "A trace of 400 steps, sent and then read 3 times at once": async (server) => {
      await send(server, long());
      await Promise.all(times(3, () => read(server)));
    },
    "99,000 spans in a request: protobuf, JSON and gzip at once": (server) => {
      const requests = [
        [many(0, toProtobuf), PROTOBUF],
        [many(1e5, toJson)],
        [gzipSync(many(2e5, toJson), { level: 1 }), undefined, { "content-encoding": "gzip" }],
      ];
      return Promise.all(requests.map((request) => server.call("POST", "/v1/traces", ...request)));
    },
  };
  for (const [kind, make] of Object.entries(largeSpans(texts))) {
    const request = (count) => (server) =>
      send(server, [
        toProtobuf(
          times(count, (n) => make(15.5e6, n)),
          RESOURCE,
        ),
      ]);
    cases[`A span of 15 MB: ${kind}`] = request(1);
    cases[`4 of them in a request: ${kind}`] = request(4);
  }
  const rows = {};
  for (const [title, load] of Object.entries(cases)) {
    const measure = async (server) => {
      await load(server);
      rows[title] = { "peak MB": round(usageOf(server.child).mb), spans: (await server.get("/api/stats")).spans };
    };
    await withServe("sqlite", measure, { flags: ["--max-old-space-size=256"] });
    console.error(`${title}: ${rows[title]["peak MB"]} MB`);
  }
  return rows;
}

const SECTIONS = {
  conversations: () => conversations("Belay"),
  async dialects() {
    const rows = {};
    for (const dialect of [...Object.keys(DIALECTS).slice(1), "MIMORI"])
      Object.assign(rows, await conversations(dialect));
    return rows;
  },
  postgres: () => conversations("Belay", "postgres"),
  small,
  memory,
  indexes: () => compareIndexes(texts),
};

console.log(`${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.versions.node}. The load and PostgreSQL share them.
${CONVERSATIONS} conversations of ${TURNS} turns hold ${round(distinctBytes / 1e6, 1)} MB of distinct text. Each turn is a trace of two spans.
${SENDERS} senders post a turn of every conversation at a time.`);
for (const name of options.only?.split(",") ?? Object.keys(SECTIONS)) {
  console.log(`\n${name}`);
  console.table(await SECTIONS[name]());
}
