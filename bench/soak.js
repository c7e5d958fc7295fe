/** Whether the heap stays flat over many sessions: `node --expose-gc bench/soak.js [calls]`. In full, 1000000. */
import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { textReply, toolReply, willAnswer } from "./peers/app/model.mjs";
import { prose } from "./peers/app/text.mjs";
import { startHost } from "./wide/host.js";

const CALLS_A_SESSION = 10;
const MODEL_CALLS_A_SESSION = 3;
const SAMPLES = 20;
/** Each ledgered call waits for the disk several times. */
const LEDGERED_EVERY = 20;
/** Caches turn over in generations, so single samples of the heap lie up to 12 MB apart. */
const ALLOWED_GROWTH_MB = 8;

const POLICY = {
  mode: "block",
  registry: { denied: ["wipe"] },
  agents: { billing: { allowed_tools: ["*"] } },
  budget: { max_usd: 5, max_steps: 40, max_tokens: 1e6 },
  loop_guard: true,
  message_validator: true,
  history_guard: { max_tokens: 100_000, detect_duplicates: true },
  detector: { action: "quarantine" },
  redaction: { personal_data: ["email", "card"] },
  rules: [{ name: "codename", pattern: "project-\\d+" }],
  audit_receipt: { signing_key: "a key for this benchmark and nothing else" },
  sessions: { storage: "memory" },
  tools: {
    read_page: { effect: "read", returns: "untrusted", bounded: { allowed_hosts: ["*.example.com"] } },
    get_customer: { protect: { ttl: 60, entity_param: "id" }, timeout: 10, retries: 1 },
    shell: { bounded: { allowed_commands: ["git", "head"] }, max_calls: 5 },
    send_mail: { sink: ["to"], requires_grant: true },
    pay: { ledger: true, id_from: ["invoice"] },
    quote: { deny_if: "args.amount > 1000", approve_if: "args.amount > 100" },
  },
};

const sessions = Math.round(Number(process.argv[2] ?? 200_000) / CALLS_A_SESSION);
if (!globalThis.gc || !(sessions >= SAMPLES)) throw new Error("Usage: node --expose-gc bench/soak.js [calls]");

const sink = fork(join(import.meta.dirname, "peers", "sink.js"));
const [port] = await once(sink, "message");
const { belay, chat } = await startHost({ OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${port}` });
belay.loadPolicy(JSON.stringify(POLICY));
belay.onApproval(() => true);
const tools = Object.fromEntries(
  [...Object.keys(POLICY.tools), "wipe"].map((name) => [name, belay.tool(name, () => prose(120))]),
);

let refused = 0;
function countRefusal(error) {
  if (!(error instanceof belay.VetoError)) throw error;
  refused++;
}

async function converse(n) {
  const messages = [{ role: "user", content: `Question#${n} ${prose(60)} Write to user${n}@example.com.` }];
  const ask = async (reply) => {
    willAnswer(reply);
    const { message } = (await chat.create({ model: "gpt-4o-mini", messages })).choices[0];
    messages.push(message);
    return message;
  };
  const asked = { read_page: { url: `https://www.example.com/${n}` }, get_customer: { id: `c${n}` } };
  for (const [name, args] of Object.entries(asked)) {
    const [{ id }] = (await ask(toolReply(`${n}_${name}`, name, args))).tool_calls;
    messages.push({ role: "tool", tool_call_id: id, content: await tools[name](args, { callId: id }) });
  }
  await tools.get_customer(asked.get_customer);
  await tools.shell({ command: `git log | head -${n}` });
  const mail = { to: `user${n}@example.com` };
  belay.grant("send_mail", mail);
  await tools.send_mail(mail);
  await (n % LEDGERED_EVERY ? tools.quote({ amount: n % 110 }) : tools.pay({ invoice: `inv_${n}` }));
  await tools.wipe({ table: n }).catch(countRefusal);
  await ask(textReply(n, `Answer#${n} ${prose(100)}`));
}

const heaps = [];
console.log("| Calls | Heap, MB | Buffers, MB | Resident, MB |\n|--:|--:|--:|--:|");
for (let n = 0; n < sessions; n++) {
  await belay.session(`session-${n}`, () => belay.agent("billing", () => converse(n)));
  // The scripted model never waits, and export needs the event loop.
  await nextTurn();
  if (n + 1 < (sessions * (heaps.length + 1)) / SAMPLES) continue;
  await belay.flush();
  globalThis.gc();
  const { heapUsed, arrayBuffers, rss } = process.memoryUsage();
  heaps.push(heapUsed / 1e6);
  const megabytes = [heapUsed, arrayBuffers, rss].map((bytes) => (bytes / 1e6).toFixed(1));
  console.log(`| ${(n + 1) * CALLS_A_SESSION} | ${megabytes.join(" | ")} |`);
}

sink.send(sessions);
const [{ spans, prompts, replies }] = await once(sink, "message");
sink.disconnect();
const mean = (numbers) => numbers.reduce((sum, each) => sum + each) / numbers.length;
const quarter = SAMPLES / 4;
const growth = mean(heaps.slice(-quarter)) - mean(heaps.slice(-2 * quarter, -quarter));
console.log(
  `\nThe heap changed by ${growth.toFixed(1)} MB. Of ${sessions} sessions, ${refused} had their denied call refused, ` +
    `and ${prompts} prompts and ${replies} replies arrived, in ${spans} spans.\n` +
    `Method: a session is one agent run of ${CALLS_A_SESSION} calls, ${MODEL_CALLS_A_SESSION} to a scripted model through openai and the rest to ` +
    `tools, under an enforcing policy, with capture and export on. One session in ${LEDGERED_EVERY} has a ledgered call with a receipt. ` +
    `The change is the mean heap after garbage collection in the last quarter, less that in the third. Over ` +
    `${ALLOWED_GROWTH_MB} MB fails. A short run ends before the bounded caches are full.`,
);
const complete =
  [refused, prompts, replies].every((count) => count === sessions) && spans >= sessions * (CALLS_A_SESSION + 1);
if (growth > ALLOWED_GROWTH_MB || !complete) process.exitCode = 1;
