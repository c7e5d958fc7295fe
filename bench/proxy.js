/** What `belay proxy` adds to a request, beside Portkey's open gateway and a bare proxy, and its memory with many streams. */
import { execFileSync, fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { Agent, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { prose } from "./peers/app/text.mjs";
import { installPeers } from "./peers/install.js";

const ROUNDS = 3000;
/** A case stops early after this long. The first third of its rounds are warm-up. */
const CASE_MS = 20_000;
const STREAMS = 1000;

// Its `@hono/node-server` is pinned, since Portkey 1.15.2 fails every stream on 1.19.
const portkey = join(installPeers(["portkey"]), "portkey");
const folder = mkdtempSync(join(tmpdir(), "belay-bench-"));
const children = [];
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  rmSync(folder, { recursive: true, force: true });
});

function launch(file, args = [], { env, execArgv = [] } = {}) {
  const stdio = ["ignore", "pipe", "inherit", "ipc"];
  const child = fork(file, args, { cwd: folder, execArgv, stdio, env: { NODE_ENV: "production", ...env } });
  child.stdout.resume();
  children.push(child);
  return child;
}
const portOf = async (child) => (await once(child, "message"))[0];
const local = (file) => join(import.meta.dirname, file);

const model = launch(local("peers/servers.js"));
const modelPort = await portOf(model);
const sink = launch(local("peers/sink.js"));
const upstream = `http://127.0.0.1:${modelPort}`;
const belay = launch(local("../dist/cli.js"), ["proxy", "--upstream", upstream, "--port", "0"], {
  env: {
    BELAY_MODE: "block",
    BELAY_STATE_DIR: folder,
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${await portOf(sink)}`,
  },
});
const ports = { direct: modelPort, Belay: Number(/:(\d+),/.exec((await once(belay.stdout, "data"))[0])[1]) };
ports.bare = await portOf(launch(local("peers/servers.js"), [modelPort]));
ports.Portkey = await portOf(
  launch(join(portkey, "node_modules/@portkey-ai/gateway/build/start-server.js"), ["--headless"], {
    execArgv: ["--require", join(portkey, "loopback.cjs")],
  }),
);

const agent = new Agent({ keepAlive: true });
const headers = {
  "content-type": "application/json",
  authorization: "Bearer scripted",
  "x-portkey-provider": "openai",
  "x-portkey-custom-host": `${upstream}/v1`,
};
let sentToBelay = 0;

/** Resolves at the first byte of the body. `text` resolves at its end. */
async function ask(name, body) {
  if (name === "Belay") sentToBelay++;
  const options = {
    host: "127.0.0.1",
    port: ports[name],
    path: "/v1/chat/completions",
    method: "POST",
    agent,
    headers,
  };
  const started = performance.now();
  const [response] = await once(request(options).end(body), "response");
  let received = "";
  response.on("data", (piece) => {
    received += piece;
  });
  const text = once(response, "end").then(() => {
    if (!received.includes("has shipped")) throw new Error(`A wrong answer from ${name}: ${received.slice(0, 300)}`);
  });
  await once(response, "data");
  return { started, text };
}

async function time(name, body, stream) {
  const { started, text } = await ask(name, body);
  if (!stream) await text;
  const elapsed = performance.now() - started;
  if (stream) model.send("end");
  await text;
  return elapsed;
}

const turn = (role, chars) => ({ role, content: prose(chars) });
const history = Array.from({ length: 100 }, (_, index) => turn(index % 2 ? "assistant" : "user", 1000));
const CASES = {
  "A small request": { earlier: [] },
  "A 100 KB history": { earlier: history },
  "A stream's first byte": { earlier: [], stream: true },
};
const bodyOf = ({ earlier, stream }) =>
  Buffer.from(JSON.stringify({ stream, model: "gpt-4o", messages: [...earlier, turn("user", 200)] }));
const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1];

const rows = {};
for (const [label, shape] of Object.entries(CASES)) {
  const names = Object.keys(ports);
  const times = Object.fromEntries(names.map((name) => [name, []]));
  const deadline = Date.now() + CASE_MS;
  for (let round = 0; round < ROUNDS && Date.now() < deadline; round++) {
    const body = bodyOf(shape);
    // Each follows each other one equally often, since a server may still be busy after it has answered.
    for (const [, name] of names.map((each) => [Math.random(), each]).sort(([a], [b]) => a - b))
      times[name].push(await time(name, body, shape.stream));
  }
  const warm = (name) => median(times[name].slice(times[name].length / 3));
  const added = (name) => warm(name) - warm("direct");
  rows[label] = {
    rounds: times.direct.length,
    direct: warm("direct").toFixed(3),
    ...Object.fromEntries(["bare", "Portkey", "Belay"].map((name) => [`${name} adds`, added(name).toFixed(3)])),
    "Belay / Portkey": (added("Belay") / added("Portkey")).toFixed(2),
  };
}
console.log(
  `Medians in ms on Node ${process.version}, interleaved. Belay has its default guards in block mode, and exports.`,
);
console.table(rows);

const residentMb = () => Number(execFileSync("ps", ["-o", "rss=", "-p", belay.pid])) / 1024;
const streams = await Promise.all(
  Array.from({ length: STREAMS }, () => ask("Belay", bodyOf({ earlier: [], stream: true }))),
);
let peak = 0;
for (let chunk = 0; chunk < 50; chunk++) {
  model.send("more");
  await sleep(100);
  peak = Math.max(peak, residentMb());
}
model.send("end");
await Promise.all(streams.map(({ text }) => text));
console.log(`${STREAMS} open streams, each with ten chunks a second: at most ${peak.toFixed(0)} MB resident.`);

// A batch that is under way at an exit is sent again, and would count twice.
await sleep(2000);
belay.kill();
await once(belay, "exit");
sink.send(0);
const [{ spans }] = await once(sink, "message");
console.log(`${spans} spans arrived for ${sentToBelay} requests.`);
process.exit(spans === sentToBelay ? 0 : 1);
