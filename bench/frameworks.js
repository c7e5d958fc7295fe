/** Added CPU for a turn with a tool on each framework: `node bench/frameworks.js [--cjs] [--only TEXT] [--profile]`. */
import { fork } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { modelEnv } from "../test/support/wire.js";
import { appFolder } from "./wide/apps.js";

const { values: options } = parseArgs({
  options: {
    cjs: { type: "boolean" },
    only: { type: "string", default: "" },
    profile: { type: "boolean" },
    rounds: { type: "string", default: "5" },
    "block-ms": { type: "string", default: "50" },
  },
});
const [ROUNDS, BLOCK_MS] = [Number(options.rounds), Number(options["block-ms"])];
const WARM_UP_BLOCKS = 10;
/** Beside such a turn, what Belay adds is lost in the noise. */
const SLOWEST_TURN_MICROS = 1_000_000;
const format = options.cjs ? "cjs" : "esm";

const USUAL = { messages: 20, hits: 8, tools: 10, chunks: 0 };
const SIZES = {
  Usual: USUAL,
  "History × 10": { ...USUAL, messages: 200 },
  "Result × 10": { ...USUAL, hits: 80 },
  "Tools × 10": { ...USUAL, tools: 100 },
  Streamed: { ...USUAL, chunks: 100 },
  "Chunks × 10": { ...USUAL, chunks: 1000 },
};
/** What was added at the first size may be ten times what was at the second, and no more. */
const GROWN_FROM = {
  "History × 10": "Usual",
  "Result × 10": "Usual",
  "Tools × 10": "Usual",
  "Chunks × 10": "Streamed",
};

const ADAPTERS = new URL("../test/conformance/adapters/", import.meta.url);
/** Clients that are judged on the wire need a real server. bench/run.js times that path. */
const ON_THE_WIRE = ["cloud-clients.js", "http.js"];
const files = readdirSync(ADAPTERS).filter((file) => !ON_THE_WIRE.includes(file));
const modules = await Promise.all(files.map((file) => import(new URL(file, ADAPTERS))));
const adapters = modules
  .flatMap(Object.values)
  .filter((each) => each.drive && each.name.toLowerCase().includes(options.only.toLowerCase()));
if (adapters.length === 0) throw new Error(`No adapter's name holds "${options.only}".`);

const sink = fork(join(import.meta.dirname, "peers", "sink.js"));
const [port] = await once(sink, "message");

/** Answers with a function that gives the app an order and awaits its figures. */
async function startApp(adapter, traced) {
  const source = `(async () => {
    const load = ${options.cjs ? "require" : "(name) => import(name)"};
    const { serve } = await import(${JSON.stringify(import.meta.resolve("./wide/framework-app.js"))});
    await serve(${JSON.stringify(adapter.url)}, ${JSON.stringify(adapter.name)}, load, ${traced} ? await load("belay-otel") : undefined);
  })();`;
  const entry = options.cjs ? "app.cjs" : "app.mjs";
  const cwd = appFolder(adapter.packages.at(-1), { ...adapter.files, [entry]: source });
  const env = {
    ...modelEnv(`http://127.0.0.1:${port}/model`),
    ...adapter.env,
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${port}`,
    OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true",
    BELAY_STATE_DIR: join(cwd, "state"),
  };
  const preloads = [import.meta.resolve("./wide/framework-model.js"), ...(traced ? ["belay-otel/register"] : [])];
  const child = fork(entry, { cwd, env, execArgv: preloads.flatMap((module) => ["--import", module]) });
  const closed = once(child, "close");
  const died = closed.then(() => Promise.reject(new Error("the app ended early")));
  const answer = async () => (await Promise.race([once(child, "message"), died]))[0];
  await answer();
  return {
    play: (order) => child.send(order) && answer(),
    stop: () => child.kill() && closed,
  };
}

const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];
const whole = (number) => Math.round(number).toLocaleString("en");

async function printProfile(traced, name, size) {
  const { micros, shares } = await traced.play({ size, ms: BLOCK_MS * WARM_UP_BLOCKS, profile: true });
  const top = shares.slice(0, 6).map(([place, share]) => `${place} ${whole(share * micros)}`);
  const own = shares.reduce((sum, [, share]) => sum + share, 0);
  console.error(`  ${name}: ${whole(own * micros)} of ${whole(micros)} µs in host.cjs. ${top.join(", ")}`);
}

async function measure(adapter, alone, traced) {
  const sizes = Object.entries(SIZES).filter(([, { chunks }]) => !(chunks && adapter.exempt?.["streamed tool"]));
  const figures = Object.fromEntries(sizes.map(([name]) => [name, { alone: [], added: [] }]));
  let total;
  async function block(size, ms) {
    const plain = await alone.play({ size, ms });
    if (plain.micros > SLOWEST_TURN_MICROS && plain.total > plain.turns) return [plain.micros];
    const guarded = await traced.play({ size, turns: plain.turns });
    total = guarded.total;
    return [plain.micros, guarded.micros];
  }
  await block(USUAL, BLOCK_MS * WARM_UP_BLOCKS);
  for (let round = -1; round < ROUNDS; round++) {
    for (const [name, size] of sizes) {
      if (figures[name].tooSlow) continue;
      const [plain, guarded] = await block(size, BLOCK_MS);
      if (guarded === undefined) figures[name].tooSlow = plain;
      if (round < 0 || guarded === undefined) continue;
      figures[name].alone.push(plain);
      figures[name].added.push(guarded - plain);
    }
  }
  sink.send(total);
  const [{ prompts, replies }] = await once(sink, "message");
  if (prompts < total || replies < total)
    throw new Error(`of ${total} turns, ${prompts} prompts and ${replies} replies arrived`);
  if (options.profile)
    for (const [name, size] of sizes) if (!figures[name].tooSlow) await printProfile(traced, name, size);
  return figures;
}

function cellsOf(figures) {
  return Object.keys(SIZES).map((name) => {
    if (!figures[name]) return "";
    if (figures[name].tooSlow) return `not timed, on ${whole(figures[name].tooSlow)}`;
    const [added, alone] = [median(figures[name].added), median(figures[name].alone)];
    const from = figures[GROWN_FROM[name]];
    // Under a tenth of the app's own time, and in few rounds, a figure is mostly noise.
    const most = from && ROUNDS >= 3 ? 10 * Math.max(...from.added, median(from.alone) / 10) : Infinity;
    const steep = Math.min(...figures[name].added) > most;
    if (steep) process.exitCode = 1;
    return `${added < 0 ? "" : "+"}${whole(added)} on ${whole(alone)}${steep ? " STEEP" : ""}`;
  });
}

console.log(`Node ${process.versions.node}, ${format}. Added CPU on that of the app alone, in µs a turn.\n`);
console.log(`| Framework | ${Object.keys(SIZES).join(" | ")} |\n|---|${"--:|".repeat(Object.keys(SIZES).length)}`);
for (const adapter of adapters) {
  const tooOld = Number.parseInt(process.versions.node, 10) < adapter.node;
  const skipped = tooOld ? `it needs Node ${adapter.node}` : adapter.exemptFormats?.[format];
  if (skipped) {
    console.log(`| ${adapter.name} | skipped: ${skipped} |`);
    continue;
  }
  const apps = await Promise.all([startApp(adapter, false), startApp(adapter, true)]);
  const cells = await measure(adapter, ...apps).then(cellsOf, (error) => {
    process.exitCode = 1;
    return [`DOES NOT COUNT: ${error.message}`];
  });
  await Promise.all(apps.map((app) => app.stop()));
  sink.send(0);
  await once(sink, "message");
  console.log(`| ${adapter.name} | ${cells.join(" | ")} |`);
}
sink.disconnect();
console.log(
  `\nMethod: the conformance suite's adapters on the newest tested versions, with the default guards, capture and export on. ` +
    `A turn is two model calls and a tool call. The usual one has ${USUAL.messages} earlier messages of 400 characters, two of them new, ` +
    `${USUAL.tools} tools on offer and a result of 2 KB; streamed, its answer has ${SIZES.Streamed.chunks} chunks. Texts are excerpts of Node's API reference. ` +
    `Two processes, with Belay and without, take turns at the same blocks of about ${BLOCK_MS} ms, and a figure is the median of ${ROUNDS} ` +
    `after a short warm-up, so it includes some compiling. A row counts only if every prompt and reply arrived, and ` +
    `fails as steep if ten times the size always adds over ten times the CPU.`,
);
