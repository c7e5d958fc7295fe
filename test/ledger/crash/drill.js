/** Dispatches each key several times over a pool of workers, and kills them with SIGKILL at seeded points. */
import { execFileSync, fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const CLI = join(import.meta.dirname, "..", "..", "..", "dist", "cli.js");
const DISPATCHES_PER_KEY = 3;
const BATCH = 4;
const LEASE_SECONDS = 1;
/** Repeats of a key fall within this many keys of each other, so that many overlap in time. */
const SPREAD = 12;

function seeded(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

function plan({ keys, kills, seed }) {
  const random = seeded(seed);
  const dispatches = Array.from({ length: keys * DISPATCHES_PER_KEY }, (_, index) => {
    const key = Math.floor(index / DISPATCHES_PER_KEY);
    return { invoice: `inv-${key}`, order: key + random() * SPREAD };
  }).sort((a, b) => a.order - b.order);
  const firsts = [...new Map(dispatches.toReversed().map((each) => [each.invoice, each])).values()];
  for (let kill = 0; kill < kills; kill++) {
    // Two in three die inside the tool. The rest are killed from outside, wherever they then are.
    const fate = [{ dieAt: "before" }, { dieAt: "after" }, { killAfterMs: random() * 4 }][kill % 3];
    Object.assign(firsts[Math.floor(random() * keys)], fate);
  }
  return dispatches;
}

async function startWorker(place) {
  const child = fork(join(import.meta.dirname, "worker.js"), { ...place, execArgv: [] });
  const exited = once(child, "exit").then(([code, signal]) => {
    if (signal !== "SIGKILL") throw new Error(`a worker ended by itself (${code ?? signal})`);
  });
  const reply = () =>
    new Promise((resolve, reject) => {
      child.once("message", resolve);
      exited.then(resolve, reject);
    });
  await reply();
  return { child, exited, reply };
}

/** A batch whose worker dies is dispatched again, as a job queue would. */
async function drain(queue, place, tally) {
  let worker = await startWorker(place);
  for (let batch = queue.splice(0, BATCH); batch.length > 0; batch = queue.splice(0, BATCH)) {
    const replied = worker.reply();
    worker.child.send(batch);
    const { killAfterMs } = batch.find((each) => "killAfterMs" in each) ?? {};
    if (killAfterMs !== undefined) await sleep(killAfterMs).then(() => worker.child.kill("SIGKILL"));
    const answers = await replied;
    tally.answers.push(...(answers ?? []));
    if (answers && killAfterMs === undefined) continue;
    await worker.exited;
    tally.kills++;
    if (!answers) queue.unshift(...batch.map(({ invoice }) => ({ invoice })));
    worker = await startWorker(place);
  }
  worker.child.kill("SIGKILL");
  await worker.exited;
}

/** `storage` is the policy's `action_ledger`. Without it no ledger is in force, to show that the drill can fail. */
export async function drill({ folder, storage, processes, keys, kills, seed }) {
  const ledger = storage && {
    action_ledger: { ...storage, in_flight_ttl: LEASE_SECONDS },
    tools: { send_payment: { ledger: true, id_from: ["invoice"] } },
  };
  writeFileSync(join(folder, "belay.yaml"), JSON.stringify({ mode: "audit", ...ledger }));
  const own = { BELAY_CONFIG: join(folder, "belay.yaml"), BELAY_STATE_DIR: folder, OTEL_SDK_DISABLED: "true" };
  const place = { cwd: folder, env: { PATH: process.env.PATH, ...own } };
  const [queue, storm, calm] = [plan({ keys, kills, seed }), { answers: [], kills: 0 }, { answers: [] }];
  await Promise.all(Array.from({ length: processes }, () => drain(queue, place, storm)));
  const invoices = Array.from({ length: keys }, (_, key) => `inv-${key}`);
  const lastRound = invoices.map((invoice) => ({ invoice }));
  await drain(lastRound, place, calm);

  const payments = new Map(invoices.map((invoice) => [invoice, []]));
  for (const line of readFileSync(join(folder, "effects.log"), "utf8").trim().split("\n")) {
    const [invoice, payment] = line.split(" ");
    payments.get(invoice).push(payment);
  }
  const list = [CLI, "ledger", "list", "--status", "unknown", "--limit", String(keys), "--json"];
  const entries = storage
    ? JSON.parse(execFileSync(process.execPath, list, { ...place, maxBuffer: 2 ** 28 })).entries
    : [];
  const listed = new Set(entries.map((entry) => entry.arguments.invoice));
  const answers = [...storm.answers, ...calm.answers];
  const isUnknown = ({ refusal }) => refusal?.startsWith("outcome unknown") === true;
  return {
    kills: storm.kills,
    dispatches: answers.length,
    effects: [...payments.values()].flat().length,
    unknown: listed.size,
    faults: {
      ranTwice: invoices.filter((invoice) => payments.get(invoice).length > 1).length,
      wrongResult: answers.filter(({ invoice, payment }) => payment && payment !== payments.get(invoice)[0]).length,
      // A key has either a result, or a refusal that says unknown and a place in the operator's list.
      unreported: calm.answers.filter((each) => !each.payment !== (isUnknown(each) && listed.has(each.invoice))).length,
      otherRefusals: answers.filter((each) => each.refusal && !isUnknown(each)).length,
    },
  };
}
