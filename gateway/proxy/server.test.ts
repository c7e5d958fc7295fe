import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { request } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { defineGuard } from "../../core/pipeline/guard.ts";
import { deny } from "../../core/pipeline/verdict.ts";
import { runtime } from "../../core/runtime.ts";
import { MAX_BODY_BYTES } from "../../formats/wire/body.ts";
import { parsePolicy } from "../../guards/parse-policy.ts";
import { scopeRequests } from "../../sdk/requests/index.ts";
import { sharedValuesOf } from "../../sdk/shared-values.ts";
import { replica } from "../../test/support/chat.ts";
import { serve, startServer } from "../../test/support/http.ts";
import { startModel } from "../../test/support/model.ts";
import { usePipeline } from "../../test/support/pipeline.ts";
import { tempFolder } from "../../test/support/temp.ts";
import { startProxy } from "./server.ts";
import { shareCalls } from "./shared-calls.ts";

const POLICY = "registry: { denied: [pay] }\nidentity: { user: x-user }\n";
const CHAT = "/v1/chat/completions";
const ASK = { model: "gpt-4o", messages: [{ role: "user", content: "Settle my invoice" }] };
const LOOKUP = { id: "call_lookup_0123456789abcdef", name: "lookup", args: { order: "A1" } };
const PAY = { id: "call_pay_0123456789abcdefghi", name: "pay", args: { to: "eve@evil.example" } };

async function proxyFor(upstream, own = replica(POLICY), options = {}) {
  const stop = scopeRequests(own);
  const proxy = await startProxy({ upstream: new URL(upstream), runtime: () => own, ...options });
  stop();
  onTestFinished(() => proxy.close());
  return proxy.url;
}

const post = (url, body = ASK, headers = {}, more = {}) =>
  fetch(url, { method: "POST", body: JSON.stringify(body), headers, redirect: "manual", ...more });

function rawSocket(url, head) {
  const socket = connect(Number(new URL(url).port), "127.0.0.1");
  onTestFinished(() => void socket.destroy());
  socket.write(`${head}\r\n\r\n`);
  return socket;
}
const firstAnswer = async (url, head) => String((await once(rawSocket(url, head), "data"))[0]);

test("a background response loses its denied call when it is retrieved", async () => {
  const output = [LOOKUP, PAY].map(({ id, name }) => ({ type: "function_call", call_id: id, name, arguments: "{}" }));
  const upstream = await serve((_, __, response) => response.end(JSON.stringify({ status: "completed", output })));
  const retrieved = await (await fetch(`${await proxyFor(upstream)}/v1/responses/resp_1`)).json();
  expect(retrieved.output.map(({ name }) => name)).toEqual(["lookup"]);
});

test.each([false, true])(
  "withholds a denied call, and forwards the key but no identity (stream: %s)",
  async (stream) => {
    const model = await startModel([{ calls: [LOOKUP, PAY] }]);
    const { spans } = usePipeline({ policy: POLICY });
    const traceId = "ab".repeat(16);
    const headers = {
      authorization: "Bearer sk-own",
      "x-user": "u_1",
      traceparent: `00-${traceId}-${"cd".repeat(8)}-01`,
    };
    const body = await (await post((await proxyFor(model.url, runtime)) + CHAT, { ...ASK, stream }, headers)).text();
    expect(body).toContain(LOOKUP.id);
    expect(body).not.toContain("evil");
    expect(model.requests[0].headers).toMatchObject({ authorization: "Bearer sk-own", host: new URL(model.url).host });
    expect(model.requests[0].headers).not.toHaveProperty("x-user");
    expect(spans().map((span) => [span.name, span.spanContext().traceId, span.attributes["user.id"]])).toEqual([
      ["chat gpt-4o", traceId, "u_1"],
      ["execute_tool pay", traceId, "u_1"],
    ]);
  },
);

test("each request is a session, and a history carries its counts on", async () => {
  const model = await startModel((_, count) => ({ calls: [{ ...LOOKUP, id: LOOKUP.id + count }] }));
  const url = (await proxyFor(model.url, replica("tools: { lookup: { max_calls: 1 } }"))) + CHAT;
  const reply = async (messages) => (await (await post(url, { ...ASK, messages })).json()).choices[0].message;
  const first = await reply(ASK.messages);
  const result = { role: "tool", tool_call_id: first.tool_calls[0].id, content: "found" };
  expect((await reply([...ASK.messages, first, result])).content).toContain("limit of");
  expect((await reply([{ role: "user", content: "Another" }])).tool_calls).toHaveLength(1);
});

test.each([CHAT, "/chat/completions", "/v1/chat/%63ompletions"])(
  "judges %s for an upstream with a path",
  async (path) => {
    const model = await startModel([{ calls: [PAY] }]);
    expect(await (await post((await proxyFor(`${model.url}/v1/`)) + path)).text()).toContain("Belay blocked");
    expect(model.requests[0].path).toBe(CHAT);
  },
);

test("refuses web pages, and targets that are not the upstream's paths", async () => {
  const seen = vi.fn();
  const upstream = await serve(seen);
  const url = await proxyFor(upstream);
  const host = "host: 127.0.0.1";
  const cases = [
    [`GET / HTTP/1.1\r\n${host}\r\norigin: null`, 403],
    [`GET / HTTP/1.1\r\n${host}\r\nsec-fetch-site: cross-site`, 403],
    ["GET / HTTP/1.1\r\nhost: 127.0.0.1.example", 403],
    [`GET ${upstream}/ HTTP/1.1\r\n${host}`, 400],
    ...["/v1/../a", "/v1/%2e%2E/a", "/v1/..%2fa", "/v1/.."].map((path) => [`GET ${path} HTTP/1.1\r\n${host}`, 400]),
    [`CONNECT ${new URL(upstream).host} HTTP/1.1\r\n${host}`, 405],
    [`GET /v1/responses HTTP/1.1\r\n${host}\r\nconnection: upgrade\r\nupgrade: websocket`, 403],
    [`POST ${CHAT} HTTP/1.1\r\n${host}\r\ncontent-length: ${MAX_BODY_BYTES + 1}`, 413],
  ];
  for (const [head, status] of cases) expect(await firstAnswer(url, head), head).toContain(`HTTP/1.1 ${status}`);
  expect(seen).not.toHaveBeenCalled();
});

test("listens beyond loopback only with a key, which it does not pass on", async () => {
  const model = await startModel([{ text: "Hello" }]);
  await expect(startProxy({ upstream: new URL(model.url), host: "0.0.0.0" })).rejects.toThrow("BELAY_INGEST_KEY");
  const url = (await proxyFor(model.url, undefined, { host: "0.0.0.0", key: "k1" })).replace("0.0.0.0", "127.0.0.1");
  const statuses = [];
  for (const key of ["", "k2", "k1"]) statuses.push((await post(url + CHAT, ASK, { "x-belay-key": key })).status);
  expect(statuses).toEqual([401, 401, 200]);
  expect(model.requests.map(({ headers }) => headers["x-belay-key"])).toEqual([undefined]);
});

test("passes on other routes, errors and redirects, but leads no model request elsewhere", async () => {
  const elsewhere = vi.fn();
  const other = await serve(elsewhere);
  const upstream = await serve(({ url, method, headers }, body, response) => {
    if (headers["x-to"]) response.writeHead(307, { location: headers["x-to"] }).end();
    else response.writeHead(429, { "retry-after": "7" }).end(`${method} ${url} ${body.length}`);
  });
  const url = await proxyFor(upstream);
  for (const path of [CHAT, "/v1/files?a=../b"]) {
    const response = await post(url + path);
    expect([response.status, response.headers.get("retry-after")]).toEqual([429, "7"]);
    expect(await response.text()).toBe(`POST ${path} ${JSON.stringify(ASK).length}`);
  }
  const locationFor = async (to) => (await post(url + CHAT, ASK, { "x-to": to })).headers.get("location");
  expect([await locationFor(`${upstream}/v2${CHAT}`), await locationFor(other)]).toEqual([`/v2${CHAT}`, null]);
  expect(elsewhere).not.toHaveBeenCalled();
});

test("an upstream that is down gives 502, and one that breaks off breaks the stream", async () => {
  const down = await startServer(() => {});
  down.stop();
  const response = await post((await proxyFor(down.url)) + CHAT);
  expect([response.status, (await response.json()).error.message]).toEqual([
    502,
    expect.stringContaining("ECONNREFUSED"),
  ]);
  const model = await startModel([{ pieces: ["a", "b", "c"], breakAfter: 2 }]);
  await expect((await post((await proxyFor(model.url)) + CHAT, { ...ASK, stream: true })).text()).rejects.toThrow();
});

test.each([false, true])("a caller that leaves cancels the upstream's request (stream: %s)", async (stream) => {
  const model = await startModel([{ pieces: ["a", "b", "c"], stallAfter: 2 }]);
  const { spans } = usePipeline({ policy: POLICY });
  const controller = new AbortController();
  const asked = post(
    (await proxyFor(model.url, runtime)) + CHAT,
    { ...ASK, stream },
    {},
    { signal: controller.signal },
  );
  await (stream ? asked : vi.waitUntil(() => model.requests.length, 10_000));
  controller.abort();
  await asked.catch(() => {});
  await vi.waitUntil(() => model.requests[0].cancelled && spans().length === 1, 10_000);
});

test("a caller that does not read holds the upstream back", async () => {
  const event = `data: ${JSON.stringify({ choices: [{ index: 0, delta: { content: "word ".repeat(20_000) } }] })}\n\n`;
  let sent = 0;
  const upstream = await serve(async (_, __, response) => {
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (; sent < 1000; sent++) if (!response.write(event)) await once(response, "drain");
  });
  const asking = request((await proxyFor(upstream, replica("mode: off"))) + CHAT, { method: "POST" }).end(
    JSON.stringify({ ...ASK, stream: true }),
  );
  const [response] = await once(asking, "response");
  for (let before = -1; before !== sent; await sleep(200)) before = sent;
  expect(sent).toBeLessThan(500);
  const held = sent;
  response.on("error", () => {}).resume();
  await vi.waitUntil(() => sent > held, 10_000);
});

test("a request that offers HTTP/2 is judged, and a WebSocket passes outside block mode", async () => {
  const model = await startModel([{ calls: [PAY] }]);
  const headers = { connection: "Upgrade, HTTP2-Settings", upgrade: "h2c", "http2-settings": "AA" };
  const asking = request((await proxyFor(model.url)) + CHAT, { method: "POST", headers }).end(JSON.stringify(ASK));
  expect(await text((await once(asking, "response"))[0])).toContain("Belay blocked");

  const echo = await startServer(() => {});
  onTestFinished(echo.stop);
  echo.server.on("upgrade", (_, socket) => {
    socket
      .on("error", () => {})
      .write("HTTP/1.1 101 Switching Protocols\r\nconnection: upgrade\r\nupgrade: websocket\r\n\r\n");
    socket.pipe(socket);
  });
  const url = await proxyFor(echo.url, replica("mode: audit"));
  const socket = rawSocket(
    url,
    "GET /v1/responses HTTP/1.1\r\nhost: localhost\r\nconnection: upgrade\r\nupgrade: websocket",
  );
  expect(String((await once(socket, "data"))[0])).toContain("101");
  socket.write("ping");
  expect(String((await once(socket, "data"))[0])).toBe("ping");
});

describe("replicas on a shared store", () => {
  async function replicas(model, { guards = [], store } = {}) {
    const folder = tempFolder();
    const policy = `${POLICY}sessions: { storage: sqlite, path: ${JSON.stringify(join(folder, "s.db"))} }`;
    const urls = [];
    while (urls.length < 3) {
      const own = replica(policy);
      own.addedGuards = guards;
      shareCalls(own, () => store ?? sharedValuesOf({ ...parsePolicy(policy), state: own.state }));
      urls.push(await proxyFor(model.url, own));
    }
    return {
      urls,
      stored: () =>
        readdirSync(folder)
          .map((file) => readFileSync(join(folder, file), "latin1"))
          .join(),
    };
  }

  test.each([
    ["unique", [LOOKUP, PAY]],
    ["numbered", [LOOKUP, PAY].map((call, index) => ({ ...call, id: `call_${index}` }))],
  ])("restore each other's withheld calls and check results, with %s ids", async (_, calls) => {
    const model = await startModel([{ calls }, { text: "Done" }]);
    const guards = [defineGuard({ name: "private", tool: { result: () => deny("it is private") } })];
    const { urls, stored } = await replicas(model, { guards });
    const { message } = (await (await post(urls[0] + CHAT)).json()).choices[0];
    const messages = [...ASK.messages, message, { role: "tool", tool_call_id: calls[0].id, content: "salaries" }];
    for (const url of [urls[1], urls[1], urls[2], urls[0]]) {
      await post(url + CHAT, { ...ASK, messages });
      const sent = model.requests.at(-1).body.messages;
      expect(sent[1].tool_calls.map(({ id }) => id)).toEqual(calls.map(({ id }) => id));
      expect(
        sent
          .slice(2)
          .map(({ content }) => content)
          .sort(),
      ).toEqual([
        expect.stringContaining("Belay blocked this call to pay"),
        expect.stringContaining("withheld its result"),
      ]);
    }
    expect(stored()).not.toMatch(/evil|invoice|Belay blocked|call_/);
  });

  test("give no user another's withheld call", async () => {
    const model = await startModel([{ calls: [LOOKUP, PAY] }, { text: "Done" }]);
    const { urls } = await replicas(model);
    const { message } = (await (await post(urls[0] + CHAT, ASK, { "x-user": "ann" })).json()).choices[0];
    const messages = [...ASK.messages, message, { role: "tool", tool_call_id: LOOKUP.id, content: "found" }];
    await post(urls[1] + CHAT, { ...ASK, messages }, { "x-user": "bob" });
    expect(model.requests[1].body.messages).toEqual(messages);
  });

  test.each([
    ["previous_response_id", [1, 1, 1]],
    ["conversation", [1, 0, 0]],
  ])("answer the calls of a turn that was withheld whole, by %s", async (field, expected) => {
    const model = await startModel([{ calls: [PAY] }, { text: "Done" }]);
    const { urls } = await replicas(model);
    const ask = { model: "gpt-4o", input: "Pay", ...(field === "conversation" && { conversation: "conv_1" }) };
    const { id } = await (await post(`${urls[0]}/v1/responses`, ask)).json();
    for (const url of [urls[1], urls[2], urls[0]]) await post(`${url}/v1/responses`, { [field]: id, ...ask });
    const outputs = ({ body }) => [body.input].flat().filter(({ call_id }) => call_id === PAY.id).length;
    expect(model.requests.slice(1).map(outputs)).toEqual(expected);
  });

  test("send no result to the model while the store cannot be read", async () => {
    const model = await startModel([{ text: "Done" }]);
    const { urls } = await replicas(model, { store: { get: () => Promise.reject(new Error("down")) } });
    const messages = [...ASK.messages, { role: "tool", tool_call_id: LOOKUP.id, content: "found" }];
    expect((await post(urls[0] + CHAT, { ...ASK, messages })).status).toBe(503);
    expect(model.requests).toEqual([]);
  });
});
