import { Readable } from "node:stream";
import fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { defineGuard } from "../../core/pipeline/guard.ts";
import { runtime } from "../../core/runtime.ts";
import { byteDamage, SEARCH } from "../../test/fuzz/support.ts";
import { authorizationFor, CREDENTIALS, verifies } from "../../test/support/aws-gateway.js";
import { awsEventsIn, awsFrame, converseReply, invokeReply } from "../../test/support/bedrock-wire.js";
import { cohereReply, cohereV1Reply } from "../../test/support/cohere-wire.js";
import { anyCalls, anyCuts, harmlessOf, JSON_TYPE, PAY, split, useGuard } from "../../test/support/exchange.ts";
import { ollamaReply } from "../../test/support/ollama-wire.js";
import { usePipeline } from "../../test/support/pipeline.ts";
import { frame } from "../../test/support/wire.js";
import { readBody } from "./body.ts";
import { exchange } from "./exchange.ts";

const BEDROCK = "http://model.test/model/us.anthropic.claude-haiku-4-5-20251001-v1%3A0";
const asked = (content) => [{ role: "user", content }];
const jsonIn = (bytes) => [...bytes.toString().matchAll(/^(?:data: )?(\{.*\})$/gm)].map(([, json]) => JSON.parse(json));

/** Joins pieces of `{ index, name, text }` as apps do, in a list that a gap in the indexes would break. */
function assemble(pieces) {
  const calls = [];
  for (const { index, name, text = "" } of pieces) {
    if (name) calls[index] = { name, text };
    else calls[index].text += text;
  }
  return calls.flatMap(({ name, text }) => ({ name, args: JSON.parse(text) }));
}

/** Each API, and how an app with no client library gathers its calls from a whole reply and from a stream. */
const APIS = {
  converse: {
    url: (stream) => `${BEDROCK}/converse${stream ? "-stream" : ""}`,
    body: (text) => ({ messages: asked([{ text }]) }),
    reply: converseReply,
    events: awsEventsIn,
    whole: ({ output }) =>
      output.message.content.flatMap(({ toolUse }) => (toolUse ? { name: toolUse.name, args: toolUse.input } : [])),
    streamed: (events) =>
      assemble(
        events.flatMap(({ contentBlockStart, contentBlockDelta }) => {
          const { contentBlockIndex: index, start, delta } = contentBlockStart ?? contentBlockDelta ?? {};
          return start || delta?.toolUse ? { index, name: start?.toolUse.name, text: delta?.toolUse.input } : [];
        }),
      ),
  },
  invoke: {
    url: (stream) => `${BEDROCK}/invoke${stream ? "-with-response-stream" : ""}`,
    body: (text) => ({ anthropic_version: "bedrock-2023-05-31", messages: asked(text) }),
    reply: invokeReply,
    events: (bytes) =>
      awsEventsIn(bytes).map((event) => (event.chunk ? JSON.parse(Buffer.from(event.chunk.bytes, "base64")) : event)),
    whole: ({ content }) => content.flatMap(({ name, input }) => (name ? { name, args: input } : [])),
    streamed: (events) =>
      assemble(
        events.flatMap(({ index, content_block: block, delta }) =>
          block?.name || delta?.partial_json ? { index, name: block?.name, text: delta?.partial_json } : [],
        ),
      ),
  },
  ollama: {
    url: () => "http://model.test/api/chat",
    body: (text, stream) => ({ model: "llama3.2", messages: asked(text), stream }),
    reply: ollamaReply,
    whole: ({ message }) => (message?.tool_calls ?? []).map(({ function: f }) => ({ name: f.name, args: f.arguments })),
    streamed: (events) => events.flatMap(APIS.ollama.whole),
  },
  cohere: {
    url: () => "http://model.test/v2/chat",
    body: (text, stream) => ({ model: "command-a-03-2025", messages: asked(text), stream }),
    reply: cohereReply,
    whole: ({ message }) =>
      (message.tool_calls ?? []).map(({ function: f }) => ({ name: f.name, args: JSON.parse(f.arguments) })),
    streamed: (events) =>
      assemble(
        events.flatMap(({ index, delta }) => {
          const called = delta?.message?.tool_calls?.function;
          return called ? { index, name: called.name, text: called.arguments } : [];
        }),
      ),
  },
  "cohere v1": {
    url: () => "http://model.test/v1/chat",
    body: (message, stream) => ({ model: "command-a-03-2025", message, stream }),
    reply: cohereV1Reply,
    whole({ tool_calls: calls = [], chat_history: history }) {
      if (history) expect(history.at(-1).tool_calls ?? []).toEqual(calls);
      return calls.map(({ name, parameters }) => ({ name, args: parameters }));
    },
    streamed(events) {
      const pieces = events.flatMap(({ tool_call_delta: piece }) =>
        piece ? { ...piece, text: piece.parameters } : [],
      );
      const spellings = [assemble(pieces), events.flatMap(this.whole), this.whole(events.at(-1).response)];
      return spellings.find((calls) => JSON.stringify(calls) !== JSON.stringify(guarded.allowed)) ?? spellings[0];
    },
  },
};
const { converse, ollama, cohere } = APIS;

const guarded = useGuard();

const MASKING = "rules: [{ name: code, pattern: 'project-\\d+', on: [input, output], action: modify, replacement: X }]";
const LOOK = { id: "call_2", name: "look", args: { amount: 5 } };

/** `change` may alter the reply's events. */
function replyOf(api, stream, turn, change = (events) => events) {
  const whole = { id: "reply_1", usage: { input: 100, output: 20 }, ...turn };
  const {
    json,
    events,
    contentType = "text/event-stream",
    ...framing
  } = api.reply(whole, api.body("", stream), api.url(stream));
  if (json) return { headers: JSON_TYPE, bytes: Buffer.from(JSON.stringify(json)) };
  const frames = change(events).map((event) => Buffer.from((framing.frame ?? frame)(event)));
  return { headers: { "content-type": contentType }, bytes: Buffer.concat(frames) };
}

async function post(url, body, { headers, bytes }, { cuts, requestHeaders = JSON_TYPE } = {}) {
  const request = { method: "POST", url, headers: requestHeaders, body: Buffer.from(JSON.stringify(body)) };
  const outgoing = [];
  const send = async (each) => {
    outgoing.push(each);
    return { status: 200, headers, body: split(bytes, cuts) };
  };
  const response = await exchange(request, send, { runtime, vetoAsEvent: true });
  return { request, sent: outgoing[0], status: response.status, received: Buffer.from(await readBody(response.body)) };
}

const ask = (api, stream, reply, options) => post(api.url(stream), api.body("Go.", stream), reply, options);
const jsonReply = (json, headers) => ({
  headers: { ...JSON_TYPE, ...headers },
  bytes: Buffer.from(JSON.stringify(json)),
});
const chunksIn = (api, stream, bytes) => (stream ? (api.events ?? jsonIn)(bytes) : [JSON.parse(bytes)]);
const callsIn = (api, stream, bytes) =>
  stream ? api.streamed(chunksIn(api, true, bytes)) : api.whole(JSON.parse(bytes));

describe.each(Object.entries(APIS))("%s", (_, api) => {
  test("wherever a response's bytes are split, the app gets exactly the calls that were judged and allowed", async () => {
    const property = fc.asyncProperty(
      anyCalls('\n{"done":true}\n'),
      fc.boolean(),
      anyCuts,
      async (calls, stream, cuts) => {
        guarded.allowed = [];
        const reply = replyOf(api, stream, { text: "Voilà ☃.", calls });
        const { received } = await ask(api, stream, reply, { cuts });
        const harmless = harmlessOf(calls);
        expect(guarded.allowed).toEqual(harmless);
        expect(callsIn(api, stream, received)).toEqual(guarded.allowed);
        if (harmless.length === calls.length) expect(received.equals(reply.bytes)).toBe(true);
        else if (harmless.length === 0)
          expect(JSON.stringify(chunksIn(api, stream, received))).toContain("it is forbidden");
      },
    );
    await fc.assert(property, { ...SEARCH, numRuns: Math.ceil(SEARCH.numRuns / 6) });
  });

  const safely = (read) => {
    try {
      return read();
    } catch {
      return [];
    }
  };

  test("damaged bytes never bring the app a denied call", async () => {
    const reply = replyOf(api, true, { calls: [{ ...PAY, name: "wipe" }] });
    const property = fc.asyncProperty(byteDamage, async (damage) => {
      const { received } = await ask(api, true, { ...reply, bytes: damage(reply.bytes) });
      expect(safely(() => callsIn(api, true, received)).map(({ name }) => name)).not.toContain("wipe");
    });
    await fc.assert(property, { ...SEARCH, numRuns: Math.ceil(SEARCH.numRuns / 4) });
  });

  test("events that are lost, repeated or out of order bring the app no call that was not allowed", async () => {
    const anyEdits = fc.array(fc.tuple(fc.nat(), fc.nat(1), fc.option(fc.nat())), { minLength: 1, maxLength: 3 });
    const property = fc.asyncProperty(
      anyEdits,
      fc.constantFrom(PAY, { ...LOOK, id: "call_1" }),
      async (edits, first) => {
        guarded.allowed = [];
        const edit = (events, [at, cut, from]) =>
          events.toSpliced(at % events.length, cut, ...(from === null ? [] : [events[from % events.length]]));
        const reply = replyOf(api, true, { calls: [first, LOOK] }, (events) => edits.reduce(edit, events));
        const { received } = await ask(api, true, reply);
        for (const call of safely(() => callsIn(api, true, received))) expect(guarded.allowed).toContainEqual(call);
      },
    );
    await fc.assert(property, { ...SEARCH, numRuns: Math.ceil(SEARCH.numRuns / 3) });
  });

  test.each([false, true])(
    "a call has one span with its usage, and is sent as it came (stream: %s)",
    async (stream) => {
      const { request, sent } = await ask(api, stream, replyOf(api, stream, { text: "Hello." }));
      expect(sent).toBe(request);
      const [{ attributes }, ...others] = guarded.spans();
      expect(others).toEqual([]);
      expect(attributes).toMatchObject({ "gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 20 });
      if (api !== ollama) expect(attributes["belay.cost.usd"]).toBeGreaterThan(0);
    },
  );

  test.each([false, true])("rules change the question and the answer (stream: %s)", async (stream) => {
    usePipeline({ policy: MASKING });
    const turn = {
      text: "See project-42 now.",
      pieces: ["See proj", "ect-4", "2 now."],
      plan: "Use project-42.",
      calls: [LOOK],
    };
    const { sent, received } = await post(
      api.url(stream),
      api.body("On project-7.", stream),
      replyOf(api, stream, turn),
    );
    expect(JSON.parse(sent.body)).toEqual(api.body("On X.", stream));
    const answer = JSON.stringify(chunksIn(api, stream, received));
    expect(answer).toContain("X now.");
    expect(answer).not.toContain("ect-4");
  });

  test.skipIf(api === APIS["cohere v1"]).each([false, true])(
    "rules read the reasoning (stream: %s)",
    async (stream) => {
      usePipeline({ policy: "rules: [{ name: code, pattern: 'project-\\d+', on: [output] }]" });
      const { received } = await ask(
        api,
        stream,
        replyOf(api, stream, { reasoning: "On project-42.", text: "Hello." }),
      );
      const answer = JSON.stringify(chunksIn(api, stream, received));
      expect(answer).toContain("Belay withheld");
      expect(answer).not.toMatch(/42|Hello/);
    },
  );
});

describe("Bedrock", () => {
  afterEach(() => vi.unstubAllEnvs());

  function askSigned(host, secret) {
    usePipeline({ policy: MASKING });
    vi.stubEnv("AWS_ACCESS_KEY_ID", CREDENTIALS.accessKeyId);
    vi.stubEnv("AWS_SECRET_ACCESS_KEY", secret);
    const body = converse.body("On project-7.");
    const text = JSON.stringify(body);
    const headers = { "content-length": String(text.length), host, "x-amz-date": "20260102T030405Z" };
    const { host: _, ...requestHeaders } = headers;
    requestHeaders.authorization = authorizationFor(
      new URL(converse.url()).pathname,
      headers,
      Object.keys(headers),
      text,
    );
    return post(converse.url(), body, replyOf(converse, false, { text: "Hello." }), { requestHeaders });
  }

  test("a changed request is signed again with the environment's key, if that signed the original", async () => {
    const { sent } = await askSigned("model.test", CREDENTIALS.secretAccessKey);
    expect(String(sent.body)).toContain("On X.");
    expect(verifies(new URL(sent.url).pathname, { ...sent.headers, host: "model.test" }, sent.body)).toBe(true);
  });

  test.each([
    ["with another secret", "model.test", "another-secret"],
    ["for a proxy's address", "127.0.0.1:4000", CREDENTIALS.secretAccessKey],
  ])("a changed request that was signed %s is refused, with the reason", async (_, host, secret) => {
    const { sent, status, received } = await askSigned(host, secret);
    expect([sent, status]).toEqual([undefined, 400]);
    expect(JSON.parse(received).message).toContain("cannot sign it again");
  });

  test("cached tokens, their lifetime and the service tier are charged", async () => {
    const usage = { inputTokens: 1e5, outputTokens: 0, cacheReadInputTokens: 1e4, cacheWriteInputTokens: 1e4 };
    await ask(converse, false, jsonReply({ usage }));
    await ask(converse, false, jsonReply({ usage: { ...usage, cacheDetails: [{ ttl: "1h", inputTokens: 1e4 }] } }));
    await ask(converse, false, jsonReply({ usage, serviceTier: { type: "priority" } }));
    const [plain, longer, priority] = guarded.spans().map(({ attributes }) => attributes["belay.cost.usd"]);
    expect(guarded.spans()[0].attributes["gen_ai.usage.input_tokens"]).toBe(1.2e5);
    expect(longer).toBeGreaterThan(plain);
    expect(priority).toBeCloseTo(plain * 1.75);
  });

  test("an exception in mid-stream passes, without the calls that were held", async () => {
    const failure = { throttlingException: { message: "slow down" } };
    const reply = replyOf(converse, true, { calls: [LOOK] }, (events) => [...events.slice(0, -2), failure]);
    expect(awsEventsIn((await ask(converse, true, reply)).received).flatMap(Object.keys)).toEqual([
      "messageStart",
      "throttlingException",
    ]);
    expect(guarded.spans()[0].attributes["error.type"]).toBe("StreamError");
  });

  test("the blocks after a withheld call close the gap, and a tool that Bedrock runs is left alone", async () => {
    const toolUse = { toolUseId: "t", name: "nova_grounding", type: "server_tool_use" };
    const later = [
      { contentBlockStart: { contentBlockIndex: 2, start: { toolUse } } },
      { contentBlockDelta: { contentBlockIndex: 2, delta: { toolUse: { input: "{}" } } } },
      { contentBlockStop: { contentBlockIndex: 2 } },
      { contentBlockDelta: { contentBlockIndex: 3, delta: { text: "Found." } } },
    ];
    const reply = replyOf(converse, true, { calls: [PAY, LOOK] }, (events) => events.toSpliced(-2, 0, ...later));
    const events = awsEventsIn((await ask(converse, true, reply)).received);
    expect(events.flatMap(Object.values).flatMap(({ contentBlockIndex }) => contentBlockIndex ?? [])).toEqual([
      0, 0, 0, 1, 1, 1, 2,
    ]);
    expect(guarded.allowed.map(({ name }) => name)).toEqual(["look"]);
  });

  test("rules read a stored prompt's variables, and the input of a tool that Bedrock runs", async () => {
    usePipeline({ policy: MASKING });
    const toolUse = { toolUseId: "t", name: "nova_grounding", type: "server_tool_use", input: { query: "project-42" } };
    const body = { promptVariables: { topic: { text: "On project-7." } } };
    const { sent, received } = await post(
      converse.url(),
      body,
      jsonReply({ output: { message: { content: [{ toolUse }] } } }),
    );
    expect(JSON.parse(sent.body)).toEqual({ promptVariables: { topic: { text: "On X." } } });
    expect(converse.whole(JSON.parse(received))).toEqual([{ name: "nova_grounding", args: { query: "X" } }]);
  });

  test.each([false, true])("rules for text leave a call's arguments alone (stream: %s)", async (stream) => {
    usePipeline({ policy: MASKING });
    const call = { name: "look", args: { id: 1, at: "project-1" } };
    const reply = replyOf(converse, stream, { text: "See project-42.", calls: [{ ...call, id: "call_1" }] });
    expect(callsIn(converse, stream, (await ask(converse, stream, reply)).received)).toEqual([call]);
  });

  test("reasoning that Claude no longer accepts is left out of a second attempt", async () => {
    const reasoning = { reasoningContent: { reasoningText: { text: "So.", signature: "signed" } } };
    const messages = [...converse.body("Go.").messages, { role: "assistant", content: [reasoning, { text: "Yes." }] }];
    const answers = [
      [400, { message: "messages.1.content.0: Invalid `signature` in `thinking` block" }],
      [200, {}],
    ];
    const send = vi.fn(async () => {
      const [status, json] = answers.shift();
      return { status, headers: JSON_TYPE, body: jsonReply(json).bytes };
    });
    const request = { method: "POST", url: converse.url(), headers: {}, body: JSON.stringify({ messages }) };
    expect((await exchange(request, send, { runtime })).status).toBe(200);
    expect(JSON.parse(send.mock.calls[1][0].body).messages[1].content).toEqual([{ text: "Yes." }]);
  });

  test("Nova's calls through InvokeModel are judged, and another model's tools are refused", async () => {
    const body = { ...converse.body("Go."), toolConfig: { tools: [] } };
    const nova = await post(
      "http://model.test/model/amazon.nova-pro-v1%3A0/invoke",
      body,
      replyOf(converse, false, { calls: [PAY] }),
    );
    expect(converse.whole(JSON.parse(nova.received))).toEqual([]);
    const url = "http://model.test/model/mistral.mistral-large-2407-v1%3A0/invoke";
    expect(await post(url, { messages: asked("Go."), tools: [{}] }, jsonReply({}))).toMatchObject({
      status: 400,
      sent: undefined,
    });
  });

  test("any other model is charged by Bedrock's own counts", async () => {
    const url = "http://model.test/model/meta.llama3-3-70b-instruct-v1%3A0/invoke";
    const counts = { "x-amzn-bedrock-input-token-count": "7", "x-amzn-bedrock-output-token-count": "3" };
    await post(url, { prompt: "Go." }, jsonReply({ generation: "Hello." }, counts));
    const last = { "amazon-bedrock-invocationMetrics": { inputTokenCount: 7, outputTokenCount: 3 } };
    const bytes = awsFrame({ chunk: { bytes: btoa(JSON.stringify(last)) } });
    await post(
      `${url}-with-response-stream`,
      { prompt: "Go." },
      { headers: { "content-type": "application/vnd.amazon.eventstream" }, bytes },
    );
    const charged = {
      "gen_ai.usage.input_tokens": 7,
      "gen_ai.usage.output_tokens": 3,
      "belay.cost.usd": expect.any(Number),
    };
    expect(guarded.spans().map(({ attributes }) => attributes)).toMatchObject([charged, charged]);
  });
});

describe("Ollama", () => {
  test("a refusal goes back where its call stood, among results that name no call", async () => {
    const { received } = await ask(
      ollama,
      false,
      replyOf(ollama, false, { calls: [LOOK, PAY, { ...LOOK, name: "list" }] }),
    );
    const results = ["seen", "listed"].map((content) => ({ role: "tool", content }));
    const messages = [...asked("Go."), JSON.parse(received).message, ...results];
    const { sent } = await post(
      ollama.url(),
      { ...ollama.body("", false), messages },
      replyOf(ollama, false, { text: "Done." }),
    );
    const [, asking, ...answers] = JSON.parse(sent.body).messages;
    expect(asking.tool_calls.map(({ function: { index, name } }) => `${index} ${name}`)).toEqual([
      "0 look",
      "1 pay",
      "2 list",
    ]);
    expect(answers.map(({ tool_name, content }) => [tool_name, content])).toEqual([
      ["look", "seen"],
      ["pay", expect.stringContaining("it is forbidden")],
      ["list", "listed"],
    ]);
  });

  test("a stream whose text has passed still ends in an error if its check fails", async () => {
    const model = { live: () => () => Infinity, output: () => ({ action: "deny", reason: "it is forbidden" }) };
    usePipeline({ guards: [defineGuard({ name: "test", model })] });
    const lines = jsonIn((await ask(ollama, true, replyOf(ollama, true, { text: "Hello." }))).received);
    expect(lines.at(0).message.content).toMatch(/^H/);
    expect(lines.filter(({ done }) => done)).toEqual([]);
    expect(lines.at(-1).error).toContain("it is forbidden");
  });

  test("a changed completion goes without the tokens that spell it", async () => {
    usePipeline({ policy: MASKING });
    const body = { model: "llama3.2", prompt: "On project-7.", stream: false };
    const { sent, received } = await post(
      "http://model.test/api/generate",
      body,
      jsonReply({ response: "project-42", context: [1, 2], done: true }),
    );
    expect([JSON.parse(sent.body).prompt, JSON.parse(received)]).toEqual(["On X.", { response: "X", done: true }]);
  });
});

test("Cohere's streamed completion passes as it comes, and is charged", async () => {
  const events = [{ text: "Hi" }, { response: { meta: { billed_units: { input_tokens: 7, output_tokens: 3 } } } }];
  const body = ReadableStream.from(events.map((event) => Buffer.from(`${JSON.stringify(event)}\n`)));
  const send = async () => ({ status: 200, headers: { "content-type": "application/stream+json" }, body });
  const request = {
    method: "POST",
    url: "http://model.test/v1/generate",
    headers: {},
    body: '{"model":"command","stream":true}',
  };
  const passed = await Readable.from((await exchange(request, send, { runtime })).body).toArray();
  expect(passed.map((line) => JSON.parse(line))).toEqual(events);
  expect(guarded.spans()[0].attributes["gen_ai.usage.output_tokens"]).toBe(3);
});

test("Cohere's citations meet the output rules", async () => {
  usePipeline({ policy: MASKING });
  const citations = [{ text: "Yes", sources: [{ type: "document", id: "d", document: { title: "On project-42" } }] }];
  const { received } = await ask(
    cohere,
    false,
    jsonReply({ message: { content: [{ type: "text", text: "Yes" }], citations } }),
  );
  expect(JSON.parse(received).message.citations[0].sources[0].document.title).toBe("On X");
});

test.each([
  ["/v2/rerank", "rerank-v3.5", { search_units: 3 }, 0.006],
  ["/v1/rerank", "rerank-v4.0-pro", { search_units: 1 }, 0.0025],
  ["/v2/embed", "embed-v4.0", { input_tokens: 1e6 }, 0.12],
  ["/v1/embed", "embed-english-v3.0", { input_tokens: 1e6 }, 0.1],
])("Cohere's %s with %s is charged for its billed units", async (path, model, billed_units, cost) => {
  await post(`http://model.test${path}`, { model }, jsonReply({ meta: { billed_units } }));
  expect(guarded.spans()[0].attributes["belay.cost.usd"]).toBeCloseTo(cost, 6);
});

const messages = asked("Go.");
test.each([
  ["localhost:11434/api/chat", { model: "llama3.2", messages }, "chat llama3.2"],
  ["gpu.test/api/chat", { model: "qwen3:8b", messages }, "chat qwen3:8b"],
  ["gpu.test/api/chat", { model: "gpt-oss", messages, stream: true }, "chat gpt-oss"],
  ["gpu.test/api/chat", { model: "m", messages, tools: [{ function: { name: "pay" } }], extra: 1 }, "chat m"],
  ["gpu.test/api/generate", { model: "m", prompt: "a", stream: false }, "text_completion m"],
  ["gpu.test/api/embed", { model: "e", input: ["a"] }, "embeddings e"],
  ["gpu.test/api/embeddings", { model: "e", prompt: "a" }, "embeddings e"],
  ["app.test/api/chat", { messages }, undefined],
  ["app.test/api/chat", { model: "m", messages }, undefined],
  ["app.test/api/chat", { model: "gpt-4o", messages, stream: true }, undefined],
  ["app.test/api/chat", { model: "m", messages, stream: true, chatId: "c" }, undefined],
  ["app.test/api/chat", { model: "qwen3:8b", messages: [{ role: "user", parts: [] }] }, undefined],
  ["app.test/api/generate", { prompt: "a", stream: true }, undefined],
  ["api.cohere.com/v1/chat", { message: "a" }, "chat"],
  ["any.test/v2/embed", { model: "embed-v4.0", texts: ["a"] }, "embeddings embed-v4.0"],
  ["any.test/v2/rerank", { model: "rerank-v3.5", query: "a", documents: [] }, "embeddings rerank-v3.5"],
  ["app.test/v1/chat", { message: "a" }, undefined],
  ["app.test/v1/chat", { model: "maya", message: "a" }, undefined],
  ["any.test/v1/rerank", { model: "rerank-2", query: "a" }, undefined],
  ["app.test/v2/chat", { messages }, undefined],
  [
    "any.test/model/arn%3Aaws%3Abedrock%3Aus-east-1%3A1%3Aprompt%2FP/converse",
    {},
    "chat arn:aws:bedrock:us-east-1:1:prompt/P",
  ],
  [
    "any.test/model/amazon.titan-embed-text-v2%3A0/invoke",
    { inputText: "a" },
    "embeddings amazon.titan-embed-text-v2:0",
  ],
  [
    "any.test/async-invoke",
    { modelId: "amazon.nova-reel-v1:1", modelInput: {} },
    "generate_content amazon.nova-reel-v1:1",
  ],
  ["app.test/model/churn/invoke", { input: {} }, undefined],
])("%s with %j is told by its path and shape", async (address, body, name) => {
  await post(`http://${address}`, body, jsonReply({}));
  expect(guarded.spans().map((span) => span.name)).toEqual(name ? [name] : []);
});
