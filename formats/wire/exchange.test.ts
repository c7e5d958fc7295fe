import { brotliCompressSync, gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { defineGuard } from "../../core/pipeline/guard.ts";
import { runtime } from "../../core/runtime.ts";
import { byteDamage, SEARCH } from "../../test/fuzz/support.ts";
import { anyCalls, anyCuts, harmlessOf, JSON_TYPE, PAY, split, useGuard } from "../../test/support/exchange.ts";
import { usePipeline } from "../../test/support/pipeline.ts";
import { frame, replyTo } from "../../test/support/wire.js";
import { MAX_BODY_BYTES, readBody } from "./body.ts";
import { exchange } from "./exchange.ts";
import { ndjson, sse } from "./framing.ts";

const USAGE = { input: 100, output: 20 };
const messages = [{ role: "user", content: "Go." }];
const EVENTS_TYPE = { "content-type": "text/event-stream" };

/** Each API, and how an app with no client library gathers its calls. */
const APIS = {
  chat: {
    url: () => "http://model.test/v1/chat/completions",
    body: (stream) => ({ model: "gpt-4o-mini", messages, stream, stream_options: { include_usage: true } }),
    calls(chunks) {
      const calls = [];
      const given = chunks.flatMap(({ choices: [choice] }) => (choice?.delta ?? choice?.message)?.tool_calls ?? []);
      for (const { index = calls.length, function: called } of given) {
        calls[index] ??= { name: called.name, text: "" };
        calls[index].text += called.arguments ?? "";
      }
      return calls.map(({ name, text }) => ({ name, args: JSON.parse(text) }));
    },
  },
  responses: {
    url: () => "http://model.test/openai/v1/responses",
    body: (stream) => ({ model: "gpt-4o-mini", input: "Go.", stream }),
    calls: (chunks) =>
      chunks
        .flatMap((chunk) => chunk.output ?? (chunk.type === "response.output_item.done" ? [chunk.item] : []))
        .filter(({ type }) => type === "function_call")
        .map(({ name, arguments: text }) => ({ name, args: JSON.parse(text) })),
  },
  messages: {
    url: () => "http://model.test/v1/messages?beta=true",
    body: (stream) => ({ model: "claude-haiku-4-5", max_tokens: 9, messages, stream }),
    calls(chunks) {
      const blocks = chunks[0].content ?? [];
      for (const { index, content_block: block, delta } of chunks) {
        if (block) blocks[index] = { ...block, json: "" };
        if (delta?.partial_json) blocks[index].json += delta.partial_json;
      }
      const uses = blocks.filter(({ type }) => type === "tool_use");
      return uses.map(({ name, input, json }) => ({ name, args: json ? JSON.parse(json) : input }));
    },
  },
  gemini: {
    url: (stream) =>
      `http://model.test/v1beta/models/gemini-2.5-flash:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`,
    body: () => ({ contents: [{ role: "user", parts: [{ text: "Go." }] }] }),
    calls: (chunks) =>
      chunks
        .flatMap(({ candidates }) => candidates?.[0]?.content?.parts ?? [])
        .flatMap(({ functionCall: call }) => (call ? [{ name: call.name, args: call.args }] : [])),
  },
};

const guarded = useGuard();

const post = (url, body, headers = JSON_TYPE) => ({
  method: "POST",
  url,
  headers,
  body: body instanceof Uint8Array ? body : Buffer.from(JSON.stringify(body, null, 1)),
});
const requestTo = (api, stream) => post(api.url(stream), api.body(stream));
const textIn = async ({ body }) => Buffer.from(await readBody(body)).toString();
const chunksIn = (text) => [...text.matchAll(/^data: ?(\{.*\})\r?$/gm)].map(([, json]) => JSON.parse(json));
const modelSpans = () => guarded.spans().filter(({ name }) => !name.startsWith("execute_tool"));

function replyOf(api, stream, turn) {
  const { json, events } = replyTo({ id: "reply_1", usage: USAGE, ...turn }, api.body(stream), api.url(stream));
  return json ? JSON.stringify(json, null, 1) : `: waiting\n\n${events.map(frame).join("")}`;
}

const answering = (reply, headers, cuts, status = 200) => {
  const send = async (request) => {
    send.requests.push(request);
    return { status, headers, body: split(Buffer.from(reply), cuts) };
  };
  return Object.assign(send, { requests: [] });
};

describe.each(Object.entries(APIS))("%s", (_, api) => {
  test("wherever a response's bytes are split, the app gets exactly the calls that were judged and allowed", async () => {
    const anyEnding = fc.constantFrom("\n", "\r\n", "\r");
    const anyZip = fc.constantFrom(false, false, false, true);
    const check = async (calls, stream, ending, zips, cuts) => {
      guarded.allowed = [];
      const reply = replyOf(api, stream, { text: "Voilà ☃.", calls }).replaceAll("\n", ending);
      const headers = { ...(stream ? EVENTS_TYPE : JSON_TYPE), ...(zips && { "content-encoding": "gzip" }) };
      const send = answering(zips ? gzipSync(reply) : reply, headers, zips ? cuts.slice(0, 9) : cuts);
      const response = await exchange(requestTo(api, stream), send, { runtime });
      const harmless = harmlessOf(calls);
      const isUntouched = harmless.length === calls.length;
      const stillZipped = response.headers["content-encoding"] === "gzip";
      expect(stillZipped).toBe(zips && isUntouched && !stream);
      if (stillZipped) return void expect(Buffer.from(await readBody(response.body))).toEqual(gzipSync(reply));
      const text = await textIn(response);
      expect(guarded.allowed).toEqual(harmless);
      expect(api.calls(stream ? chunksIn(text) : [JSON.parse(text)])).toEqual(guarded.allowed);
      if (isUntouched) expect(text).toBe(reply);
    };
    const property = fc.asyncProperty(
      anyCalls("\n\ndata: [DONE]\n\n"),
      fc.boolean(),
      anyEnding,
      anyZip,
      anyCuts,
      check,
    );
    await fc.assert(property, { ...SEARCH, numRuns: Math.ceil(SEARCH.numRuns / 5) });
  });

  test("damaged bytes never bring the app a denied call", async () => {
    const reply = Buffer.from(replyOf(api, true, { calls: [{ ...PAY, name: "wipe" }] }));
    const property = fc.asyncProperty(byteDamage, async (damage) => {
      const response = await exchange(requestTo(api, true), answering(damage(reply), EVENTS_TYPE), {
        runtime,
        vetoAsEvent: true,
      });
      const received = await textIn(response);
      let calls = [];
      try {
        calls = api.calls(chunksIn(received));
      } catch {}
      expect(calls.map(({ name }) => name)).not.toContain("wipe");
    });
    await fc.assert(property, { ...SEARCH, numRuns: Math.ceil(SEARCH.numRuns / 3) });
  });

  test.each([false, true])("a call has one span with its cost, and is sent as it came (stream: %s)", async (stream) => {
    const request = requestTo(api, stream);
    const send = answering(replyOf(api, stream, { text: "Hello." }), stream ? EVENTS_TYPE : JSON_TYPE);
    await textIn(await exchange(request, send, { runtime }));
    expect(send.requests[0]).toBe(request);
    expect(guarded.spans()).toHaveLength(1);
    expect(guarded.spans()[0].attributes).toMatchObject({
      "gen_ai.usage.input_tokens": 100,
      "server.address": "model.test",
    });
    expect(guarded.spans()[0].attributes["belay.cost.usd"]).toBeGreaterThan(0);
  });

  test.each(["application/json", "text/plain", undefined])("a stream labelled %s is judged too", async (type) => {
    const send = answering(replyOf(api, true, { calls: [PAY] }), { "content-type": type });
    const text = await textIn(await exchange(requestTo(api, true), send, { runtime }));
    expect(text).toContain("it is forbidden");
    expect(api.calls(chunksIn(text))).toEqual([]);
  });
});

const { chat, gemini } = APIS;

test("a framing's frames are the bytes that were pushed, and the same wherever those are split", async () => {
  const anyText = fc.string({ unit: fc.constantFrom("\n", "\r", "data:", '{"a":"é"}', "{}", "{", "[DONE]", ":", "é") });
  const framesOf = async (framing, bytes, cuts) => {
    const [splitter, frames] = [framing.split(), []];
    for await (const piece of split(bytes, cuts)) frames.push(...splitter.push(piece));
    return [...frames, ...splitter.end()];
  };
  const property = fc.asyncProperty(fc.constantFrom(sse, ndjson), anyText, anyCuts, async (framing, text, cuts) => {
    const bytes = Buffer.from(text);
    const frames = await framesOf(framing, bytes, cuts.slice(0, 100));
    expect(Buffer.concat(frames.map((each) => each.bytes))).toEqual(bytes);
    expect(frames).toEqual(await framesOf(framing, bytes, []));
  });
  await fc.assert(property, SEARCH);
});

test.each([
  ["with no empty line between events", (reply) => reply.replaceAll("\n\n", "\n")],
  ["that goes on after its end", (reply) => `data: [DONE]\n\n${reply}`],
  ["that opens with a byte order mark", (reply) => `\uFEFF${reply.slice(reply.indexOf("data"))}`],
])("a stream %s brings no denied call", async (_, spoil) => {
  const send = answering(spoil(replyOf(chat, true, { calls: [PAY] })), EVENTS_TYPE);
  const text = await textIn(await exchange(requestTo(chat, true), send, { runtime }));
  expect(text).toContain("[DONE]");
  expect(text).not.toContain("call_1");
});

test("Gemini's stream as one JSON array is judged", async () => {
  const reply = JSON.stringify(chunksIn(replyOf(gemini, true, { calls: [PAY, { name: "look", args: {} }] })));
  const request = post(gemini.url(true).replace("?alt=sse", ""), gemini.body());
  const text = await textIn(await exchange(request, answering(reply, JSON_TYPE), { runtime }));
  expect(gemini.calls(JSON.parse(text))).toEqual([{ name: "look", args: {} }]);
});

test("a withheld call goes back into the next request, whose length and encoding then match its body", async () => {
  const calls = [PAY, { id: "call_kept", name: "look", args: {} }];
  const first = await exchange(requestTo(chat), answering(replyOf(chat, false, { calls }), JSON_TYPE), { runtime });
  const text = await textIn(first);
  expect(first.headers["content-length"]).toBe(String(Buffer.byteLength(text)));
  const history = [...messages, JSON.parse(text).choices[0].message];
  history.push({ role: "tool", tool_call_id: "call_kept", content: "seen" });
  const body = brotliCompressSync(JSON.stringify({ model: "gpt-4o-mini", messages: history }));
  const send = answering(replyOf(chat, false, { text: "Done." }), JSON_TYPE);
  await exchange(post(chat.url(), body, { "content-encoding": "br", "content-length": "1" }), send, { runtime });
  const [sent] = send.requests;
  expect(sent.headers).toEqual({ "content-length": String(sent.body.length) });
  expect(JSON.parse(sent.body).messages.map((message) => message.tool_call_id ?? message.role)).toEqual([
    "user",
    "assistant",
    "call_1",
    "call_kept",
  ]);
});

test("a 64-bit id keeps its digits in a response from which another call is withheld", async () => {
  const replyWith = (...calls) =>
    replyOf(APIS.messages, false, {
      calls: calls.map(([name, id], index) => ({ id: `call_${index}`, name, args: { id } })),
    }).replace(/"(\d{19})"/g, "$1");
  const pass = (reply) => exchange(requestTo(APIS.messages), answering(reply, JSON_TYPE), { runtime });
  const [first, second] = ["1234567890123456789", "1234567890123456788"];
  const text = await textIn(await pass(replyWith(["wipe", "x"], ["look", first], ["look", second])));
  expect(text.match(/"id":\d+/g)).toEqual([`"id":${first}`, `"id":${second}`]);
  expect((await pass(replyWith(["wipe", first], ["look", second]))).status).toBe(400);
});

const LONG_ID = "1234567890123456789";
const called = (name, id) => `{"name":"${name}","args":{"id":${id}}}`;
const geminiChunk = `{"candidates":[{"content":{"parts":[{"functionCall":${called("wipe", 1)}},{"functionCall":${called("look", LONG_ID)}}]},"finishReason":"STOP"}]}`;
const ollamaCalls = `[{"function":${called("wipe", 1)}},{"function":${called("look", LONG_ID)}}]`;
const ollamaLine = `{"message":{"content":"","tool_calls":${ollamaCalls.replaceAll("args", "arguments")}},"done":true}\n`;
test.each([
  ["Gemini's events", requestTo(gemini, true), `data: ${geminiChunk}\n\n`, EVENTS_TYPE],
  ["Gemini's array", requestTo(gemini, true), `[${geminiChunk}]`, JSON_TYPE],
  [
    "Ollama's lines",
    post("http://model.test:11434/api/chat", { model: "llama3.2", messages, stream: true }),
    ollamaLine,
    { "content-type": "application/x-ndjson" },
  ],
])("a 64-bit id keeps its digits in %s, from which another call is withheld", async (_, request, reply, headers) => {
  const text = await textIn(await exchange(request, answering(reply, headers), { runtime }));
  expect(text.match(/"id":\d+/g)).toEqual([`"id":${LONG_ID}`]);
});

test.each(['{"chatId":7}', "chat=7", ""])("an app's own /chat/completions gets the body %j", async (body) => {
  const send = answering("Saved.", { "content-type": "text/plain" });
  const response = await exchange(post(chat.url(), Buffer.from(body)), send, { runtime });
  expect([response.status, await textIn(response), guarded.spans()]).toEqual([200, "Saved.", []]);
});

test("Gemini's fields in snake case are read, and sent as they came", async () => {
  const seen = [];
  usePipeline({ guards: [defineGuard({ name: "test", model: { input: (call) => void seen.push(call) } })] });
  const request = post(gemini.url(), {
    system_instruction: { parts: [{ text: "Be brief." }] },
    contents: [{ role: "user", parts: [{ function_response: { name: "look", response: { order_id: 1 } } }] }],
  });
  const send = answering("{}", JSON_TYPE);
  await exchange(request, send, { runtime });
  expect(seen[0].request.system).toBe("Be brief.");
  expect(seen[0].messages[0].parts).toMatchObject([{ type: "tool_call_response", response: { order_id: 1 } }]);
  expect(send.requests[0]).toBe(request);
});

test.each([
  ["/v3/ai/language-model", { prompt: [] }],
  ["/v1beta/interactions", { model: "m", input: "Go." }],
])("%s, whose calls no format reads, is refused only if it offers tools", async (path, body) => {
  const ask = (more) =>
    exchange(post(`http://any.test${path}`, { ...body, ...more }), answering("{}", JSON_TYPE), { runtime });
  expect([(await ask({ tools: [] })).status, (await ask({ tools: [{}] })).status]).toEqual([200, 400]);
});

describe("a veto", () => {
  const deny = () => ({ action: "deny", reason: "it is forbidden" });

  test("of a request is an error that no client retries, and nothing is sent", async () => {
    usePipeline({ guards: [defineGuard({ name: "test", model: { input: deny } })] });
    const send = answering("", JSON_TYPE);
    const response = await exchange(requestTo(chat), send, { runtime });
    expect(response).toMatchObject({ status: 400, headers: { "x-should-retry": "false" } });
    expect(JSON.parse(await textIn(response)).error).toMatchObject({ type: "belay_veto", guard: "test" });
    expect(send.requests).toEqual([]);
  });

  test("of a streamed answer fails the stream, or ends it with an error event", async () => {
    usePipeline({ guards: [defineGuard({ name: "test", model: { output: deny } })] });
    const send = answering(replyOf(chat, true, { text: "The secret." }), EVENTS_TYPE);
    await expect(textIn(await exchange(requestTo(chat, true), send, { runtime }))).rejects.toThrow("it is forbidden");
    const text = await textIn(await exchange(requestTo(chat, true), send, { runtime, vetoAsEvent: true }));
    expect(chunksIn(text).at(-1).error.type).toBe("belay_veto");
    expect(text).not.toContain("secret");
  });
});

test("a provider's error passes as it came, and fails the span", async () => {
  const response = await exchange(requestTo(chat), answering("slow down", { "retry-after": "1" }, [], 429), {
    runtime,
  });
  expect([response.status, response.headers, await textIn(response)]).toEqual([
    429,
    { "retry-after": "1" },
    "slow down",
  ]);
  expect(guarded.spans()[0].attributes["error.type"]).toBe("429");
});

test("an error in mid-stream passes, without the calls that were held", async () => {
  const [begun] = replyOf(chat, true, { calls: [PAY] }).split("data: [DONE]");
  const failure = frame({ error: { message: "overloaded" } });
  const text = await textIn(
    await exchange(requestTo(chat, true), answering(begun + failure, EVENTS_TYPE), { runtime }),
  );
  expect(text.endsWith(failure)).toBe(true);
  expect(text).not.toContain("call_1");
  expect(modelSpans()[0].attributes["error.type"]).toBe("StreamError");
});

test("a stream is read no faster than the caller reads, and cancelling it reaches a read that is under way", async () => {
  const source = { reads: 0, isCancelled: false };
  const piece = Buffer.from(frame({ choices: [{ index: 0, delta: { content: "word " } }] }));
  const iterator = {
    next: () => (++source.reads > 2 ? new Promise(() => {}) : Promise.resolve({ value: piece })),
    return: async () => Object.assign(source, { isCancelled: true }),
  };
  const send = async () => ({ status: 200, headers: EVENTS_TYPE, body: { [Symbol.asyncIterator]: () => iterator } });
  const { body } = await exchange(requestTo(chat, true), send, { runtime });
  await body.next();
  await body.next();
  await new Promise(setImmediate);
  expect(source.reads).toBe(2);
  body.next();
  await body.return();
  expect(source.isCancelled).toBe(true);
  expect(guarded.spans()[0].attributes["belay.incomplete"]).toBe("abandoned");
});

test.each([
  ["a body past the limit", new Uint8Array(MAX_BODY_BYTES + 1), 413],
  ["a body that is not JSON", Buffer.from("{'messages': []}"), 400],
])("%s is refused in block mode, and passes in any other", async (_, body, status) => {
  const send = answering("{}", JSON_TYPE);
  expect((await exchange(post(chat.url(), body), send, { runtime })).status).toBe(status);
  expect(send.requests.length).toBe(0);
  usePipeline({ mode: "warn" });
  expect((await exchange(post(chat.url(), body), send, { runtime })).status).toBe(200);
});

const usage = { input_tokens: 7, output_tokens: 3, total_tokens: 10 };
test.each([
  ["/openai/deployments/gpt-4o/chat/completions?api-version=1", { messages }, "chat gpt-4o"],
  ["/api/v1/chat/completions/", { model: "m", messages }, "chat m"],
  ["/v1/projects/p/publishers/anthropic/models/c:rawPredict", { anthropic_version: "v", messages }, "chat c"],
  ["/v1/projects/p/publishers/google/models/g:generateContent", { contents: [] }, "generate_content g"],
  ["/v1/embeddings", { model: "e", input: "a" }, "embeddings e"],
  ["/v1beta/models/e:batchEmbedContents", { requests: [] }, "embeddings e"],
  ["/v1/completions", { model: "m", prompt: "a" }, "text_completion m"],
  ["/v1/images/generations", { model: "i", prompt: "a" }, "generate_content i"],
  ["/v1/responses/compact", { model: "m", input: [] }, "generate_content m"],
  ["/v1/messages/count_tokens", { model: "m", messages }, undefined],
  ["/v1/threads/t/messages", { role: "user", content: "a" }, undefined],
  ["/v1/messages", { to: "+15550100", messages: ["hello"] }, undefined],
  ["/surveys/1/responses", { input: "yes" }, undefined],
  ["/search?next=/v1/chat/completions", { model: "m", messages }, undefined],
])("%s is told by its path and shape", async (path, body, name) => {
  await exchange(post(`http://any.test${path}`, body), answering(JSON.stringify({ usage }), JSON_TYPE), { runtime });
  expect(guarded.spans().map((span) => span.name)).toEqual(name ? [name] : []);
});

test("a form's model is traced and charged", async () => {
  const form = new FormData();
  form.set("file", new Blob(["sound"]));
  form.set("model", "gpt-4o-mini");
  const encoded = new Response(form);
  const [headers, body] = [Object.fromEntries(encoded.headers), new Uint8Array(await encoded.arrayBuffer())];
  const request = post("http://any.test/v1/audio/transcriptions", body, headers);
  await exchange(request, answering(JSON.stringify({ usage }), JSON_TYPE), { runtime });
  expect(guarded.spans()[0].attributes["belay.cost.usd"]).toBeGreaterThan(0);
});
