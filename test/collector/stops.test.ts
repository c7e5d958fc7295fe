import { createServer } from "node:net";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ModelOperation } from "../../core/pipeline/model.ts";
import { ModelStream } from "../../core/pipeline/model-stream.ts";
import { StopList, stopDigest } from "../../core/pipeline/stops.ts";
import { ToolOperation } from "../../core/pipeline/tool.ts";
import { chatFormat } from "../../formats/openai-chat/index.ts";
import { parsePolicy } from "../../guards/parse-policy.ts";
import { runApp, startApp } from "../support/app.ts";
import { replica, takeTurn } from "../support/chat.ts";
import { startModel } from "../support/model.ts";
import { belay, CLI, cliAlone, start, startServe } from "../support/process.ts";
import { usePostgres } from "../support/services.ts";
import { tempFolder } from "../support/temp.ts";
import { clientOf, PATIENTLY, useCollector } from "./support.ts";

const postgres = usePostgres();
const stop = async ({ operate }, body) => (await operate("POST", "/api/stops", body)).json();
const decide = async ({ post }, call) =>
  (await post("/v1/guard/tool-call", { tool: "pay", arguments: { amount: 1 }, ...call })).json();

describe("the decision endpoint", () => {
  test("denies what another collector stopped, and nobody else, until it is resumed", async (context) => {
    const db = await postgres(context);
    const [first, second] = [await useCollector({ db }), await useCollector({ db })];
    const { id } = await stop(first, { user: "ann", tenant: "acme" });
    await stop(first, { session: "s9" });
    await stop(first, { agent: "billing" });
    await stop(first, { tenant: "gone" });
    const ann = { user: { id: "ann" }, tenant: "acme" };
    const stopped = [ann, { session_id: "s9", tenant: "x" }, { agent: "billing" }, { tenant: "gone" }];
    const others = [{ ...ann, tenant: "globex" }, { user: { id: "s9" } }, { agent: "support" }, {}];
    const guards = (calls) => Promise.all(calls.map(async (call) => (await decide(second, call)).guard));
    await vi.waitFor(async () => expect(await guards(stopped)).toEqual(Array(4).fill("stop")), PATIENTLY);
    expect(await guards(others)).toEqual(Array(4).fill(undefined));
    await second.operate("DELETE", `/api/stops/${id}`);
    await vi.waitFor(async () => expect((await decide(first, ann)).action).toBe("allow"), PATIENTLY);
    const { entries } = await first.get("/api/audit?kind=stop");
    expect(entries[0]).toMatchObject({ action: "stop.resume", target: "user ann in the tenant acme" });
  });

  test("ends a call that is held for approval, and withdraws its request", async () => {
    const collector = await useCollector({ policy: parsePolicy("tools: { pay: { approve_if: args.amount > 0 } }") });
    const held = decide(collector, { user: { id: "ann" }, session_id: "s1" });
    await vi.waitUntil(async () => (await collector.get("/api/approvals")).approvals.length > 0, PATIENTLY);
    await stop(collector, { user: "ann" });
    expect(await held).toMatchObject({ action: "deny", guard: "stop" });
    expect((await collector.get("/api/approvals?status=withdrawn")).approvals).toHaveLength(1);
  });
});

test("an ingest key gets digests and no ids, and a request must name one subject", async () => {
  const collector = await useCollector();
  await stop(collector, { user: "ann@example.com", reason: "fraud" });
  const listing = await (await fetch(`${collector.url}/v1/stops`)).json();
  expect(listing).toEqual({ version: expect.any(String), stops: [stopDigest("user", "ann@example.com")] });
  expect((await fetch(`${collector.url}/v1/stops?version=${listing.version}`)).status).toBe(204);
  for (const body of [{}, { user: "" }, { user: "a", agent: "b" }, { users: "a" }])
    expect((await collector.operate("POST", "/api/stops", body)).status).toBe(400);
});

describe("a stop that comes during a model call", () => {
  const identity = { user: { id: "ann" } };
  const stoppable = (mode) => Object.assign(replica(`mode: ${mode}`), { stops: new StopList() });

  test.each(["block", "audit", "off"])("withholds its tool calls in %s mode", async (mode) => {
    const runtime = stoppable(mode);
    const meanwhile = () => runtime.stops.replace([stopDigest("user", "ann")]);
    const { verdicts } = await takeTurn(runtime, [], { say: "Pay", calls: [["pay", {}]], meanwhile }, { identity });
    expect(verdicts).toEqual([expect.stringContaining("an operator has stopped this user")]);
    expect((await takeTurn(runtime, [], { say: "Again" }, { identity })).verdicts).toEqual(["stop"]);
  });

  test("cuts its stream, and closes the provider's", async () => {
    const runtime = stoppable("audit");
    const request = chatFormat.request({ model: "gpt-4o", messages: [], stream: true }, "http://127.0.0.1/v1");
    const call = new ModelOperation({ ...request, ...identity, runtime });
    const source = { next: async () => ({ value: "chunk" }), return: vi.fn(async () => ({ done: true })) };
    const chunks = new ModelStream(call, { read() {}, response: () => ({ messages: [] }) }).follow(source);
    expect((await chunks.next()).value).toBe("chunk");
    runtime.stops.replace([stopDigest("user", "ann")]);
    await expect(chunks.next()).rejects.toMatchObject({ guard: "stop" });
    expect(source.return).toHaveBeenCalled();
  });
});

test("a stop ends a tool's retries", async () => {
  const runtime = Object.assign(replica("tools: { look: { effect: read, retries: 3 } }"), { stops: new StopList() });
  const body = vi.fn(() => {
    runtime.stops.replace([stopDigest("session", "s1")]);
    throw new Error("down");
  });
  const call = new ToolOperation({ name: "look", arguments: {}, layer: "test", sessionId: "s1", runtime });
  await expect(call.run(body)).rejects.toThrow("down");
  expect(body).toHaveBeenCalledOnce();
});

describe("an app with no policy", () => {
  const ONCE = `
    const { session, tool } = await load("belay-otel");
    const pay = tool("pay", () => "paid");
    const attempt = (user) => session({ user }, () => pay({})).catch((error) => error.guard);
    console.log(await attempt("ann"), await attempt("bob"));`;

  test("is stopped and resumed as it runs, and a script keeps the list through an outage", async () => {
    const server = await startServe(tempFolder());
    const env = { BELAY_COLLECTOR_URL: server.url };
    const service = await startApp(
      `const { session } = await load("belay-otel");
      const client = new (await load("openai")).default({ maxRetries: 0 });
      const ask = () => client.chat.completions.create({ model: "gpt-4o", messages: [{ role: "user", content: "Hi" }] });
      for await (const line of process.stdin)
        console.log(String(line).trim(), await session({ user: "ann" }, ask).then(() => "ran", (error) => error.guard));`,
      { env, turns: Array(200).fill({ text: "Hello" }) },
    );
    let asked = 0;
    const ask = async () => {
      service.child.stdin.write(`#${++asked}\n`);
      return (await service.printed(new RegExp(`#${asked} (\\w+)\n`)))[1];
    };
    expect(await ask()).toBe("ran");
    expect((await belay(["stop", "--user", "ann"], server)).stdout).toContain("Stopped user ann, in every tenant.");
    await vi.waitFor(async () => expect(await ask()).toBe("stop"), PATIENTLY);
    expect((await belay(["resume", "--user", "bob"], server)).code).toBe(1);
    expect((await belay(["resume", "--user", "ann"], server)).stdout).toBe("Resumed user ann.\n");
    await vi.waitFor(async () => expect(await ask()).toBe("ran"), PATIENTLY);
    service.child.stdin.end();
    expect((await service.done).code).toBe(0);

    await stop(clientOf(server.url), { user: "ann" });
    const script = await runApp(ONCE, { env, preload: false });
    expect(script.stdout).toBe("stop paid\n");
    server.child.kill("SIGKILL");
    await server.done;
    const again = { env: { ...env, BELAY_EXIT_TIMEOUT_MS: "100" }, preload: false, folder: script.folder };
    expect((await runApp(ONCE, again)).stdout).toBe("stop paid\n");
  });

  test("goes on, and ends, while its collector hangs", async () => {
    const silent = createServer((socket) => socket.on("error", () => {})).listen(0, "127.0.0.1");
    await vi.waitUntil(() => silent.listening);
    onTestFinished(() => void silent.close());
    const env = { BELAY_COLLECTOR_URL: `http://127.0.0.1:${silent.address().port}`, BELAY_EXIT_TIMEOUT_MS: "100" };
    expect(await runApp(ONCE, { env, preload: false })).toMatchObject({ stdout: "paid paid\n", code: 0 });
  });
});

test("the proxy and the MCP gateway are stopped by their service's name", async () => {
  const [collector, model] = [await useCollector(), await startModel([{ text: "Hello" }])];
  await stop(collector, { agent: "shop" });
  const cwd = tempFolder();
  const env = { BELAY_COLLECTOR_URL: collector.url, BELAY_STATE_DIR: cwd, OTEL_SERVICE_NAME: "shop" };
  const proxy = start(process.execPath, [CLI, "proxy", "--upstream", model.url, "--port", "0"], { cwd, env });
  const [url] = await proxy.printed(/http:\/\/[\d.]+:\d+/);
  const body = JSON.stringify({ model: "gpt-4o", messages: [{ role: "user", content: "Hi" }] });
  const answer = await fetch(`${url}/v1/chat/completions`, { method: "POST", body });
  expect(await answer.text()).toContain("an operator has stopped this agent");
  expect(model.requests).toEqual([]);

  const gateway = start(process.execPath, [CLI, "mcp", "--", "cat"], { cwd, env });
  const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "pay", arguments: {} } };
  gateway.child.stdin.write(`${JSON.stringify(call)}\n`);
  expect((await gateway.printed(/.+\n/))[0]).toContain("an operator has stopped this agent");
});

test("belay stop fails where no collector runs", async () => {
  const args = [...cliAlone(), "stop", "--user", "ann"];
  const { code, stderr } = await start(process.execPath, args, { env: { BELAY_STATE_DIR: tempFolder() } }).done;
  expect([code, stderr]).toEqual([1, expect.stringContaining("no agent would hear")]);
});
