/** Whether memory stays flat over many sessions: `node --expose-gc bench/soak.js [calls] [--leak]`. */
import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { parseArgs } from "node:util";
import { getHeapSpaceStatistics } from "node:v8";
import { prose } from "./peers/app/text.mjs";
import { startHost } from "./wide/host.js";

const CALLS_A_SESSION = 10;
const MODEL_CALLS_A_SESSION = 3;
const FULL_SESSIONS = 100_000;
/** Caches turn over in generations, so single samples of the heap lie megabytes apart. */
const SAMPLES = 200;
const PRINTED_SAMPLES = 20;
const FILLING_SHARE = 0.3;
/** Every session is reviewed until the reviewer's cache of opinions is full, and a share of them from then on. */
const ALWAYS_REVIEWED = 21_000;
const REVIEWED_EVERY = 10;
/** Each ledgered call waits for the disk several times. */
const LEDGERED_EVERY = 20;
/** Less than the smallest thing that could be kept for each session, which is its id. */
const MAX_HEAP_TREND = 24;
const MAX_NATIVE_TREND = 300;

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
    read_mail: { effect: "read", returns: "untrusted" },
    read_file: { bounded: { allowed_paths: ["."] } },
    get_customer: { protect: { ttl: 60, entity_param: "id" }, timeout: 10, retries: 1 },
    shell: { bounded: { allowed_commands: ["git", "head"] }, max_calls: 5 },
    send_mail: { sink: ["to"], requires_grant: true },
    pay: { ledger: true, id_from: ["invoice"] },
    quote: { deny_if: "args.amount > 1000", approve_if: "args.amount > 100" },
  },
};

const { values: options, positionals } = parseArgs({ options: { leak: { type: "boolean" } }, allowPositionals: true });
const sessions = Math.round(Number(positionals[0] ?? FULL_SESSIONS * CALLS_A_SESSION) / CALLS_A_SESSION);
if (!globalThis.gc || !(sessions >= SAMPLES)) throw new Error("Usage: node --expose-gc bench/soak.js [calls] [--leak]");

const [sink, reviewer] = ["peers", "wide"].map((folder) => fork(join(import.meta.dirname, folder, "sink.js")));
const [sinkUrl, reviewerUrl] = await Promise.all(
  [sink, reviewer].map(async (child) => `http://127.0.0.1:${await once(child, "message").then(([port]) => port)}`),
);

const { fetch: realFetch } = globalThis;
const { textReply, toolReply, willAnswer } = await import("./peers/app/model.mjs");
const { fetch: modelFetch } = globalThis;
globalThis.fetch = (url, init) => (String(url).startsWith(reviewerUrl) ? realFetch : modelFetch)(url, init);

const { belay, chat } = await startHost({ OTEL_EXPORTER_OTLP_ENDPOINT: sinkUrl });
const review = { type: "ollama", model: "mock", url: reviewerUrl, tools: ["read_mail"] };
belay.loadPolicy(JSON.stringify({ ...POLICY, review }));
const customChecks = { input: 0, output: 0, tool: 0, result: 0 };
const counting = Object.keys(customChecks).map((stage) => [stage, async () => void customChecks[stage]++]);
belay.addGuard({ name: "custom", ...Object.fromEntries(counting) });
belay.authorize(() => true);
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
  const read = n < ALWAYS_REVIEWED || n % REVIEWED_EVERY === 1 ? "read_mail" : "read_page";
  const asked = { [read]: { url: `https://www.example.com/${n}` }, get_customer: { id: `c${n}` } };
  for (const [name, args] of Object.entries(asked)) {
    const [{ id }] = (await ask(toolReply(`${n}_${name}`, name, args))).tool_calls;
    messages.push({ role: "tool", tool_call_id: id, content: await tools[name](args, { callId: id }) });
  }
  await tools.get_customer(asked.get_customer);
  await (n % 2 ? tools.shell({ command: `git log | head -${n}` }) : tools.read_file({ path: `notes/${n}.md` }));
  const mail = { to: `user${n}@example.com` };
  belay.grant("send_mail", mail);
  await tools.send_mail(mail);
  await (n % LEDGERED_EVERY ? tools.quote({ amount: n % 110 }) : tools.pay({ invoice: `inv_${n}` }));
  await tools.wipe({ table: n }).catch(countRefusal);
  await ask(textReply(n, `Answer#${n} ${prose(100)}`));
}

async function sample() {
  globalThis.gc();
  // Buffers and the drivers' objects are freed after the collection.
  await nextTurn();
  const { heapUsed, rss } = process.memoryUsage();
  const spaces = getHeapSpaceStatistics();
  const pagesOf = (prefix) =>
    spaces.reduce((sum, each) => sum + (each.space_name.startsWith(prefix) ? each.physical_space_size : 0), 0);
  return { heap: heapUsed, young: pagesOf("new_"), pages: pagesOf(""), native: rss - pagesOf(""), resident: rss };
}

const samples = [];
const leaked = new Set();
const megabytes = (bytes) => (bytes / 1e6).toFixed(1);
console.log("| Calls | Heap, MB | Young generation, MB | Rest of V8's pages, MB | Native, MB | Resident, MB |");
console.log("|--:|--:|--:|--:|--:|--:|");
for (let n = 0; n < sessions; n++) {
  const id = `session-${n}`;
  await belay.session(id, () => belay.agent("billing", () => converse(n)));
  if (options.leak) leaked.add(id);
  // The scripted model never waits, and export needs the event loop.
  await nextTurn();
  if (n + 1 < (sessions * (samples.length + 1)) / SAMPLES) continue;
  await belay.flush();
  const { heap, young, pages, native, resident } = await sample();
  if (samples.push({ heap, native }) % (SAMPLES / PRINTED_SAMPLES) > 0) continue;
  console.log(
    `| ${(n + 1) * CALLS_A_SESSION} | ${[heap, young, pages - young, native, resident].map(megabytes).join(" | ")} |`,
  );
}

async function report(child) {
  child.send(sessions);
  const [tally] = await once(child, "message");
  child.disconnect();
  return tally;
}
const [{ spans, prompts, replies }, { reviews }] = await Promise.all([report(sink), report(reviewer)]);

/** The slope of a least-squares line through the samples, in bytes a session. */
function trend(field) {
  const values = samples.slice(SAMPLES * FILLING_SHARE).map((each) => each[field]);
  const places = values.map((_, index) => index - (values.length - 1) / 2);
  const dot = (numbers) => numbers.reduce((sum, each, index) => sum + each * places[index], 0);
  return (dot(values) / dot(places)) * (SAMPLES / sessions);
}

const [heapTrend, nativeTrend] = [trend("heap"), trend("native")];
const judged = sessions >= FULL_SESSIONS;
console.log(
  `\nThe heap's trend is ${heapTrend.toFixed(1)} bytes a session, and that of native memory ${nativeTrend.toFixed(0)}` +
    `${judged ? "" : ", which a run this short cannot judge"}. Of ${sessions} sessions, ${refused} had their denied call refused, ` +
    `${reviews} results were reviewed, and ${prompts} prompts and ${replies} replies arrived, in ${spans} spans.\n` +
    `Method: a session is one agent run of ${CALLS_A_SESSION} calls, ${MODEL_CALLS_A_SESSION} to a scripted model through openai and the rest to ` +
    `tools, under an enforcing policy, with capture and export on. One session in ${LEDGERED_EVERY} has a ledgered call with a receipt, ` +
    `and the first ${ALWAYS_REVIEWED} and one in ${REVIEWED_EVERY} of the rest a result for the reviewer, which is a mock on loopback. Memory is sampled ${SAMPLES} times after garbage ` +
    `collection. A trend is the least-squares slope once the bounded caches are full, over the last ${100 - FILLING_SHARE * 100}% of the run. Over ` +
    `${MAX_HEAP_TREND} bytes a session fails, or ${MAX_NATIVE_TREND} of native memory. --leak keeps each session's id, to show that it does.`,
);
const complete =
  [refused, prompts, replies].every((count) => count === sessions) &&
  spans >= sessions * (CALLS_A_SESSION + 1) &&
  reviews >= sessions / REVIEWED_EVERY &&
  Object.values(customChecks).every((count) => count >= sessions);
if (!complete || (judged && (heapTrend > MAX_HEAP_TREND || nativeTrend > MAX_NATIVE_TREND))) process.exitCode = 1;
