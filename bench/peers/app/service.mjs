/**
 * A web service with 200 conversations under way: `service.mjs service <warm-up> <turns>`. Turns arrive at a fixed rate,
 * however slow the service is, and each reloads its history from JSON. It prints their CPU and the event loop's delay.
 */
import { once } from "node:events";
import { Agent, createServer, request } from "node:http";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { json, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, stepCountIs, tool } from "ai";
import { z } from "zod";
import { textReply, toolReply } from "./model.mjs";
import { prose } from "./text.mjs";

const CONVERSATIONS = 200;
const TURNS_A_SECOND = 100;
const KEPT_MESSAGES = 40;
const MODEL_MS = 50;
const REFUND_EVERY = 7;

const [warmUp, operations] = process.argv.slice(3).map(Number);
const accountOf = (conversation) => `ACCT-${7_000_000 + conversation}`;

const turns = Array.from({ length: warmUp + operations }, (_, number) => {
  const account = accountOf(number % CONVERSATIONS);
  const order = `order-${number}`;
  const call =
    number % REFUND_EVERY === 0
      ? toolReply(number, "refund", { order, account, amount: 20 })
      : toolReply(number, "read_ticket", { order });
  return {
    asked: `Question#${number} My account is ${account}. ${prose(200)}`,
    ticket: prose(2000),
    replies: [call, textReply(number, `Answer#${number} ${prose(400)}`)],
  };
});
const histories = Array.from({ length: CONVERSATIONS }, () =>
  JSON.stringify(
    Array.from({ length: KEPT_MESSAGES }, (_, place) => ({
      role: place % 2 ? "assistant" : "user",
      content: prose(600),
    })),
  ),
);

const model = createOpenAI({
  async fetch(_, { headers }) {
    await sleep(MODEL_MS);
    return new Response(turns[headers["x-turn"]].replies.shift(), { headers: { "content-type": "application/json" } });
  },
}).chat("gpt-4o-mini");

let toolRuns = 0;
function ran(result) {
  toolRuns++;
  return result;
}
const tools = {
  read_ticket: tool({
    description: "Read the ticket about an order",
    inputSchema: z.object({ order: z.string() }),
    execute: ({ order }) => ran({ order, body: turns[order.split("-")[1]].ticket }),
  }),
  refund: tool({
    description: "Refund an order to an account",
    inputSchema: z.object({ order: z.string(), account: z.string(), amount: z.number() }),
    execute: ({ order }) => ran({ order, status: "refunded" }),
  }),
};

const server = createServer(async (incoming, outgoing) => {
  const { number, asked } = await json(incoming);
  const thread = incoming.headers["x-thread-id"];
  const messages = [...JSON.parse(histories[thread]), { role: "user", content: asked }];
  const headers = { "x-turn": String(number) };
  const result = await generateText({ model, tools, messages, headers, stopWhen: stepCountIs(3) });
  const all = [...messages, ...result.steps.flatMap((step) => step.response.messages)];
  const first = all.findIndex(({ role }, place) => role === "user" && all.length - place <= KEPT_MESSAGES);
  histories[thread] = JSON.stringify(all.slice(first));
  outgoing.end(result.text);
});
await once(server.listen(0, "127.0.0.1"), "listening");
const address = { host: "127.0.0.1", port: server.address().port, agent: new Agent({ keepAlive: true }) };

async function send(number) {
  const thread = number % CONVERSATIONS;
  const headers = { "x-thread-id": thread, "x-user-id": `user-${thread}` };
  const sent = request({ ...address, method: "POST", headers }).end(
    JSON.stringify({ number, asked: turns[number].asked }),
  );
  await text((await once(sent, "response"))[0]);
  turns[number] = undefined;
}

async function play(from, to) {
  const start = performance.now();
  const sent = [];
  for (let number = from; number < to; number++) {
    await sleep(Math.max(0, start + ((number - from) * 1000) / TURNS_A_SECOND - performance.now()));
    sent.push(send(number));
  }
  await Promise.all(sent);
  await globalThis.flushSpans?.();
}

await play(0, warmUp);
const delay = monitorEventLoopDelay({ resolution: 1 });
const before = process.cpuUsage();
delay.enable();
await play(warmUp, warmUp + operations);
const { user, system } = process.cpuUsage(before);
delay.disable();
server.close();
// A refused call would cost less.
if (toolRuns !== warmUp + operations) throw new Error(`${toolRuns} tools ran in ${warmUp + operations} turns`);
console.log(JSON.stringify({ micros: (user + system) / operations, delayMicros: delay.percentile(99) / 1000 }));
