/** Added CPU per operation, beside the peers. docs/performance.md has the method. */
import { execFile, fork } from "node:child_process";
import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs, promisify } from "node:util";
import { installPeers } from "./peers/install.js";

const OPENAI_PEERS = ["traceloop", "openinference"];
const BARE_SPAN = { name: "one bare SDK span", preloads: ["./openinference/floor.mjs"] };
const BARE_TURN = { name: "four bare SDK spans", preloads: ["./vercel/floor.mjs"] };
const BARE_START = { name: "empty hooks, a request", preloads: ["./start-floor.mjs"], untraced: true };
const CHAT = { workload: "chat", peers: OPENAI_PEERS, floor: BARE_SPAN };
const HISTORY = { peers: OPENAI_PEERS, floor: BARE_SPAN, warmUp: 300, operations: 1000, leastBytes: 99_000 };
const START = { warmUp: 0, operations: 1, roundsTimes: 2, floor: BARE_START, policy: "policy.yaml" };
const ROWS = {
  chat: { title: "Small chat", ...CHAT, warmUp: 5000, operations: 12_000 },
  "chat-hot": { title: "Small chat, after 25,000 calls", ...CHAT, warmUp: 25_000, operations: 15_000 },
  wire: { title: "Small chat, judged on the wire", ...CHAT, warmUp: 5000, operations: 12_000, onWire: true },
  "wire-history": { title: "100 messages, on the wire", ...HISTORY, workload: "history", onWire: true },
  "wire-stream": {
    title: "500 chunks, on the wire",
    ...CHAT,
    workload: "stream",
    warmUp: 150,
    operations: 400,
    onWire: true,
  },
  history: { title: "100 messages, in memory", ...HISTORY },
  reloaded: { title: "100 messages, reloaded", ...HISTORY },
  unseen: { title: "100 messages, never seen", ...HISTORY, warmUp: 100, operations: 300 },
  stream: { title: "Stream of 500 chunks", peers: OPENAI_PEERS, floor: BARE_SPAN, warmUp: 150, operations: 400 },
  langchain: { title: "LangChain turn", peers: OPENAI_PEERS, warmUp: 400, operations: 500, leastSpans: 3 },
  ai: { title: "AI SDK turn", peers: ["vercel"], floor: BARE_TURN, warmUp: 1500, operations: 2500, leastSpans: 3 },
  service: {
    title: "Service with 200 conversations",
    entry: "service.mjs",
    policy: "service.yaml",
    peers: ["vercel"],
    warmUp: 800,
    operations: 800,
    leastSpans: 3,
  },
  "start-chat": { title: "Start-up, openai", workload: "chat", peers: OPENAI_PEERS, ...START },
  "start-ai": { title: "Start-up, AI SDK", workload: "ai", peers: ["vercel"], ...START, leastSpans: 3 },
};

const { values: options } = parseArgs({
  options: {
    rounds: { type: "string", default: "7" },
    only: { type: "string", default: Object.keys(ROWS).join() },
    "no-peers": { type: "boolean" },
  },
});
const rows = options.only.split(",").map((name) => {
  if (!ROWS[name]) throw new Error(`No row is called ${name}. Use: ${Object.keys(ROWS).join(", ")}`);
  return {
    entry: "main.mjs",
    workload: name,
    leastSpans: 1,
    leastBytes: 0,
    roundsTimes: 1,
    ...ROWS[name],
    ...(options["no-peers"] && { peers: [] }),
  };
});
const folder = installPeers(new Set(rows.flatMap(({ peers }) => peers)));
const dist = (file) => pathToFileURL(join(import.meta.dirname, "..", "dist", file)).href;
const sink = fork(join(import.meta.dirname, "peers", "sink.js"));
const [port] = await once(sink, "message");

const ENV = {
  PATH: process.env.PATH,
  OPENAI_API_KEY: "unused",
  OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${port}`,
  OTEL_EXPORTER_OTLP_PROTOCOL: "http/protobuf",
  OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true",
  // So that nobody is fast by dropping data.
  OTEL_BSP_SCHEDULE_DELAY: "250",
  OTEL_BSP_MAX_QUEUE_SIZE: "200000",
  OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT: "1000",
  BELAY_STATE_DIR: join(folder, "state"),
  BENCH_BELAY: dist("index.js"),
};
const PEER_ENV = { OTEL_METRICS_EXPORTER: "none", OTEL_LOGS_EXPORTER: "none", TRACELOOP_TELEMETRY: "false" };
writeFileSync(join(folder, "policy.yaml"), "tools:\n  look_up:\n    deny_if: size(args.topic) > 1000\n");

function contenders({ peers, warmUp, floor, policy, onWire }) {
  // No patch reaches a client that is loaded before Belay.
  const belay = [...(onWire ? ["openai"] : []), dist("register.js"), ...(warmUp ? ["./belay-flush.mjs"] : [])];
  return [
    { name: "app alone", preloads: [], untraced: true },
    ...peers.map((name) => ({ name, isPeer: true, preloads: [`./${name}/preload.mjs`], env: PEER_ENV })),
    ...(floor && peers.length > 0 ? [{ ...floor, env: PEER_ENV }] : []),
    { name: "Belay, default guards", preloads: belay },
    ...(policy ? [{ name: "Belay, policy file", preloads: belay, env: { BELAY_CONFIG: policy } }] : []),
  ];
}

/** One run. `lost` says what did not reach the sink, in which case the run does not count. */
async function measure(row, { preloads, env, untraced }) {
  // The scripted model comes first, so that it lies beneath any hook on `fetch`.
  const flags = ["./model.mjs", ...preloads].flatMap((file) => ["--import", file]);
  const args = [...flags, row.entry, row.workload, row.warmUp, row.operations];
  // An earlier run's sessions and ledger would be this one's past.
  rmSync(ENV.BELAY_STATE_DIR, { recursive: true, force: true });
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: folder, env: { ...ENV, ...env } });
  const total = row.warmUp + row.operations;
  sink.send(total);
  const [{ spans, bytes, prompts, replies }] = await once(sink, "message");
  const whole = spans % total === 0 && spans / total >= row.leastSpans && bytes / total >= row.leastBytes;
  const complete = untraced || (whole && prompts === total && replies === total);
  const lost = complete
    ? undefined
    : `${spans} spans, ${prompts} prompts and ${replies} replies of ${total} operations`;
  return { ...JSON.parse(stdout.trim().split("\n").at(-1)), lost };
}

const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

function report(row, all, runs, field, unit, scale) {
  const [alone, ...traced] = runs.map((each) => each.map((run) => run[field] / scale));
  const results = traced.map((figures, place) => {
    const added = figures.map((figure, round) => figure - alone[round]);
    return { ...all[place + 1], added, middle: median(added), lost: runs[place + 1].find((run) => run.lost)?.lost };
  });
  const best = Math.min(...results.filter(({ isPeer, lost }) => isPeer && !lost).map(({ middle }) => middle));
  console.log(`\n${row.title}: the app alone takes ${median(alone).toFixed(0)} ${unit}`);
  for (const { name, isPeer, added, middle, lost } of results) {
    const range = `(${Math.min(...added).toFixed(0)}..${Math.max(...added).toFixed(0)})`;
    const ratio = isPeer || best === Infinity ? "" : `${(middle / best).toFixed(2)}x the best peer`;
    const figure = `${middle < 0 ? "" : "+"}${middle.toFixed(1)} ${unit} ${range}`;
    console.log(`  ${name.padEnd(22)} ${figure.padEnd(26)} ${lost ? `DOES NOT COUNT: ${lost}` : ratio}`);
    if (lost && !isPeer) process.exitCode = 1;
  }
}

console.log(
  `Node ${process.versions.node} on ${cpus().length} × ${cpus()[0].model}. Median (range) of interleaved rounds.`,
);
if (Number.parseInt(process.versions.node, 10) < 24)
  console.log("The published figures are from Node 24, which some peers need.");
for (const row of rows) {
  const all = contenders(row);
  const runs = all.map(() => []);
  for (let round = 0; round < options.rounds * row.roundsTimes; round++) {
    for (const [place, contender] of all.entries()) runs[place].push(await measure(row, contender));
  }
  if (row.warmUp) {
    report(row, all, runs, "micros", "µs", 1);
    if ("delayMicros" in runs[0][0])
      report({ title: "Its event loop's delay at p99" }, all, runs, "delayMicros", "ms", 1000);
  } else {
    report(row, all, runs, "micros", "ms", 1000);
    report(row, all, runs, "megabytes", "MB", 1);
  }
}
sink.disconnect();
