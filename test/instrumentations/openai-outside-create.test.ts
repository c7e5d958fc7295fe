import { createRequire } from "node:module";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { runApp } from "../support/app.ts";
import { startServer } from "../support/http.ts";
import { installedApp } from "../support/install-apps.ts";
import { replyTo } from "../support/wire.js";

const policy = "tools: { pay: { deny_if: args.amount > 1000 } }\nrules: [{ name: plan, keywords: [moonshot] }]";
const calls = [5, 5000].map((amount) => ({ id: `call_${amount}_0123456789abcdef`, name: "pay", args: { amount } }));
const reply = (path, turn, stream) =>
  replyTo({ id: "resp_1", usage: { input: 9, output: 9 }, ...turn }, { model: "gpt-4o", messages: [], stream }, path);

async function provider(handle) {
  const started = await startServer(handle);
  onTestFinished(started.stop);
  return { ...started, env: { OPENAI_BASE_URL: `${started.url}/v1`, ANTHROPIC_BASE_URL: started.url } };
}

test("the real clients get no denied call from a retrieved response, a batch or an assistant's run", async () => {
  const { env } = await provider(({ url, headers }, _, response) => {
    const bodies = {
      "/v1/responses/resp_1": reply("/v1/responses", { calls }).json,
      "/v1/files/file-1/content": { custom_id: "a", response: { body: reply("/v1/chat/completions", { calls }).json } },
      "/v1/messages/batches/b1": { results_url: `http://${headers.host}/v1/messages/batches/b1/results` },
      "/v1/messages/batches/b1/results": { custom_id: "a", result: { message: reply("/v1/messages", { calls }).json } },
      "/v1/threads/thread_1/runs": { id: "run_1", tools: [{ type: "function", function: { name: "pay" } }] },
    };
    response.writeHead(200, { "content-type": "application/json" }).end(`${JSON.stringify(bodies[url])}\n`);
  });
  const source = `
    const [{ OpenAI }, { Anthropic }, { once }, http, { text }] =
      await Promise.all(["openai", "@anthropic-ai/sdk", "events", "http", "stream/consumers"].map(load));
    const openai = new OpenAI();
    const show = (value) => console.log(JSON.stringify(value).match(/call_\\d+(?=_0)/g).filter((id, at, all) => all.indexOf(id) === at).join());
    show(await openai.responses.retrieve("resp_1"));
    show(await text((await once(http.get(openai.baseURL + "/responses/resp_1"), "response"))[0]));
    show(await (await openai.files.content("file-1")).text());
    for await (const line of await new Anthropic().messages.batches.results("b1")) show(line);
    await openai.beta.threads.runs.create("thread_1", { assistant_id: "a" }).catch(({ status }) => console.log(status));`;
  const { stdout, stderr } = await runApp(source, { packages: "agents-oldest", policy, env });
  expect(stdout, stderr).toBe(`${"call_5\n".repeat(4)}400\n`);
});

test("ResponsesWS is gated in each lane, and the provider reads the refusal", async () => {
  const { WebSocketServer } = createRequire(join(installedApp("clients"), "app.js"))("ws");
  const { server, env } = await provider();
  const received = [];
  new WebSocketServer({ server }).on("connection", (socket) =>
    socket.on("message", (data) => {
      const { input, stream_id, ...rest } = JSON.parse(data);
      received.push({ input, ...rest });
      const turn = typeof input !== "string" || stream_id ? { text: "Done." } : { calls };
      for (const event of reply("/v1/responses", turn, true).events)
        socket.send(JSON.stringify({ ...(event.data ?? event), stream_id }));
    }),
  );
  const source = `
    const { OpenAI } = await load("openai");
    const { ResponsesWS } = await load("openai/resources/responses/ws");
    const socket = new ResponsesWS(new OpenAI());
    const create = (more) => socket.send({ type: "response.create", model: "gpt-4o", ...more });
    socket.on("event", (event) => JSON.stringify(event).includes("5000") && console.log("LEAK"));
    socket.on("error", ({ message }) => (console.log(message.match(/Belay blocked this request/)?.[0] ?? message), socket.close()));
    socket.on("response.completed", ({ response: { id, output }, stream_id: lane = "main" }) => {
      const input = output.flatMap(({ call_id }) => (call_id ? { type: "function_call_output", call_id, output: "paid" } : []));
      console.log(lane, input.length);
      if (lane === "main") create(input.length ? { previous_response_id: id, input } : { input: "The moonshot?" });
    });
    create({ input: "Pay both." });
    create({ input: "Hello.", stream_id: "side" });`;
  const { stdout, stderr, spans } = await runApp(source, { packages: "clients", policy, env });
  const lines = ["Belay blocked this request", "main 0", "main 1", "side 0"];
  expect(stdout.trim().split("\n").sort(), stderr).toEqual(lines);
  expect(received[0]).toEqual({ type: "response.create", model: "gpt-4o", input: "Pay both." });
  expect(received.at(-1).input.map(({ output }) => output)).toEqual([expect.stringContaining("Belay blocked"), "paid"]);
  expect(spans.filter(({ name }) => name === "chat gpt-4o")).toHaveLength(4);
});
