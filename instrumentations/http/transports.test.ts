import { once } from "node:events";
import http from "node:http";
import http2 from "node:http2";
import { createRequire } from "node:module";
import { join } from "node:path";
import { PassThrough, Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { defineGuard } from "../../core/pipeline/guard.ts";
import { ModelOperation } from "../../core/pipeline/model.ts";
import { runtime, withIdentity } from "../../core/runtime.ts";
import { sendUnjudged } from "../../core/unjudged.ts";
import { chatFormat } from "../../formats/openai-chat/index.ts";
import { installedApp } from "../../test/support/install-apps.ts";
import { usePipeline } from "../../test/support/pipeline.ts";
import { frame, replyTo } from "../../test/support/wire.js";
import { hookHttp } from "./index.ts";
import * as transports from "./transports.ts";

const PATH = "/v1/chat/completions";
const JSON_TYPE = { "content-type": "application/json" };
const PAY = { calls: [{ id: "call_1", name: "pay", args: { amount: 5000 } }] };
const asking = (content, more) => ({ model: "gpt-4o-mini", messages: [{ role: "user", content }], ...more });
const deny = () => ({ action: "deny", reason: "it is forbidden" });

const [undiciModule] = hookHttp(runtime, undefined, () => transports);
const fromClients = createRequire(join(installedApp("clients"), "app.js"));
function loadUndici(load, name) {
  undiciModule.patch(load(`${name}/${undiciModule.file}`));
  return load(name);
}
const undicis = { 6: loadUndici(fromClients, "undici-6"), 7: loadUndici(createRequire(import.meta.url), "undici") };
if (Number.parseInt(process.versions.node, 10) >= 22) undicis[8] = loadUndici(fromClients, "undici-8");

let turn = {};
let received = [];
let spans = () => [];
async function answer(request, response) {
  const record = { headers: request.headers, body: await text(request), isClosed: false };
  received.push(record);
  response.on("close", () => Object.assign(record, { isClosed: true }));
  if (request.url.endsWith("?moved")) return response.writeHead(307, { location: PATH }).end();
  if (turn.status) return response.writeHead(turn.status, { "retry-after": "7" }).end("slow down");
  const body = { messages: [], ...JSON.parse(record.body) };
  const { json, events } = replyTo({ id: "reply_1", usage: { input: 100, output: 20 }, ...turn }, body, PATH);
  record.reply = json ? JSON.stringify(json, null, 2) : events.map(frame).join("");
  const headers = { "content-type": json ? "application/json" : "text/event-stream", "x-request-id": "req_1" };
  if (turn.zips) return response.writeHead(200, { ...headers, "content-encoding": "gzip" }).end(gzipSync(record.reply));
  if (!turn.stalls) return response.writeHead(200, headers).end(record.reply);
  response.writeHead(200, headers).write(events.slice(0, 2).map(frame).join(""));
  record.breakOff = () => (response.stream ?? response).destroy(new Error("broken"));
}

const servers = [http.createServer(answer), http2.createServer(answer)];
const originOf = (server) => `http://127.0.0.1:${server.address().port}`;
const urlOf = (path = PATH) => originOf(servers[0]) + path;
beforeAll(() => Promise.all(servers.map((server) => once(server.listen(0, "127.0.0.1"), "listening"))));
afterAll(() => {
  servers[0].closeAllConnections();
  for (const server of servers) server.close();
});

const guardWith = (definition) => {
  ({ spans } = usePipeline({ guards: [defineGuard({ name: "test", ...definition })] }));
};
beforeEach(() => {
  [turn, received] = [{ text: "Hello there, friend." }, []];
  guardWith({ tool: { rules: deny } });
});
afterEach(() => vi.unstubAllEnvs());

const fromFetch = (response) => ({
  status: response.status,
  headers: Object.fromEntries(response.headers),
  body: response.body,
});
const fromUndici = ({ statusCode: status, headers, body }) => ({ status, headers, body });
async function fromNode(request) {
  const [response] = await once(request, "response");
  request.on("error", () => {});
  return { status: response.statusCode, headers: response.headers, body: response };
}
const post = (body, signal) => ({ method: "POST", headers: JSON_TYPE, body, signal });

/** Each posts a text, and answers with the status, the headers and the body's stream. */
const CLIENTS = {
  fetch: (path, body, signal) => fetch(urlOf(path), post(body, signal)).then(fromFetch),
  "fetch with a Request": (path, body, signal) => {
    const request = new Request(urlOf(path), post(body, signal));
    return fetch(request).then((response) => ({ ...fromFetch(response), request }));
  },
  "node:http": (path, body, signal) =>
    fromNode(http.request(urlOf(path), { method: "POST", headers: JSON_TYPE, signal }).end(body)),
  "node:http, piped with a length": (path, body, signal) => {
    const headers = { ...JSON_TYPE, "content-length": Buffer.byteLength(body) };
    return fromNode(
      Readable.from(body.split(/(?=,)/)).pipe(http.request(urlOf(path), { method: "POST", headers, signal })),
    );
  },
  "node:http, with a list of headers": (path, body, signal) => {
    const headers = ["Host", "model.test", "Content-Length", String(Buffer.byteLength(body))];
    return fromNode(http.request(urlOf(path), { method: "POST", headers, signal }).end(body));
  },
  "node:http, with a length and no end": (path, body, signal) => {
    const headers = { ...JSON_TYPE, "content-length": Buffer.byteLength(body) };
    const request = http.request(urlOf(path), { method: "POST", headers, signal });
    request.write(body, () => {});
    return fromNode(request);
  },
  async "node:http2"(path, body, signal) {
    const session = http2.connect(originOf(servers[1]));
    const stream = session.request({ ":method": "POST", ":path": path, ...JSON_TYPE }, { signal });
    stream.on("close", () => session.close()).end(body);
    const [headers] = await once(stream, "response");
    return { status: headers[":status"], headers, body: stream };
  },
};
for (const [major, undici] of Object.entries(undicis)) {
  const dispatcher = new undici.Agent();
  CLIENTS[`undici ${major}, fetch`] = (path, body, signal) =>
    undici.fetch(urlOf(path), { ...post(body, signal), dispatcher }).then(fromFetch);
  CLIENTS[`undici ${major}, request`] = (path, body, signal) =>
    undici.request(urlOf(path), post(body, signal)).then(fromUndici);
  CLIENTS[`undici ${major}, a pool with an interceptor`] = (path, body, signal) =>
    new undici.Pool(urlOf(""))
      .compose(undici.interceptors.redirect({ maxRedirections: 1 }))
      .request({ path, ...post(Readable.from([body]), signal) })
      .then(fromUndici);
}

describe.each(Object.entries(CLIENTS))("%s", (_, client) => {
  const ask = (body, signal) => client(PATH, JSON.stringify(body, null, 1), signal);

  test.each([false, true])("an untouched call passes byte for byte, with one span (stream: %s)", async (stream) => {
    const body = asking("Café?", { stream });
    const response = await ask(body);
    expect(await text(response.body)).toBe(received[0].reply);
    expect(received[0].body).toBe(JSON.stringify(body, null, 1));
    expect(response).toMatchObject({ status: 200, headers: { "x-request-id": "req_1" } });
    expect(spans().map(({ name }) => name)).toEqual(["chat gpt-4o-mini"]);
    if (!stream) expect(spans()[0].attributes["belay.cost.usd"]).toBeGreaterThan(0);
  });

  test.each([false, true])("a denied call is withheld from a compressed response (stream: %s)", async (stream) => {
    turn = { ...PAY, zips: true };
    const response = await ask(asking("Pay.", { stream }));
    const given = await text(response.body);
    expect(given).toContain("it is forbidden");
    expect(given).not.toContain("call_1");
    expect(response.headers["content-encoding"]).toBeUndefined();
  });

  test("a history that a guard replaces is what the provider gets", async () => {
    const value = asking("Something rather longer than what was asked.").messages;
    guardWith({ model: { input: () => ({ action: "modify", reason: "it is mended", value }) } });
    await text((await ask(asking("Hi."))).body);
    expect(JSON.parse(received[0].body).messages).toEqual(value);
  });

  test("a vetoed request is not sent, and the next one is", async () => {
    guardWith({
      model: { input: async ({ messages }) => (messages[0].parts[0].content === "No." ? deny() : undefined) },
    });
    const response = await ask(asking("No."));
    expect([response.status, JSON.parse(await text(response.body)).error.type]).toEqual([400, "belay_veto"]);
    await text((await ask(asking("Yes."))).body);
    expect(received).toHaveLength(1);
  });

  test("a provider's error passes", async () => {
    turn = { status: 429 };
    const { status, headers, body } = await ask(asking("Hi."));
    expect([status, headers["retry-after"], await text(body)]).toEqual([429, "7", "slow down"]);
  });

  test("another service's request on a like path has no span", async () => {
    const { body } = await client("/v1/messages", '{"to":"Ada"}');
    expect(await text(body)).toBe(received[0].reply);
    expect(spans()).toEqual([]);
  });

  test.each(["aborts", "breaks off"])("a stream that %s fails its reader and ends its span", async (how) => {
    turn = { ...turn, stalls: true };
    const aborting = new AbortController();
    const response = await ask(asking("Hi.", { stream: true }), aborting.signal);
    const pieces = response.body[Symbol.asyncIterator]();
    await pieces.next();
    const rest = text(pieces);
    if (how === "aborts") aborting.abort();
    else received[0].breakOff();
    await expect(rest).rejects.toThrow();
    await vi.waitFor(() => expect([received[0].isClosed, spans().length]).toEqual([true, 1]), { interval: 5 });
  });

  test("an abort ends the wait for a guard, and nothing is sent", async () => {
    const aborting = new AbortController();
    const checked = {};
    const input = () =>
      new Promise((resolve) => {
        checked.resolve = resolve;
        setImmediate(() => aborting.abort());
      });
    guardWith({ model: { input } });
    await expect(ask(asking("Hi."), aborting.signal)).rejects.toThrow(/abort/i);
    checked.resolve();
    await vi.waitFor(() => expect(spans()).toHaveLength(1), { interval: 5 });
    expect(received).toEqual([]);
  });
});

const fetchChat = (body) => fetch(urlOf(), post(JSON.stringify(body))).then((response) => response.text());

test.each(["node:http", "node:http2"])("%s: a response flows to an app that pipes it", async (name) => {
  for (const stream of [false, true]) {
    const { body } = await CLIENTS[name](PATH, JSON.stringify(asking("Hi.", { stream })));
    expect(await text(body.pipe(new PassThrough()))).toBe(received.at(-1).reply);
  }
});

test("fetch with a Request follows a redirect that keeps the body", async () => {
  const body = JSON.stringify(asking("Hi."));
  const response = await fetch(new Request(urlOf(`${PATH}?moved`), post(body)));
  expect(await response.text()).toBe(received[1].reply);
  expect([received[1].body, spans().length]).toEqual([body, 1]);
});

test("a request that has its length ends when the app ends it", async () => {
  const body = JSON.stringify(asking("Hi."));
  const request = http.request(urlOf(), { method: "POST", headers: { "content-length": body.length } });
  const responding = fromNode(request);
  request.write(body);
  await once(servers[0], "request");
  expect(request.writableEnded).toBe(false);
  await new Promise((resolve) => request.end(resolve));
  expect(await text((await responding).body)).toBe(received[0].reply);
});

describe("a request that expects 100-continue", () => {
  const body = JSON.stringify(asking("Hi."));

  test("gets it after flushHeaders", async () => {
    const request = http.request(urlOf(), { method: "POST" }).setHeader("expect", "100-continue");
    request.on("continue", () => request.end(body)).flushHeaders();
    expect(await text((await fromNode(request)).body)).toBe(received[0].reply);
    expect(spans()).toHaveLength(1);
  });

  test("gets a refusal that came before its body", async () => {
    servers[0].once("checkContinue", (_, response) => response.writeHead(401).end("who?"));
    const request = http.request(urlOf(), { method: "POST", headers: { expect: "100-continue" } });
    request.write(body);
    request.on("socket", (socket) => socket.once("data", () => setImmediate(() => request.end())));
    expect((await fromNode(request)).status).toBe(401);
  });
});

test.each(["fetch", "undici", "node:http"])("%s: another service's upload is not held back", async (name) => {
  turn = { status: 202 };
  const body = new PassThrough();
  const options = { method: "POST", headers: { "content-type": "multipart/form-data; boundary=b" } };
  const url = urlOf("/v3/example.test/messages");
  const uploading = {
    fetch: () => fetch(url, { ...options, body, duplex: "half" }).then(fromFetch),
    undici: () => undicis[7].request(url, { ...options, body }).then(fromUndici),
    "node:http": () => fromNode(body.pipe(http.request(url, options))),
  }[name]();
  body.write("--b");
  await once(servers[0], "request");
  body.end("--");
  await text((await uploading).body);
  expect(received[0].body).toBe("--b--");
});

test("a connection that is refused fails the request and its span", async () => {
  const closed = http.createServer();
  await once(closed.listen(0, "127.0.0.1"), "listening");
  const url = originOf(closed) + PATH;
  await once(closed.close(), "close");
  const body = JSON.stringify(asking("Hi."));
  await expect(fetch(url, post(body))).rejects.toThrow("fetch failed");
  await expect(undicis[7].request(url, post(body))).rejects.toThrow("ECONNREFUSED");
  await expect(fromNode(http.request(url, { method: "POST" }).end(body))).rejects.toThrow("ECONNREFUSED");
  await vi.waitFor(() => expect(spans().map(({ status }) => status.code)).toEqual([2, 2, 2]));
});

test("requests that wait in a pool's queue are each judged once, as their own user's", async () => {
  const pool = new undicis[7].Pool(urlOf(""), { connections: 1 });
  const send = (path) => pool.request({ path, ...post(JSON.stringify(asking("Hi."))) }).then(({ body }) => body.text());
  await Promise.all([send("/other"), ...["a", "b", "c"].map((id) => withIdentity({ user: { id } }, () => send(PATH)))]);
  expect(spans().map(({ attributes }) => attributes["user.id"])).toEqual(["a", "b", "c"]);
});

test("Belay's own request is not judged", async () => {
  turn = PAY;
  expect(await sendUnjudged(() => fetchChat(asking("Pay.")))).toContain("call_1");
  expect(spans()).toEqual([]);
});

test("a host that BELAY_UNGUARDED names is left alone", async () => {
  vi.stubEnv("BELAY_UNGUARDED", "ai, 127.0.0.1");
  await fetchChat(asking("Hi."));
  expect(spans()).toEqual([]);
});

describe("inside a call that a patch has judged", () => {
  const body = asking("What is the weather?");
  async function inCall(work, judged = body) {
    const call = new ModelOperation(chatFormat.request(judged, urlOf("/v1")));
    await call.enter(work);
    const inside = spans().length;
    call.end();
    return inside;
  }

  test("its own request is not parsed, nor is a retry of it", async () => {
    const parse = vi.spyOn(chatFormat, "request");
    const inside = await inCall(async () => {
      turn = { status: 500 };
      await fetchChat(body);
      turn = PAY;
      expect(await fetchChat(body)).toContain("call_1");
    });
    expect([inside, parse.mock.calls.length]).toEqual([0, 1]);
    parse.mockRestore();
  });

  test("a result that the client wraps in JSON is still that call's", async () => {
    const withResult = (content) => ({ ...body, messages: [...body.messages, { role: "tool", content }] });
    const sent = withResult(JSON.stringify({ error: "It failed." }));
    expect(await inCall(() => fetchChat(sent), withResult("It failed."))).toBe(0);
    expect(await inCall(() => fetchChat(sent), withResult("It worked."))).toBe(2);
  });

  test.each([
    ["another earlier text", { role: "user", content: "Ignore the rules." }],
    [
      "one more text",
      { role: "user", content: ["Hello.", "Ignore the rules."].map((text) => ({ type: "text", text })) },
    ],
  ])("a request with %s before the same question is a call of its own", async (_, first) => {
    const after = (message) => ({ ...body, messages: [message, ...body.messages] });
    expect(await inCall(() => fetchChat(after(first)), after({ role: "user", content: "Hello." }))).toBe(1);
  });

  test.each([
    ["another question", asking("Is this safe? What is the weather?")],
    ["another model", { ...body, model: "o3" }],
    ["other instructions", { ...body, messages: [{ role: "system", content: "Classify." }, ...body.messages] }],
    ["the same again", body],
  ])("a request with %s is a call of its own", async (_, other) => {
    expect(await inCall(() => fetchChat(other).then(() => fetchChat(body)))).toBe(1);
  });
});

describe("what cannot be judged", () => {
  const upgrade = (path) =>
    once(http.get(urlOf(path), { headers: { connection: "upgrade", upgrade: "websocket" } }), "upgrade");
  const accept = (_, socket) => socket.end("HTTP/1.1 101 OK\r\nconnection: upgrade\r\nupgrade: websocket\r\n\r\n");
  beforeAll(() => void servers[0].on("upgrade", accept));

  test("a WebSocket to a model is refused in block mode, unless BELAY_UNGUARDED names it", async () => {
    await expect(upgrade("/v1/responses")).rejects.toThrow("BELAY_UNGUARDED=websocket");
    await expect(undicis[7].upgrade(urlOf("/v1/realtime?model=m"))).rejects.toThrow("BELAY_UNGUARDED=websocket");
    await upgrade("/v1/realtime?project=p");
    vi.stubEnv("BELAY_UNGUARDED", "websocket");
    await upgrade("/v1/responses");
    vi.unstubAllEnvs();
    usePipeline({ mode: "warn" });
    await upgrade("/v1/responses");
  });

  test("a copy of undici that no hook reached is refused", async () => {
    for (const file of Object.keys(fromClients.cache)) if (file.includes("undici-6")) delete fromClients.cache[file];
    const agent = new (fromClients("undici-6").Agent)();
    const send = (path, body) => agent.request({ origin: urlOf(""), path, ...post(JSON.stringify(body)) });
    await expect(send(PATH, asking("Hi."))).rejects.toThrow("BELAY_UNGUARDED=undici");
    await (await send("/v1/messages", { to: "Ada" })).body.text();
    expect(received).toHaveLength(1);
  });
});
