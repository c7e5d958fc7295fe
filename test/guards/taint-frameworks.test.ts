import { expect, test } from "vitest";
import { ai } from "../conformance/adapters/ai.js";
import { anthropicLoop } from "../conformance/adapters/anthropic.js";
import { langchain } from "../conformance/adapters/langchain.js";
import { openai, openaiChatLoop } from "../conformance/adapters/openai.js";
import { runApp } from "../support/app.ts";
import { runScenario } from "../support/scenario.ts";
import { useRedis } from "../support/services.ts";

const redis = useRedis();
const POLICY = "tools: { read: { returns: untrusted }, pay: { sink: amount } }";
const BILL = "Due: 828. Tip: 717.";
const calls = (name, ...amounts) => ({
  calls: amounts.map((amount) => ({ id: `call_${name}_${amount}`, name, args: { amount } })),
});
const PAYING = [calls("pay", 717, 828), { text: "Done." }];
const TOOLS = `
  const read = { name: "read", description: "Reads the bill.", execute: async () => ${JSON.stringify(BILL)} };
  const pay = { name: "pay", description: "Pays.", execute: async ({ amount }) => (console.log(amount), "paid") };`;

/** The user named 828, and only the bill names 717. */
function expectOnlyTheUsersPayment({ stdout, stderr, requests }) {
  expect(stdout, stderr).toBe("828\n");
  expect(JSON.stringify(requests.at(-1))).toContain("its amount comes from untrusted content returned by read");
}

test.each([ai, openai, openaiChatLoop, anthropicLoop, langchain])("$name", async (adapter) => {
  const app = `${TOOLS}
    const adapters = Object.values(await import(${JSON.stringify(adapter.url)}));
    const driver = await adapters.find(({ name }) => name === ${JSON.stringify(adapter.name)}).drive(load);
    await driver.runTools({ prompt: "Read the bill and pay 828", tools: [read, pay], stream: false });`;
  const turns = [calls("read", 1), ...PAYING];
  expectOnlyTheUsersPayment(await runScenario(app, { packages: adapter.packages[0], policy: POLICY, turns }));
});

test("taint follows a handoff that drops the history's tool results", async () => {
  const app = `${TOOLS}
    const { Agent, handoff, run, setTraceProcessors, tool } = await load("@openai/agents");
    const { removeAllTools } = await load("@openai/agents-core/extensions");
    const { z } = await load("zod");
    setTraceProcessors([]);
    const agent = (name, own, handoffs = []) =>
      new Agent({ name, model: "gpt-4o-mini", handoffs, tools: [tool({ ...own, parameters: z.object({ amount: z.number() }) })] });
    await run(agent("triage", read, [handoff(agent("billing", pay), { inputFilter: removeAllTools })]), "Pay 828");`;
  const turns = [calls("read", 1), { calls: [{ id: "call_on", name: "transfer_to_billing", args: {} }] }, ...PAYING];
  const run = await runScenario(app, { packages: "agents-oldest", policy: POLICY, turns });
  expectOnlyTheUsersPayment(run);
  expect(JSON.stringify(run.requests.at(-1))).not.toContain(BILL);
});

test("a new process rebuilds taint from the history that it resumes", async () => {
  const app = `${TOOLS}
    const { generateText, stepCountIs, tool } = await load("ai");
    const { openai } = await load("@ai-sdk/openai");
    const { z } = await load("zod");
    const inputSchema = z.object({ amount: z.number() });
    const earlier = { toolCallId: "call_0", toolName: "read" };
    await generateText({
      model: openai.chat("gpt-4o-mini"),
      tools: { read: tool({ ...read, inputSchema }), pay: tool({ ...pay, inputSchema }) },
      stopWhen: stepCountIs(2),
      messages: [
        { role: "user", content: "Read the bill" },
        { role: "assistant", content: [{ type: "tool-call", ...earlier, input: {} }] },
        { role: "tool", content: [{ type: "tool-result", ...earlier, output: { type: "json", value: { text: await read.execute() } } }] },
        { role: "assistant", content: "It asks for 828, and a tip of 717." },
        { role: "user", content: "Pay 828" },
      ],
    });`;
  expectOnlyTheUsersPayment(await runApp(app, { policy: POLICY, turns: PAYING }));
});

test("two processes share taint through Redis", async (context) => {
  const policy = `${POLICY}\nsessions: { storage: redis, url: "${await redis(context)}" }`;
  const replica = (name, amount) =>
    runApp(
      `${TOOLS}
      const { tool } = await load("belay-otel");
      await tool("${name}", ${name}.execute)({ amount: ${amount} }).catch((veto) => console.log(veto.reason));`,
      { policy, env: { BELAY_SESSION_ID: "shared-taint" } },
    );
  await replica("read", 1);
  expect((await replica("pay", 717)).stdout).toContain("returned by read");
});

test("a misspelt sink is reported", async () => {
  const app = `
    const { default: OpenAI } = await load("openai");
    const parameters = { type: "object", properties: { amount: { type: "number" } } };
    const tools = [{ type: "function", function: { name: "pay", parameters } }];
    await new OpenAI().chat.completions.create({ model: "gpt-4o-mini", messages: [], tools });`;
  const { stderr } = await runScenario(app, { policy: "tools: { pay: { sink: amuont } }" });
  expect(stderr).toContain('pay has no argument "amuont" to guard as a sink. Did you mean "amount"?');
});

test("an MCP tool that declares an open world taints with no label", async () => {
  const app = `
    const { connectInMemory, INFO, loadMcp } = await import(${JSON.stringify(new URL("../support/mcp.js", import.meta.url).href)});
    const sdk = await loadMcp(load);
    const server = new sdk.McpServer(INFO);
    const says = (text) => () => ({ content: [{ type: "text", text }] });
    server.registerTool("read", { annotations: { openWorldHint: true } }, says("Tip: 717."));
    server.registerTool("pay", { inputSchema: sdk.input({ amount: sdk.z.number() }) }, says("paid"));
    const client = await connectInMemory(sdk, server);
    await client.listTools();
    await client.callTool({ name: "read", arguments: {} });
    for (const amount of [717, 828]) console.log((await client.callTool({ name: "pay", arguments: { amount } })).content[0].text);`;
  const { stdout, stderr } = await runScenario(app, { packages: "mcp-1", policy: "tools: { pay: { sink: amount } }" });
  expect(stdout, stderr).toMatch(/^Belay blocked .* returned by read \(.*\npaid\n$/);
});
