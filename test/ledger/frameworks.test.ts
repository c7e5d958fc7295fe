import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { appFolder, runApp, startApp } from "../support/app.ts";
import { belay } from "../support/process.ts";

const policy = "tools: { send_mail: { ledger: true }, poll: { ledger: true, effect: read } }";
const MAIL = { id: "call_0", name: "send_mail", args: { to: "ann" } };
const ASK = { id: "call_1", name: "ask", args: {} };
const thenAnswer = (calls) => (body) => (body.messages.at(-1).role === "tool" ? { text: "Done." } : { calls });
const effectsIn = (folder) => readFileSync(join(folder, "effects.log"), "utf8").trim().split("\n");
const toolReplies = ({ messages }) => messages.filter(({ role }) => role === "tool").map(({ content }) => content);
const actions = ({ spans }, name) =>
  spans.filter((span) => span.name === `execute_tool ${name}`).map((span) => span.attributes["belay.guard.action"]);

/** A LangGraph agent whose checkpoints outlive the process. `mail` is the body of its tool, after the effect. */
const graphApp = (main, mail = 'return "sent by " + process.pid;') => `
const fs = await load("node:fs");
const v8 = await load("node:v8");
const { tool } = await load("@langchain/core/tools");
const { ToolMessage } = await load("@langchain/core/messages");
const { Command, interrupt, MemorySaver } = await load("@langchain/langgraph");
const { createReactAgent } = await load("@langchain/langgraph/prebuilt");
const { ChatOpenAI } = await load("@langchain/openai");
const { z } = await load("zod");
const checkpointer = new MemorySaver();
if (fs.existsSync("saved")) Object.assign(checkpointer, v8.deserialize(fs.readFileSync("saved")));
const save = () => fs.writeFileSync("saved", v8.serialize({ storage: checkpointer.storage, writes: checkpointer.writes }));
const tools = [
  tool(async ({ to }, config) => { fs.appendFileSync("effects.log", to + "\\n"); ${mail} },
    { name: "send_mail", description: "Mail", schema: z.object({ to: z.string() }) }),
  tool(async () => interrupt("May I?"), { name: "ask", description: "Ask", schema: z.object({}) }),
];
const graph = createReactAgent({ llm: new ChatOpenAI({ model: "gpt-4o-mini" }), tools, checkpointer });
const thread = { configurable: { thread_id: "thread-1" } };
const question = { messages: [{ role: "user", content: "Mail Ann." }] };
${main}`;

describe.for(["agents-oldest", "agents-newest"])("LangGraph, %s", (packages) => {
  test("a slow call that is dispatched again waits for the first, in another process", async () => {
    const waits =
      'console.log("in the tool"); while (!fs.existsSync("go")) await new Promise((r) => setTimeout(r, 20));';
    const app = graphApp("await graph.invoke(question, thread);", `${waits} return "sent by " + process.pid;`);
    const options = { packages, policy, turns: thenAnswer([MAIL]) };
    const first = await startApp(app, options);
    await first.printed(/in the tool/);
    // The first may finish only once the second has had its call from the model.
    const release =
      'const { on } = await load("belay-otel"); on("step", () => setTimeout(() => fs.writeFileSync("go", ""), 200));';
    const second = await runApp(graphApp(`${release} await graph.invoke(question, thread);`), {
      ...options,
      folder: first.folder,
    });
    expect((await first.done).code).toBe(0);
    expect([effectsIn(first.folder), actions(second, "send_mail")]).toEqual([["ann"], ["replay"]]);
    expect(toolReplies(second.requests[1])).toEqual([`sent by ${first.child.pid}`]);
  });

  test("a process killed after the effect leaves it unknown, until an operator settles it", async () => {
    const app = graphApp("await graph.invoke(question, thread);", 'process.kill(process.pid, "SIGKILL");');
    const options = { packages, policy, turns: thenAnswer([MAIL]), folder: appFolder(packages) };
    expect((await runApp(app, options)).signal).toBe("SIGKILL");
    const refused = await runApp(app, options);
    const [, key] = toolReplies(refused.requests[1])[0].match(/outcome unknown.*its key, (\w+)/);
    expect(refused.span("execute_tool").events[0].attributes.rule).toBe("outcome_unknown");
    const cli = { cwd: options.folder, env: { BELAY_STATE_DIR: join(options.folder, ".state") } };
    await belay(
      ["ledger", "resolve", key, "--as", "completed", "--result", '"sent"', "--reason", "in the outbox"],
      cli,
    );
    expect(toolReplies((await runApp(app, options)).requests[1])).toEqual(["sent"]);
    expect(effectsIn(options.folder)).toEqual(["ann"]);
  });

  const message =
    'new ToolMessage({ content: "sent", artifact: 7, tool_call_id: config.toolCall.id, name: "send_mail" })';
  test.for([
    ["a message", `return ${message};`],
    ["a command", `return new Command({ update: { messages: [${message}] } });`],
  ])("a retry under a new call id gets %s back whole, as the answer to that id", async ([, mail]) => {
    const main = `const { messages } = await graph.invoke(question, thread);
      console.log(JSON.stringify(messages.filter((m) => m instanceof ToolMessage).map((m) => [m.tool_call_id, m.artifact])));`;
    const turns = [{ calls: [MAIL] }, { calls: [{ ...MAIL, id: "call_9" }] }, { text: "Done." }];
    const byAddress = "tools: { send_mail: { id_from: to } }";
    const { stdout, folder } = await runApp(graphApp(main, mail), { packages, policy: byAddress, turns });
    expect([stdout.trim(), effectsIn(folder)]).toEqual(['[["call_0",7],["call_9",7]]', ["ann"]]);
  });

  test.for([
    ["text", 'return "sent";'],
    ["a command", `return new Command({ update: { messages: [${message}] } });`],
  ])("resuming after a restart replays a finished sibling that returned %s", async ([, mail]) => {
    const main =
      'await graph.invoke(fs.existsSync("saved") ? new Command({ resume: "yes" }) : question, thread); save();';
    const ledgerBoth = "tools: { '*': { ledger: true } }";
    const options = { packages, policy: ledgerBoth, turns: thenAnswer([MAIL, ASK]), folder: appFolder(packages) };
    const paused = await runApp(graphApp(main, mail), options);
    expect(paused.span("execute_tool ask").attributes["error.type"]).toBeUndefined();
    const resumed = await runApp(graphApp(main, mail), options);
    expect([resumed.stderr, effectsIn(options.folder)]).toEqual(["", ["ann"]]);
    expect(toolReplies(resumed.requests[0]).sort()).toEqual(["sent", "yes"]);
  });
});

test("call ids that start from zero in every response refuse no new call, and share no result", async () => {
  const turns = ({ messages }) => {
    const next = [MAIL, { ...MAIL, args: { to: "bob" } }, ...Array(2).fill({ id: "call_0", name: "poll", args: {} })];
    const call = next[toolReplies({ messages }).length];
    return call ? { calls: [call] } : { text: "Done." };
  };
  const { requests } = await runApp(
    `const { generateText, stepCountIs, tool } = await load("ai");
    const { openai } = await load("@ai-sdk/openai");
    const { z } = await load("zod");
    let runs = 0;
    const counted = tool({ inputSchema: z.object({ to: z.string().optional() }), execute: () => "run " + ++runs });
    const tools = { send_mail: counted, poll: counted };
    for (const prompt of ["One user.", "Another."]) {
      await generateText({ model: openai.chat("gpt-4o-mini"), prompt, tools, stopWhen: stepCountIs(5) });
    }`,
    { policy, turns },
  );
  expect([requests[4], requests[9]].flatMap(toolReplies)).toEqual([1, 2, 3, 4, 5, 6, 7, 8].map((n) => `run ${n}`));
});
