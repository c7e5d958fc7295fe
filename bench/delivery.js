// How many spans arrive after each kind of exit, a burst and an outage, under default settings.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";

const OUTAGE_S = Number(process.argv[2] ?? 30);
const RECOVERY_LIMIT_MS = 30_000;
const dist = (file) => pathToFileURL(join(import.meta.dirname, "..", "dist", file)).href;
const inherited = Object.entries(process.env).filter(([name]) => !/^(OTEL_|BELAY_|MIMORI_|NODE_OPTIONS)/.test(name));

const PRELUDE = `
  import { tool } from ${JSON.stringify(dist("index.js"))};
  const work = tool("work", () => "done");
  let made = 0;
  const call = () => work({ n: made }, { callId: "call#" + made++ + "#" });
  const calls = (count) => Promise.all(Array.from({ length: count }, call));
  const ready = () => console.log(Date.now());
  const stay = () => setInterval(() => {}, 1000);`;
const THROUGH_OUTAGE = `for (let i = 0; i < 1000; i++) { await call(); await new Promise((go) => setTimeout(go, ${OUTAGE_S - 1})); }`;

const SCENARIOS = [
  { name: "Natural exit", spans: 100, source: "await calls(100); ready();" },
  { name: "process.exit()", spans: 100, source: "await calls(100); ready(); process.exit();" },
  { name: "Uncaught exception", spans: 100, source: "await calls(100); ready(); throw new Error();" },
  { name: "SIGTERM", spans: 100, source: "await calls(100); ready(); stay();", signal: "SIGTERM" },
  { name: "SIGINT", spans: 100, source: "await calls(100); ready(); stay();", signal: "SIGINT" },
  { name: "10,000 calls at once, natural exit", spans: 10_000, source: "await calls(10_000); ready();" },
  {
    name: "10,000 calls at once, process.exit()",
    spans: 10_000,
    source: "await calls(10_000); ready(); process.exit();",
  },
  { name: `Endpoint down for ${OUTAGE_S} s`, spans: 1000, source: `${THROUGH_OUTAGE} ready(); stay();`, outage: true },
  { name: "Endpoint never answers, natural exit", spans: 100, source: "await calls(100); ready();", hangs: true },
  {
    name: "Endpoint never answers, process.exit()",
    spans: 100,
    source: "await calls(100); ready(); process.exit();",
    hangs: true,
  },
];

/** Finds each call's id in the bytes, so that the count does not rest on Belay's own decoder. */
async function startSink() {
  const sink = { seen: new Set(), received: 0, hangs: false };
  sink.server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (!body || sink.hangs) return;
    for (const [id] of body.toString("latin1").matchAll(/call#\d+#/g)) {
      sink.seen.add(id);
      sink.received++;
    }
    response.end();
  });
  await once(sink.server.listen(0, "127.0.0.1"), "listening");
  sink.port = sink.server.address().port;
  return sink;
}

async function measure({ name, spans, source, signal, outage, hangs = false }) {
  const sink = Object.assign(await startSink(), { hangs });
  const folder = mkdtempSync(join(tmpdir(), "belay-delivery-"));
  const settings = { OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${sink.port}`, BELAY_STATE_DIR: folder };
  const start = (code) =>
    spawn(process.execPath, ["--import", dist("register.js"), "--input-type=module", "--eval", code], {
      cwd: folder,
      env: { ...Object.fromEntries(inherited), ...settings },
      stdio: ["ignore", "pipe", "ignore"],
    });
  if (outage) await once(sink.server.close(), "close");
  const app = start(PRELUDE + source);
  const ended = once(app, "close");
  const [[printed]] = await Promise.all([once(app.stdout, "data"), outage && sleep(OUTAGE_S * 1000)]);
  if (outage) {
    await once(sink.server.listen(sink.port, "127.0.0.1"), "listening");
    const limit = Date.now() + RECOVERY_LIMIT_MS;
    while (sink.seen.size < spans && Date.now() < limit) await sleep(50);
  }
  if (signal || outage) app.kill(signal ?? "SIGKILL");
  await ended;
  const exitMs = Date.now() - Number(printed);
  if (hangs) {
    sink.hangs = false;
    await once(start(""), "close");
  }
  sink.server.close().closeAllConnections();
  rmSync(folder, { recursive: true });
  if (sink.seen.size < spans) process.exitCode = 1;
  const delivered = `${sink.seen.size} of ${spans}${hangs ? ", by the next process" : ""}`;
  return `| ${name} | ${delivered} | ${sink.received - sink.seen.size} | ${outage ? "" : exitMs} |`;
}

console.log("| Scenario | Delivered | Repeats | Exit, ms |\n|---|---|---|---|");
for (const scenario of SCENARIOS) console.log(await measure(scenario));
console.log(`
Method: Node ${process.versions.node}, one run a row. A preloaded process makes tool calls, one span each, and never calls flush.
Only the endpoint and the state folder are set. The sink is on loopback, in another process. Exit is the time from the
last call to the end of the process. In the outage the port refuses connections while 1,000 calls are spread over it;
the app is then given up to ${RECOVERY_LIMIT_MS / 1000} s, and killed with SIGKILL.`);
