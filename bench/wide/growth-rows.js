/**
 * Each row has the `usual` size, a `policy`, and `input(size)`, which makes one new input before the clock starts.
 * `run(input, host)` is timed. A row with an `exporter` gives the variables that point it at a sink.
 */
import { streamReply, textReply, toolReply, willAnswer } from "../peers/app/model.mjs";
import { prose } from "../peers/app/text.mjs";
import { STORES } from "./stores.js";
import { excerpt, searchHits } from "./texts.js";

let serial = 0;
const model = "gpt-4o-mini";
const times = (count, make) => Array.from({ length: count }, () => make(++serial));
const repeatedLine = (make) => (count) => times(count, make).join("\n");

const QUIET = { builtin_rules: false, loop_guard: false, detector: false };
const only = (settings) => ({ ...QUIET, ...settings });
const bounded = (bounds) => only({ tools: { t: { bounded: bounds } } });

const call = (args, { tools }) => tools.t(args);
const echo = (value, { tools }) => tools.t({ value });
async function callEach(list, host) {
  for (const value of list) await echo(value, host);
}
function ask(messages, { chat }) {
  willAnswer(textReply(++serial, "Done."));
  return chat.create({ model, messages });
}

const exchanges = (count) => [
  ...times(count / 4, (n) => [
    { role: "user", content: prose(200) },
    {
      role: "assistant",
      tool_calls: [{ id: `call_${n}`, type: "function", function: { name: "find", arguments: `{"n":${n}}` } }],
    },
    { role: "tool", tool_call_id: `call_${n}`, content: prose(200) },
    { role: "assistant", content: prose(200) },
  ]).flat(),
  { role: "user", content: prose(80) },
];
const records = (count) => times(count, (n) => ({ id: n, email: `user${n}@example.com`, note: prose(60) }));

const TEXT = { unit: "characters", usual: 10_000, input: prose, run: echo };
const RECORDS = { unit: "records", usual: 100, input: records, run: echo };
const HISTORY = { unit: "messages", usual: 100, input: exchanges, run: ask };
const HITS = { unit: "search hits", usual: 40, input: searchHits, run: echo };
const CALLS = { unit: "calls", usual: 100, input: (count) => times(count, () => prose(100)), run: callEach };
const STREAM = {
  unit: "chunks",
  usual: 500,
  input: (count) => streamReply(++serial, prose(count * 5).match(/.{1,5}/gs)),
  async run(reply, { chat }) {
    willAnswer(reply);
    const stream = await chat.create({ model, messages: [{ role: "user", content: "Go on." }], stream: true });
    for await (const _ of stream);
  },
};

const otlp = (protocol) => (url) => ({ OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_PROTOCOL: protocol });
const EXPORTERS = {
  protobuf: otlp("http/protobuf"),
  JSON: otlp("http/json"),
  MIMORI: (url) => ({ OTEL_TRACES_EXPORTER: "none", MIMORI_API_URL: url, MIMORI_API_KEY: `mmr_dev_${"0".repeat(32)}` }),
};
/** A burst overflows so short a queue, so nearly every span is written to the spool and read back. */
const spooling = (exporter) => (url) => ({ ...exporter(url), OTEL_BSP_MAX_QUEUE_SIZE: "16" });
const LEDGERED = only({ tools: { t: { ledger: true } } });
const RULES = only({ builtin_rules: true, rules: [{ name: "codename", pattern: "project-\\d+" }] });
const REDACTION = { policy: only({ redaction: { personal_data: ["email", "card"] } }), exporter: EXPORTERS.protobuf };
const DETECTOR = only({ detector: { action: "flag" } });
const TAINT = only({ tools: { t: { returns: "untrusted" }, send: { sink: ["to"] } } });
const pages = repeatedLine((n) => `${prose(60)} https://example.org/a%20${n} user${n}@example.org`);
async function readAndSend(page, host) {
  await echo(page, host);
  await host.tools.send({ to: `someone${++serial}@example.net` });
}

const BLOCK = { mode: "block" };
const STORED = { ...TAINT, sessions: { storage: "file" } };
const asWritten = (value) => JSON.stringify(value);
/** A client that no patch covers. */
async function onWire(reply, request) {
  willAnswer(reply);
  const body = asWritten({ model, ...request });
  await (await fetch("http://127.0.0.1/v1/chat/completions", { method: "POST", body })).text();
}
/** Each turn of each conversation is a tool call and an answer, with the history reloaded as a service has it. */
async function takeTurns(conversations, { belay, chat }) {
  const histories = conversations.map(() => ({ id: `thread-${++serial}`, messages: [] }));
  for (const turn of conversations[0].keys()) {
    for (const [place, { id, messages }] of histories.entries()) {
      const { asked, found } = conversations[place][turn];
      const next = async (reply) => {
        willAnswer(reply);
        const { choices } = await belay.session(id, () => chat.create({ model, messages: structuredClone(messages) }));
        messages.push(choices[0].message);
      };
      messages.push({ role: "user", content: asked });
      await next(toolReply(++serial, "t", { page: serial }));
      messages.push({ role: "tool", tool_call_id: messages.at(-1).tool_calls[0].id, content: found });
      await next(textReply(++serial, `That was page ${serial}.`));
    }
  }
}
const turns = (count) => times(count, () => ({ asked: excerpt(200), found: asWritten(searchHits(16)) }));
const CONVERSATIONS = {
  unit: "conversations of 5 turns",
  usual: 20,
  input: (count) => times(count, () => turns(5)),
  run: takeTurns,
};

export const ROWS = {
  "Content rules, text": { ...TEXT, policy: RULES },
  "Content rules, records": { ...RECORDS, policy: RULES },
  "Content rules, history": { ...HISTORY, policy: RULES },
  "Redaction, text": { ...REDACTION, unit: "lines", usual: 100, input: pages, run: echo },
  "Redaction, records": { ...REDACTION, ...RECORDS },
  "Bounds, shell": {
    policy: bounded({ allowed_commands: ["git", "head"], denied_commands: ["git push"] }),
    unit: "pipelines",
    usual: 10,
    input: (count) => ({ command: times(count, (n) => `git log "v${n}" | head -5`).join(" && ") }),
    run: call,
  },
  "Bounds, paths": {
    policy: bounded({ allowed_paths: ["."], path_param: ["paths"] }),
    unit: "paths",
    usual: 10,
    input: (count) => ({ paths: times(count, (n) => `docs/${n}/new.md`) }),
    run: call,
  },
  "Taint, one page": { policy: TAINT, unit: "lines", usual: 100, input: pages, run: readAndSend },
  "Taint, one session": {
    policy: TAINT,
    unit: "reads and sends",
    usual: 20,
    input: (count) => times(count, () => pages(10)),
    async run(list, host) {
      for (const page of list) await readAndSend(page, host);
    },
  },
  "No labels, one page": { policy: BLOCK, unit: "characters", usual: 10_000, input: excerpt, run: readAndSend },
  "No labels, records": { ...HITS, policy: BLOCK, run: readAndSend },
  "No labels, history": { ...HISTORY, policy: BLOCK },
  "No labels, conversations": { ...CONVERSATIONS, policy: BLOCK },
  "Labels and a store, conversations": { ...CONVERSATIONS, policy: STORED },
  "Quotas, users": {
    policy: only({
      sessions: { storage: "memory" },
      quotas: [{ name: "daily", per: "user", every: "1d", tools: ["t"], max: 10 }],
    }),
    unit: "users",
    usual: 200,
    input: (count) => times(count, (n) => `user-${n}`),
    async run(users, host) {
      for (const user of users) await host.belay.session({ id: user, user }, () => echo("done", host));
    },
  },
  "Wire, history": { ...HISTORY, policy: BLOCK, run: (messages) => onWire(textReply(++serial, "Done."), { messages }) },
  "Wire, stream": {
    ...STREAM,
    policy: BLOCK,
    run: (reply) => onWire(reply, { messages: [{ role: "user", content: "Go on." }], stream: true }),
  },
  "Wire, a call's arguments": {
    ...HITS,
    policy: BLOCK,
    run: (hits) => onWire(toolReply(++serial, "save", { hits }), { messages: [{ role: "user", content: "Save it." }] }),
  },
  "Detector, text": { ...TEXT, policy: DETECTOR },
  "Detector, records": { ...RECORDS, policy: DETECTOR },
  "Message validator": { ...HISTORY, policy: only({ message_validator: true }) },
  "History guard": { ...HISTORY, policy: only({ history_guard: { max_tokens: 1e6, detect_duplicates: true } }) },
  "History guard, trimming": { ...HISTORY, policy: only({ history_guard: { max_tokens: 2000, on_limit: "trim" } }) },
  "Loop guard, calls": { ...CALLS, policy: only({ loop_guard: true }) },
  "Loop guard, records": { ...RECORDS, policy: only({ loop_guard: true }) },
  Receipts: {
    ...RECORDS,
    policy: only({
      audit_receipt: { signing_key: "a key for this benchmark and nothing else" },
      tools: { t: { audit_receipt: true } },
    }),
  },
  ...Object.fromEntries(
    Object.entries(EXPORTERS).flatMap(([name, exporter]) => [
      [`Export, ${name}, history`, { ...HISTORY, policy: QUIET, exporter }],
      [`Export, ${name}, calls`, { ...CALLS, policy: QUIET, exporter }],
      [`Export, ${name}, one result`, { ...HITS, policy: QUIET, exporter }],
      [`Spool, ${name}`, { ...CALLS, policy: QUIET, exporter: spooling(exporter) }],
    ]),
  ),
  ...Object.fromEntries(
    STORES.flatMap((storage) => [
      [`Ledger, ${storage}, one result`, { ...HITS, policy: LEDGERED, storage }],
      [`Ledger, ${storage}, one session`, { ...CALLS, usual: 10, policy: LEDGERED, storage }],
    ]),
  ),
  "Policy parsing": {
    policy: QUIET,
    unit: "tools",
    usual: 50,
    input: (count) =>
      `tools:\n${repeatedLine((n) => `  tool_${n}:\n    max_calls: 3\n    deny_if: args.amount > ${n}`)(count)}`,
    run: (text, { belay }) => belay.loadPolicy(text),
  },
  "Stream, denying rule": {
    ...STREAM,
    policy: { rules: [{ name: "codename", pattern: "project-\\d+", on: ["output"] }] },
  },
  "Stream, masking rule": {
    ...STREAM,
    policy: { rules: [{ name: "word", keywords: ["invoice"], on: ["output"], action: "modify", replacement: "bill" }] },
  },
};
