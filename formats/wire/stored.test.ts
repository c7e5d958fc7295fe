import { randomUUID } from "node:crypto";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { defineGuard } from "../../core/pipeline/guard.ts";
import { runtime } from "../../core/runtime.ts";
import { SEARCH } from "../../test/fuzz/support.ts";
import { awsFrame } from "../../test/support/bedrock-wire.js";
import { anyCuts, JSON_TYPE, PAY, split, useGuard } from "../../test/support/exchange.ts";
import { usePipeline } from "../../test/support/pipeline.ts";
import { frame, replyTo } from "../../test/support/wire.js";
import { readBody } from "./body.ts";
import { exchange } from "./exchange.ts";
import { exchangeStored } from "./stored.ts";
import { storedKindOf } from "./stored-paths.ts";

const LOOK = { name: "look", args: { amount: 5 } };
const GEMINI = "/v1beta/models/gemini-2.5-flash:generateContent";
let id = "";
// The runtime remembers answers and calls from one test to the next.
beforeEach(() => {
  id = `resp_${randomUUID()}`;
  LOOK.id = `call_look_${randomUUID()}`;
});
const guarded = useGuard();
afterEach(() => vi.unstubAllEnvs());

function replyAt(path, stream, calls = [LOOK, PAY]) {
  const body = { model: "gpt-4o-mini", messages: [], input: "Go.", stream };
  return replyTo({ id, usage: { input: 100, output: 20 }, calls }, body, path);
}

async function fetched(path, reply, { method = "GET", headers = JSON_TYPE, cuts } = {}) {
  const request = { method, url: `http://model.test${path}`, headers: {}, body: "" };
  const bytes = Buffer.isBuffer(reply) ? reply : Buffer.from(typeof reply === "string" ? reply : JSON.stringify(reply));
  const send = async () => ({ status: 200, headers, body: split(bytes, cuts) });
  const { body } = await exchangeStored(storedKindOf(method, request.url), request, send, { runtime });
  return Buffer.from(await readBody(body)).toString("latin1");
}

const expectOnlyLook = (text) => expect([text.includes(LOOK.id), text.includes(PAY.id)]).toEqual([true, false]);

test("a background response is judged and charged once, however often it is polled", async () => {
  const result = { ...replyAt("/v1/responses").json, background: true };
  expect(await fetched(`/v1/responses/${id}`, { ...result, status: "in_progress" })).not.toContain("call_");
  for (const _ of [1, 2]) expectOnlyLook(await fetched(`/v1/responses/${id}`, result));
  expect(guarded.allowed).toHaveLength(1);
  expect(guarded.spans().filter(({ attributes }) => attributes["belay.cost.usd"])).toHaveLength(1);
});

test.each([[[LOOK, PAY]], [[PAY]], [[LOOK]]])("a retrieved response keeps the rulings that it had", async (calls) => {
  const { json } = replyAt("/v1/responses", false, calls);
  const request = { method: "POST", url: "http://model.test/v1/responses", headers: {}, body: '{"input":"Go."}' };
  const send = async () => ({ status: 200, headers: JSON_TYPE, body: Buffer.from(JSON.stringify(json)) });
  const first = Buffer.from((await exchange(request, send, { runtime })).body).toString();
  expect(await fetched(`/v1/responses/${id}`, json)).toBe(first);
  expect(guarded.allowed).toHaveLength(Number(calls.includes(LOOK)));
});

const EVENTS = { headers: { "content-type": "text/event-stream" } };
const streamed = (calls) => replyAt("/v1/responses", true, calls).events.map(frame).join("");

async function create(body, reply, headers, path = "/v1/responses") {
  const request = { method: "POST", url: `http://model.test${path}`, headers: {}, body: JSON.stringify(body) };
  const send = async () => ({ status: 200, headers, body: Buffer.from(reply) });
  return Buffer.from(await readBody((await exchange(request, send, { runtime })).body)).toString();
}

test("a background stream with no calls is charged once, in whatever order it is read and fetched", async () => {
  const body = { model: "gpt-4o-mini", input: "Go.", stream: true, background: true };
  const readings = [
    () => create(body, streamed([]), EVENTS.headers),
    () => fetched(`/v1/responses/${id}`, { ...replyAt("/v1/responses", false, []).json, background: true }),
    () => fetched(`/v1/responses/${id}?stream=true`, streamed([]), EVENTS),
  ];
  for (const first of readings.keys()) {
    id = `resp_${randomUUID()}`;
    for (const read of [...readings.slice(first), ...readings.slice(0, first)]) await read();
    expect(guarded.spans().filter(({ attributes }) => attributes["belay.cost.usd"])).toHaveLength(first + 1);
  }
});

test("a stored chat completion has no denied call, and counts once", async () => {
  const path = "/v1/chat/completions";
  id = `chatcmpl-${randomUUID()}`;
  const reply = JSON.stringify(replyAt(path).json);
  const first = await create({ model: "gpt-4o-mini", messages: [], store: true }, reply, JSON_TYPE, path);
  expect(await fetched(`${path}/${id}`, reply)).toBe(first);
  expect(guarded.allowed).toHaveLength(1);
  id = `chatcmpl-${randomUUID()}`;
  expectOnlyLook(await fetched(`${path}/${id}`, replyAt(path).json));
  expect(guarded.spans().filter(({ attributes }) => attributes["belay.cost.usd"])).toHaveLength(1);
});

test("a call counts once, after its result was sent and in a stream that is read again", async () => {
  await create(
    { model: "gpt-4o-mini", input: "Go.", stream: true, background: true },
    streamed([LOOK]),
    EVENTS.headers,
  );
  await create({ input: [{ type: "function_call_output", call_id: LOOK.id, output: "seen" }] }, "{}", JSON_TYPE);
  const { json } = replyAt("/v1/responses", false, [LOOK]);
  expect(await fetched(`/v1/responses/${id}`, { ...json, background: true })).toContain(LOOK.id);
  expect(await fetched(`/v1/responses/${id}?stream=true`, streamed([LOOK]), EVENTS)).toContain(LOOK.id);
  expect(guarded.allowed).toHaveLength(1);
  expect(guarded.spans().filter(({ attributes }) => attributes["belay.cost.usd"])).toHaveLength(1);
  const other = replyAt("/v1/responses", false, [{ ...LOOK, args: PAY.args }]).json;
  expect(await fetched(`/v1/responses/${id}`, other)).not.toContain(LOOK.id);
});

test("a guard that refuses requests still lets the app fetch an answer, which is charged once", async () => {
  const input = () => ({ action: "deny", reason: "it is spent" });
  const { spans } = usePipeline({ guards: [defineGuard({ name: "spent", model: { input } })] });
  for (const _ of [1, 2])
    expect(await fetched(`/v1/responses/${id}?stream=true`, streamed([LOOK]), EVENTS)).toContain(LOOK.id);
  const result = { ...replyAt("/v1/responses").json, background: true };
  expect(await fetched(`/v1/responses/${id}`, result)).toBe(JSON.stringify(result));
  expect(spans().filter(({ attributes }) => attributes["belay.cost.usd"])).toHaveLength(1);
});

test("an unfinished response shows no call where only a guard added in code enforces", async () => {
  const result = { ...replyAt("/v1/responses").json, status: "in_progress" };
  runtime.enforcement = { mode: "audit", modeIsDefault: true, guards: [] };
  expect(await fetched(`/v1/responses/${id}`, result)).toContain(PAY.id);
  runtime.addedGuards = [defineGuard({ name: "added" })];
  onTestFinished(() => {
    runtime.addedGuards = [];
  });
  expect(await fetched(`/v1/responses/${id}`, result)).not.toContain(PAY.id);
});

test("fetching answers takes no step of a budget, and a batch spends none of it", async () => {
  usePipeline({ policy: "mode: block\nbudget: { max_steps: 1, max_tokens: 20 }" });
  const { json } = replyAt("/v1/responses");
  await fetched("/v1/files/file-a1/content", { custom_id: "a", response: { body: { ...json, id: `${id}b` } } });
  await fetched(`/v1/responses/${id}`, json);
  const request = { method: "POST", url: "http://model.test/v1/responses", headers: {}, body: '{"input":"Go."}' };
  const send = async () => ({ status: 200, headers: JSON_TYPE, body: Buffer.from("{}") });
  const create = async () => (await exchange(request, send, { runtime })).status;
  expect([await create(), await create()]).toEqual([200, 400]);
});

test("a cancelled response has no denied call", async () => {
  const result = { ...replyAt("/v1/responses").json, status: "cancelled" };
  expectOnlyLook(await fetched(`/v1/responses/${id}/cancel`, result, { method: "POST" }));
});

test("a stream that is resumed at any event has no denied call", async () => {
  const { events } = replyAt("/v1/responses", true);
  for (let after = 0; after < events.length; after++) {
    const path = `/v1/responses/${id}?stream=true&starting_after=${after}`;
    const headers = { "content-type": "text/event-stream" };
    const text = await fetched(path, events.slice(after).map(frame).join(""), { headers });
    expectOnlyLook(text);
    expect(text).not.toContain("5000");
  }
});

test.each([
  ["/v1/files/file-a1/content", () => ({ response: { body: replyAt("/v1/chat/completions").json } })],
  ["/v1/files/file-a1/content", () => ({ response: { body: replyAt("/v1/responses").json } })],
  [`/v1/files/${randomUUID()}/content`, () => ({ response: { body: replyAt("/v1/chat/completions").json } })],
  ["/v1beta/files/batch-a1:download?alt=media", () => ({ response: replyAt(GEMINI).json })],
  ["/download/v1beta/files/batch-a1:download", () => replyAt(GEMINI).json],
  ["/v1/messages/batches/msgbatch_1/results", () => ({ result: { message: replyAt("/v1/messages").json } })],
])("a batch's results at %s lose their denied calls, wherever they are split", async (path, fields) => {
  const failed = '{"custom_id": "b", "error": {"code": "expired"}}\n';
  const file = `${JSON.stringify({ [path.includes(":") ? "key" : "custom_id"]: "a".repeat(1000), ...fields() })}\n${failed}`;
  const check = async (cuts) => {
    const text = await fetched(path, file, { cuts });
    expectOnlyLook(text);
    expect(text.slice(text.indexOf("\n") + 1)).toBe(failed);
  };
  await fc.assert(fc.asyncProperty(anyCuts, check), { ...SEARCH, numRuns: 10 });
  expectOnlyLook(await fetched(path, gzipSync(file), { headers: { "content-encoding": "gzip" } }));
  expect(guarded.allowed).toHaveLength(1);
});

test.each([
  ["GET", "/v1/files/file-a1/content", { custom_id: "a", response: { body: { choices: [{ text: "Hi." }] } } }],
  ["GET", "/v1beta/files/a1:download", { key: "a", candidates: [{ name: "Ada" }] }],
  ["GET", "/api/v1/conversations", [{ messages: [{ tool_calls: [{ type: "function" }] }] }]],
  ["POST", "/agents/support", { tools: [{ type: "function" }] }],
  ["POST", "/v1/conversations", { id: "conv_1", metadata: { type: "custom" } }],
  ["GET", "/v1/threads/thread_1/runs/run_1", { tools: [], metadata: { type: "custom" } }],
])("%s %s passes what holds no call for the app", async (method, path, reply) => {
  expect(await fetched(path, reply, { method })).toBe(JSON.stringify(reply));
});

test.each([
  ["POST", "/api/v1/conversations"],
  ["GET", "/v1/files/file-a1/content"],
])("%s %s of another service keeps its headers, and is not held to its end", async (method, path) => {
  const headers = { "content-type": "text/plain", "content-length": "9" };
  async function* body() {
    yield Buffer.from("First");
    await new Promise(() => {});
  }
  const request = { method, url: `http://app.test${path}`, headers: {}, body: "" };
  const send = async () => ({ status: 200, headers, body: body() });
  const response = await exchangeStored(storedKindOf(method, path), request, send, { runtime });
  expect([response.headers, String((await response.body[Symbol.asyncIterator]().next()).value)]).toEqual([
    headers,
    "First",
  ]);
});

test("any other file passes byte for byte", async () => {
  const file = Buffer.from(Array.from({ length: 5000 }, (_, at) => (at * 7) % 256));
  expect(await fetched("/v1/files/file-a1/content", file, { cuts: [3, 700, 1500] })).toBe(file.toString("latin1"));
});

test.each([
  ["POST", "/v1/threads/thread_1/runs", { tools: [{ type: "function" }] }],
  ["GET", "/openai/threads/thread_1/runs/run_1?api-version=1", { tool_calls: [{ type: "function" }] }],
  ["POST", "/v1/conversations/conv_1#stream", { outputs: [{ type: "function.call" }] }],
  ["GET", "/v1beta/batches/b1", { parts: [{ functionCall: { name: "pay" } }] }],
  ["POST", "/v1/agents/sessions", { agent: { tools: [{ type: "function" }] } }],
  ["POST", "/v1/sessions?beta=true", { agent: { tools: [{ type: "custom" }] } }],
  ["GET", "/v1/sessions/sesn_1/events/stream?beta=true", { type: "agent.custom_tool_use" }],
])("%s %s is refused only if the app would run a tool", async (method, path, reply) => {
  const streamed = { method, headers: { "content-type": "text/event-stream" } };
  expect(await fetched(path, reply, { method })).toContain("BELAY_UNGUARDED=hosted");
  await expect(fetched(path, `data: ${JSON.stringify(reply)}\n\n`, streamed)).rejects.toThrow("hosted");
  const harmless = JSON.stringify({ tools: [{ type: "file_search" }], text: '{"type":"function"}' });
  expect(await fetched(path, harmless, { method })).toBe(harmless);
  vi.stubEnv("BELAY_UNGUARDED", "hosted");
  expect(await fetched(path, reply, { method })).toBe(JSON.stringify(reply));
});

const BEDROCK_AGENTS = ["/agents/A1/agentAliases/B2/sessions/s-1/text", "/agents/inline%3A1"];

test.each(BEDROCK_AGENTS)("a Bedrock agent's stream at %s passes until it hands the app a call", async (path) => {
  const options = { method: "POST", headers: { "content-type": "application/vnd.amazon.eventstream" }, cuts: [5, 40] };
  const text = awsFrame({ chunk: { bytes: "SGk=" } });
  expect(await fetched(path, text, options)).toBe(text.toString("latin1"));
  const call = awsFrame({ returnControl: { invocationInputs: [{ functionInvocationInput: { function: "pay" } }] } });
  await expect(fetched(path, Buffer.concat([text, call]), options)).rejects.toThrow("hosted");
});
