/** Pays the invoices that its parent sends. The tool's own log is the only count of effects. */
import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { tool, VetoError } from "belay-otel";

const pay = tool("send_payment", async ({ invoice }, { dieAt }) => {
  const mayDie = (point) => point === dieAt && process.kill(process.pid, "SIGKILL");
  mayDie("before");
  await sleep(1);
  const payment = randomUUID();
  appendFileSync("effects.log", `${invoice} ${payment}\n`);
  mayDie("after");
  await sleep(1);
  return payment;
});

async function answer({ invoice, dieAt }) {
  try {
    return { invoice, payment: await pay({ invoice }, { callId: randomUUID(), dieAt }) };
  } catch (error) {
    if (!(error instanceof VetoError)) throw error;
    return { invoice, refusal: error.reason };
  }
}

process.on("message", async (dispatches) => process.send(await Promise.all(dispatches.map(answer))));
process.send("ready");
