/** The one app that every tracer runs: `main.mjs <workload> <warm-up> <operations>`. It prints what they cost. */
import { writeSync } from "node:fs";
import { setImmediate as turn } from "node:timers/promises";
import { WORKLOADS } from "./workloads.mjs";

const [name, warmUp, operations] = [process.argv[2], Number(process.argv[3]), Number(process.argv[4])];
const { prepare, run } = await WORKLOADS[name]();
const inputs = Array.from({ length: warmUp + operations }, (_, number) => prepare(number));
const cpuMicros = ({ user, system }) => user + system;

async function play(from, to) {
  for (let number = from; number < to; number++) {
    await run(inputs[number]);
    inputs[number] = undefined;
    // A real call waits on a socket, which is when timers and exports get their turn.
    await turn();
  }
}

if (warmUp === 0) {
  await play(0, operations);
  process.on("exit", () => {
    writeSync(
      1,
      JSON.stringify({ micros: cpuMicros(process.cpuUsage()), megabytes: process.resourceUsage().maxRSS / 1024 }),
    );
  });
} else {
  await play(0, warmUp);
  await globalThis.flushSpans?.();
  // No forced collection here: it would throw away the compiled code that the warm-up is for.
  const before = process.cpuUsage();
  await play(warmUp, warmUp + operations);
  await globalThis.flushSpans?.();
  console.log(JSON.stringify({ micros: cpuMicros(process.cpuUsage(before)) / operations }));
}
