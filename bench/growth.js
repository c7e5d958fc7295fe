/** Whether CPU grows faster than the work: `node bench/growth.js [part of a row's name]`. */
import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { ROWS } from "./wide/growth-rows.js";
import { startHost } from "./wide/host.js";
import { openStore } from "./wide/stores.js";

const FACTOR = 10;
const ROUNDS = 5;
const LARGE_INPUTS_A_ROUND = 2;
/** Work that is quadratic comes to about 100. */
const WORST_RATIO = 20;

async function measure({ policy, usual, input, run, exporter, storage }, sinkUrl) {
  const store = storage && (await openStore(storage));
  const host = await startHost(exporter?.(sinkUrl) ?? { OTEL_SDK_DISABLED: "true" });
  const { loadPolicy, session, tool, flush } = host.belay;
  loadPolicy(JSON.stringify({ ...policy, ...(store && { action_ledger: store.keys }) }));
  host.tools = { t: tool("t", ({ value }) => value ?? "done"), send: tool("send", () => "sent") };
  let sessions = 0;
  const microsEach = async (size, count) => {
    const inputs = Array.from({ length: count }, () => input(size));
    const before = process.cpuUsage();
    for (const each of inputs) await session(`session-${sessions++}`, () => run(each, host));
    await flush();
    const { user, system } = process.cpuUsage(before);
    return (user + system) / count;
  };
  const [small, large] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    small.push(await microsEach(usual, LARGE_INPUTS_A_ROUND * FACTOR));
    large.push(await microsEach(usual * FACTOR, LARGE_INPUTS_A_ROUND));
  }
  await store?.stop();
  return [Math.min(...small), Math.min(...large)];
}

async function compare(wanted = "") {
  const rows = Object.entries(ROWS).filter(([name]) => name.toLowerCase().includes(wanted.toLowerCase()));
  if (rows.length === 0) throw new Error(`No row's name holds "${wanted}". Use: ${Object.keys(ROWS).join("; ")}`);
  const sink = fork(join(import.meta.dirname, "wide", "sink.js"));
  const [port] = await once(sink, "message");
  const received = async () => {
    sink.send("count");
    return (await once(sink, "message"))[0].bytes;
  };
  console.log(`| Work | Usual size | Usual, µs | ${FACTOR} times, µs | Ratio |\n|---|---|--:|--:|--:|`);
  for (const [name, { usual, unit, exporter }] of rows) {
    const before = await received();
    const child = fork(import.meta.filename, [name, `http://127.0.0.1:${port}`]);
    let figures;
    child.on("message", (message) => {
      figures = message;
    });
    await once(child, "close");
    const counts = figures && (!exporter || (await received()) > before);
    const [small, large] = counts ? figures : [Number.NaN, Number.NaN];
    console.log(
      `| ${name} | ${usual} ${unit} | ${small.toFixed(0)} | ${large.toFixed(0)} | ${(large / small).toFixed(1)} |`,
    );
    if (!(large / small <= WORST_RATIO)) process.exitCode = 1;
  }
  sink.disconnect();
  console.log(
    `\nMethod: the whole CPU time of one input, the openai client's included, in a session of its own under an enforcing ` +
      `policy. One process a row, new text every time, and the least of ${ROUNDS} alternating rounds. Export is on only in ` +
      `the rows of export, spool and redaction. Linear work has a ratio of ${FACTOR} or less; over ${WORST_RATIO} fails.`,
  );
}

const [name, sinkUrl] = process.argv.slice(2);
if (sinkUrl) process.send(await measure(ROWS[name], sinkUrl), () => process.disconnect());
else await compare(name);
