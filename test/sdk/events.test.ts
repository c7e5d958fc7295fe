import { expect, test } from "vitest";
import { runApp } from "../support/app.ts";

const API = `const { agent, instrument, limits, logEvent, on, retryRejected, summarize, tool } = await load("belay-otel");`;
const lines = ({ stdout }) => stdout.trim().split("\n");

test("events and a summary describe a real run, and a failing listener does not disturb it", async () => {
  const calls = ["ok", "bad", "banned"].map((name) => ({ calls: [{ id: name, name, args: {} }] }));
  const run = await runApp(
    `${API} const ai = await load("ai");
    const model = (await load("@ai-sdk/openai")).openai.chat("gpt-4o");
    const inputSchema = (await load("zod")).z.object({});
    const bodies = { ok: () => 1, bad: () => { throw new RangeError(); }, banned: () => 1 };
    const tools = Object.fromEntries(Object.entries(bodies).map(([name, execute]) => [name, { inputSchema, execute }]));
    const stops = ["step", "tool:start", "tool:end", "tool:error", "guard", "run:complete", "run:failed"]
      .map((name) => on(name, (event) => console.log(name, event.tool ?? event.agent ?? "")));
    stops.push(on("step", () => { throw new Error(); }), on("step", async () => { throw new Error(); }));
    const { result, summary } = await summarize("outer", () => ai.generateText({ model, tools, prompt: "go", stopWhen: ai.stepCountIs(9) }));
    await agent("broken", () => Promise.reject(new Error())).catch(() => {});
    for (const stop of stops) stop();
    await agent("unheard", () => {});
    console.log(JSON.stringify({ text: result.text, ...summary }));`,
    { policy: "registry: { denied: [banned] }", turns: [...calls, { text: "Done." }] },
  );
  expect(
    lines(run)
      .slice(0, -1)
      .map((line) => line.trim()),
  ).toEqual([
    "step",
    "tool:start ok",
    "tool:end ok",
    "step",
    "tool:start bad",
    "tool:error bad",
    "step",
    "guard banned",
    "step",
    "run:complete",
    "run:complete outer",
    "run:failed broken",
  ]);
  expect(JSON.parse(lines(run).at(-1))).toMatchObject({
    text: "Done.",
    agent: "outer",
    steps: 4,
    tokens: { input: 400, output: 80, total: 480 },
    costUsd: expect.closeTo(0.0018, 8),
    toolCalls: [{ status: "returned" }, { status: "threw" }, { tool: "banned", status: "denied" }],
    errors: [
      { source: "bad", type: "RangeError" },
      { source: "banned", type: "VetoError" },
    ],
  });
});

test("logEvent adds a redacted span to the current trace", async () => {
  const run = await runApp(
    `${API} await agent("a", () => logEvent("miss", { n: 1, password: "MARKER", deep: { api_key: "MARKER" } }));`,
  );
  expect(run.span("miss")).toMatchObject({
    parentSpanId: run.span("invoke_agent").spanId,
    attributes: { "belay.event.data.n": 1 },
  });
  expect(run.exported).not.toContain("MARKER");
});

test("instrument wraps a module's functions by name, and leaves the module as it is", async () => {
  const files = {
    "tools.mjs": `export const pay = ({ n }, unit = "usd") => n + unit; export const add = (a, b) => a + b;
      export const rate = 2; export class Bank {}`,
  };
  const run = await runApp(
    `${API} const module = await load("./tools.mjs");
    const tools = instrument(module);
    const show = (call) => call.catch((error) => error.guard);
    console.log(await tools.pay({ n: 1 }), await show(tools.pay({ n: 99 }, { callId: "c" })), module.pay({ n: 99 }));
    console.log(await tools.add(1, 2), await show(tools.add(1, 99)), tools.rate, tools.Bank === module.Bank);
    console.log(instrument(module, ["pay"]).add === module.add);`,
    { files, policy: "tools: { pay: { deny_if: args.n > 9 }, add: { deny_if: 'args[1] > 9' } }" },
  );
  expect(lines(run)).toEqual(["1usd deny_if 99usd", "3 deny_if 2 true", "true"]);
  expect(run.spans[1].attributes["gen_ai.tool.call.id"]).toBe("c");
});

test("retryRejected asks again for rejected arguments, and never after the tool has run", async () => {
  const run = await runApp(
    `${API} const echo = tool("echo", (args) => (console.log("ran"), args));
    const play = (...tries) => retryRejected((refusals) => echo(tries[refusals.length])).then(JSON.stringify, (error) => error.reason);
    console.log(await play({}, { a: "x" }));
    console.log(await play({}, {}, { a: "x" }));
    console.log(await play({ a: "too long" }, { a: "x" }));`,
    {
      policy:
        "runner: { max_llm_retries: 1 }\ntools: { echo: { bounded: { schema: { a: {} }, output_schema: { a: { max_length: 1 } } } } }",
    },
  );
  expect(lines(run)).toEqual([
    "ran",
    '{"a":"x"}',
    expect.stringContaining("arguments"),
    "ran",
    expect.stringContaining("result"),
  ]);
});

test("limits refuses a key that it would not act on", async () => {
  const run =
    await runApp(`${API} for (const settings of [{ mode: "off" }, { tools: { t: { ledger: true } } }, { budget: { max_step: 1 } }])
    try { limits(settings); } catch (error) { console.log(error.message); }`);
  expect(run.stdout).toMatch(/"mode" is not a limit.*"ledger" is not a limit.*Did you mean "max_steps"/s);
});
