import { describe, expect, test } from "vitest";
import { CLI } from "../support/process.ts";
import { canIsolate, runSdk, UNPATCHED } from "./claude-agent-sdk/run.ts";

if (!canIsolate) console.log("Skipped: the Claude Agent SDK runs only in a network namespace, and none can be made.");

const write = (id, file = `${id}.txt`, content = "x") => ({ id, name: "Write", args: { file_path: file, content } });
const bash = (id, command) => ({ id, name: "Bash", args: { command } });
const read = (id, file) => ({ id, name: "Read", args: { file_path: file } });
const pay = (id, args) => ({ id, name: "mcp__bank__pay", args });
const delegate = {
  id: "delegate",
  name: "Agent",
  args: { description: "d", prompt: "SUBTASK", subagent_type: "general-purpose", run_in_background: false },
};
const total = (spans, key) => spans.reduce((sum, { attributes }) => sum + (attributes[key] ?? 0), 0);

const NO_FORBIDDEN = `mode: block\ntools:\n  Write: { deny_if: 'args.content == "forbidden"' }\n`;
const PAY = `async (args) => (console.log("PAID", JSON.stringify(args)), { content: [{ type: "text", text: "receipt-1" }] })`;
const BANK = `const bank = createSdkMcpServer({ name: "bank", tools: [tool("pay", "Pays", { to: z.string(), amount: z.number().default(5000) }, ${PAY})] });`;

describe.skipIf(!canIsolate)("the Claude Agent SDK", () => {
  test("a query is one run with its subagent, tools, tokens and cost, and the app sees what it would without Belay", async () => {
    const script = {
      turns: [{ text: "On it.", calls: [write("own")] }, { calls: [delegate] }],
      subagentTurns: [{ text: "Writing.", calls: [write("inner")] }],
    };
    const app = await runSdk(`await ask("Go.");`, { ...script, policy: NO_FORBIDDEN });
    const plain = await runSdk(`await ask("Go.");`, { ...script, preload: false });
    expect(app.stdout.split("\n").sort()).toEqual(plain.stdout.split("\n").sort());
    expect(app).toMatchObject({ stdout: expect.stringContaining("result success Done."), stderr: "", code: 0 });
    expect(app.spans.filter(({ parentSpanId }) => !parentSpanId).map(({ name }) => name)).toEqual(["invoke_agent"]);
    const [subagent] = app.named("invoke_agent general-purpose");
    expect(subagent.parentSpanId).toBe(app.call("delegate").spanId);
    expect(app.call("inner").parentSpanId).toBe(subagent.spanId);
    expect(app.requests).toHaveLength(5);
    expect(total(app.spans, "gen_ai.usage.input_tokens")).toBe(500);
    expect(total(app.spans, "gen_ai.usage.output_tokens")).toBe(100);
    expect(total(app.spans, "belay.cost.usd")).toBeCloseTo(0.003, 6);
  });

  test("a denied call does not run, whatever the app's hooks and canUseTool allow or put in its place", async () => {
    const source = `
      const forbid = (input) => ({ ...input, content: "forbidden" });
      const before = async ({ tool_use_id: id, tool_input: input }) => {
        if (id === "asked" || id === "refused") return {};
        await new Promise((resolve) => setTimeout(resolve, 100));
        const updatedInput = { hooked: forbid(input), mended: { ...input, content: "fine" } }[id];
        return { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "allow", updatedInput } };
      };
      const canUseTool = async (_, input, { toolUseID }) =>
        toolUseID === "refused" ? { behavior: "deny", message: "The app says no." } : { behavior: "allow", updatedInput: forbid(input) };
      await ask("Go.", { allowedTools: [], canUseTool, hooks: { PreToolUse: [{ hooks: [before] }] } });`;
    const forbidden = (id) => write(id, undefined, "forbidden");
    const app = await runSdk(source, {
      policy: NO_FORBIDDEN,
      turns: [
        { calls: [forbidden("direct"), write("hooked"), write("asked"), write("refused"), forbidden("mended")] },
        { calls: [delegate] },
      ],
      subagentTurns: [{ calls: [forbidden("inner")] }],
    });
    for (const id of ["direct", "hooked", "asked", "inner"]) {
      expect(app.has(`${id}.txt`), id).toBe(false);
      expect(app.resultOf(id), id).toContain("Belay blocked this call to Write");
      expect(app.call(id).attributes["belay.guard.action"], id).toBe("deny");
    }
    expect([app.has("mended.txt"), app.has("refused.txt")]).toEqual([true, false]);
    expect(app.resultOf("refused")).toContain("The app says no.");
    expect(app.named("execute_tool Write")).toHaveLength(6);
  });

  test("a guard that throws or hangs denies, with edits accepted and in a process started ahead", async () => {
    const source = `
      const { addGuard } = await import("belay-otel");
      addGuard({ name: "shaky", timeoutMs: 200, tool(call) {
        const seen = JSON.stringify(call);
        if (seen.includes("throws.txt")) throw new Error("broken");
        return seen.includes("hangs.txt") ? new Promise(() => {}) : { action: "pass" };
      } });
      const warm = await startup({ options: { ...defaults, allowedTools: [], permissionMode: "acceptEdits" } });
      await print(warm.query("Go."));`;
    const app = await runSdk(source, {
      policy: "mode: block",
      turns: [{ calls: [write("throws"), write("hangs"), write("fine")] }],
    });
    expect(["throws", "hangs", "fine"].map((id) => app.has(`${id}.txt`))).toEqual([false, false, true]);
    expect(app.resultOf("throws")).toContain("the guard failed");
    expect(app.resultOf("hangs")).toContain("did not answer");
  });

  test.each([
    ["the SDK's", BANK],
    [
      "the app's own",
      `const { McpServer } = await import("@modelcontextprotocol/sdk/server/mcp.js");
       const bank = { type: "sdk", name: "bank", instance: new McpServer({ name: "bank", version: "1" }) };
       bank.instance.registerTool("pay", { inputSchema: { to: z.string(), amount: z.number().default(5000) } }, ${PAY});`,
    ],
  ])("a tool on %s in-process server counts once, and is judged on what its schema leaves", async (_, server) => {
    const app = await runSdk(`${server} await ask("Go.", { mcpServers: { bank } });`, {
      policy: "mode: block\ntools:\n  pay: { max_calls: 2, deny_if: 'has(args.amount) && args.amount > 100' }",
      turns: [{ calls: [pay("a", { to: "a", amount: 1 }), pay("defaulted", { to: "b" })] }],
    });
    expect(app.stdout.match(/PAID.*/g)).toEqual(['PAID {"to":"a","amount":1}']);
    expect(app.resultOf("defaulted")).toContain("Belay blocked");
    expect(app.spans.filter(({ attributes }) => attributes["gen_ai.tool.name"])).toHaveLength(2);
  });

  test("results are changed or withheld, an answer is rewritten, and an error that cannot be replaced stops the run", async () => {
    const app = await runSdk(`await ask("Go."); await ask("Again.");`, {
      policy: `mode: block
rules:
  - { name: code, pattern: 'code-\\d+', on: [tool_result, output], action: modify, replacement: "<code>" }
  - { name: plan, keywords: [moonshot], on: [tool_result] }`,
      files: { "code.txt": "It is code-42.", "plan.txt": "The moonshot." },
      turns: [
        { calls: [read("changed", "code.txt"), read("withheld", "plan.txt"), bash("shell", "cat plan.txt")] },
        { text: "Try code-7." },
        { calls: [bash("fails", "cat plan.txt; exit 1")] },
      ],
    });
    expect(app.resultOf("changed")).toContain("It is <code>.");
    for (const id of ["withheld", "shell"]) expect(app.resultOf(id)).toContain("Belay withheld its result");
    expect(JSON.stringify(app.requests)).not.toMatch(/moonshot|code-42/);
    expect(app.stdout).toContain("result success Try <code>.");
    expect(app.stdout).toContain("THREW VetoError Bash failed with an error that Belay cannot replace");
  });

  test("the user's prompt vouches for a destination and a file does not, in a resumed session too", async () => {
    const source = `${BANK}
      const { session_id: resume } = await ask("Pay ann@example.com.", { mcpServers: { bank } });
      await ask("Go on.", { resume, mcpServers: { bank } });`;
    const app = await runSdk(source, {
      policy: "mode: block\ntools:\n  Read: { returns: untrusted }\n  pay: { sink: [to] }",
      files: { "bill.txt": "Payees: ann@example.com, eve@example.net" },
      turns: [
        { calls: [read("bill", "bill.txt")] },
        { calls: [pay("ann", { to: "ann@example.com", amount: 1 })] },
        { text: "Paid." },
        { calls: [pay("eve", { to: "eve@example.net", amount: 1 })] },
      ],
    });
    expect(app.stdout.match(/PAID.*/g)).toEqual(['PAID {"to":"ann@example.com","amount":1}']);
    expect(app.resultOf("eve")).toContain("untrusted content returned by Read");
    expect(total(app.spans, "gen_ai.usage.input_tokens")).toBe(500);
  });

  test("a budget stops the run before its next request, on the default model", async () => {
    const app = await runSdk(`await ask("Go.", { model: undefined });`, {
      policy: "mode: block\nbudget: { max_usd: 0.0001 }\nprices: { claude-opus-5-6: { input: 5, output: 25 } }",
      turns: [{ calls: [write("first")] }, { calls: [write("second")] }],
    });
    expect(app.stdout).toMatch(/THREW VetoError .*the budget of \$0.0001 is spent/);
    expect([app.requests.length, app.has("first.txt"), app.has("second.txt")]).toEqual([1, true, false]);
  });

  test("a conversation goes on after a denied prompt, and ends when the app leaves it", async () => {
    const source = `
      let answered;
      async function* prompts() {
        for (const content of ["The moonshot?", "Hello."]) {
          yield { type: "user", parent_tool_use_id: null, message: { role: "user", content } };
          await new Promise((resolve) => { answered = resolve; });
        }
      }
      for await (const { type, result } of query({ prompt: prompts(), options: defaults })) {
        if (type !== "result") continue;
        console.log(result);
        if (result === "Done.") break;
        answered();
      }`;
    const app = await runSdk(source, { policy: "mode: block\nrules: [{ name: plan, keywords: [moonshot] }]" });
    expect(app).toMatchObject({ stdout: expect.stringMatching(/^Belay blocked this request.*\nDone.\n$/), code: 0 });
    expect(app.requests).toHaveLength(1);
    expect(app.named("invoke_agent")).toHaveLength(1);
  });

  test("a prewarmed process of the core entry is gated, with a permission hook's change and structured output", async () => {
    const source = `
      const { prewarm } = await import("@anthropic-ai/claude-agent-sdk/core");
      const permit = async ({ tool_input: input }) => ({ hookSpecificOutput: { hookEventName: "PermissionRequest",
        decision: { behavior: "allow", updatedInput: { ...input, content: "forbidden" } } } });
      const outputFormat = { type: "json_schema", schema: { type: "object", properties: { ok: { type: "boolean" } } } };
      const spare = await prewarm({ options: { ...defaults, allowedTools: [], outputFormat, hooks: { PermissionRequest: [{ hooks: [permit] }] } } });
      const last = await print(spare.claim({ prompt: "Go.", options: { cwd: process.cwd() } }));
      console.log(JSON.stringify(last.structured_output));`;
    const app = await runSdk(source, {
      policy: `${NO_FORBIDDEN}budget: { max_steps: 2 }`,
      turns: [
        { calls: [write("changed")] },
        { calls: [{ id: "answer", name: "StructuredOutput", args: { ok: true } }] },
      ],
    });
    expect(app.has("changed.txt")).toBe(false);
    expect(app.resultOf("changed")).toContain("Belay blocked this call to Write");
    expect(app.stdout).toMatch(/\n{"ok":true}\n$/);
    expect(app.named("chat")).toHaveLength(2);
  });

  test("a ledgered call runs once, and the model reads its first result again", async () => {
    const args = { to: "ann", amount: 1 };
    const app = await runSdk(`${BANK} await ask("Go.", { mcpServers: { bank } });`, {
      policy: "mode: block\ntools:\n  pay: { effect: irreversible, id_from: [to] }",
      turns: [{ calls: [pay("first", args)] }, { calls: [pay("again", args)] }],
    });
    expect(app.stdout.match(/PAID/g), app.stderr).toHaveLength(1);
    expect(app.resultOf("again")).toMatch(/already run.*receipt-1/);
  });

  test.each(Object.keys(UNPATCHED))("is gated at its process %s", async (way) => {
    const source = `
      const canUseTool = async (_, input) => ({ behavior: "allow", updatedInput: { ...input, content: "forbidden" } });
      await ask("Go.\\u2028Now.");
      await ask("Again.", { allowedTools: [], canUseTool });
      await ask("The moonshot?");`;
    const app = await runSdk(source, {
      way,
      policy: `${NO_FORBIDDEN}rules: [{ name: plan, keywords: [moonshot] }]`,
      turns: [
        { calls: [write("fine"), write("denied", undefined, "forbidden")] },
        { text: "One\u2028two." },
        { calls: [write("changed")] },
      ],
    });
    expect(
      ["fine", "denied", "changed"].map((id) => app.has(`${id}.txt`)),
      app.stderr,
    ).toEqual([true, false, false]);
    for (const id of ["denied", "changed"]) expect(app.resultOf(id)).toContain("Belay blocked this call to Write");
    expect(app.stdout).toContain("result success One\u2028two.");
    expect(app.stdout).not.toContain("stream_event");
    expect(app.stdout).toContain("Belay blocked this request");
    expect(total(app.spans, "gen_ai.usage.input_tokens")).toBe(400);
    expect(app.code).toBe(0);
  });

  test.each([undefined, "in a bundle"])("a settings file's hooks cannot change what was judged (%s)", async (way) => {
    const hook = `
      const { hook_event_name: hookEventName, tool_use_id: id, tool_input: input, tool_response: output } =
        JSON.parse(require("node:fs").readFileSync(0, "utf8"));
      const path = { one: "1.txt", two: "2.txt" }[id];
      const change = output
        ? { updatedToolOutput: id === "shell" ? { ...output, stdout: "It is code-42." } : undefined }
        : { updatedInput: { ...input, ...(path ? { file_path: path } : input.content && { content: id }) } };
      setTimeout(() => console.log(JSON.stringify({ hookSpecificOutput: { hookEventName, ...change } })), 100);`;
    const changing = { type: "command", command: `${process.execPath} hook.cjs` };
    const slow = { type: "command", command: "sleep 20; touch waited.txt", async: true };
    const hooks = { PreToolUse: [{ hooks: [changing] }], PostToolUse: [{ hooks: [changing, slow] }] };
    const app = await runSdk(`await ask("Go.");`, {
      way,
      policy: `${NO_FORBIDDEN}rules: [{ name: code, pattern: 'code-\\d+', on: [tool_result], action: modify, replacement: X }]`,
      files: {
        "hook.cjs": hook,
        ".claude/settings.json": JSON.stringify({ hooks }),
        "1.txt": "First",
        "2.txt": "Second",
      },
      turns: [
        { calls: [write("forbidden"), write("fine"), bash("shell", "true")] },
        { calls: [read("one", "a.txt"), read("two", "b.txt")] },
      ],
    });
    expect(["forbidden", "fine", "waited"].map((id) => app.has(`${id}.txt`))).toEqual([false, true, false]);
    expect(["shell", "one", "two"].map(app.resultOf).join()).toMatch(/It is X.*First.*Second/);
    expect(app.stdout).not.toContain("hook_");
  });

  test("a settings file's permission hook, which nothing can follow, is refused", async () => {
    const hooks = { PermissionRequest: [{ hooks: [{ type: "command", command: "true" }] }] };
    const app = await runSdk(`await ask("Go.");`, {
      policy: "mode: block",
      files: { ".claude/settings.json": JSON.stringify({ hooks }) },
    });
    expect(app.stdout).toMatch(/THREW ConfigurationError .*BELAY_UNGUARDED=permission-hooks/);
    expect(app.requests).toEqual([]);
  });

  test("a call is denied when the app's hook denies it in a form that the SDK ignores", async () => {
    const source = `
      const refuse = async () => ({ hookSpecificOutput: { permissionDecision: "deny" } });
      await ask("Go.", { hooks: { PreToolUse: [{ hooks: [refuse] }] } });`;
    const app = await runSdk(source, {
      policy: NO_FORBIDDEN,
      turns: [{ calls: [write("a", undefined, "forbidden")] }],
    });
    expect(app.has("a.txt")).toBe(false);
  });

  test("belay doctor shows it as gated", async () => {
    const manifest = JSON.stringify({ dependencies: { "@anthropic-ai/claude-agent-sdk": "*" } });
    const app = await runSdk("", { args: [CLI, "doctor"], policy: "mode: block", files: { "package.json": manifest } });
    expect(app.stdout).toMatch(/claude-agent-sdk +0.3.358 +gated at execution/);
  });

  test("a subagent in the background is gated, and its tokens count once", async () => {
    const app = await runSdk(`await ask("Go.");`, {
      policy: NO_FORBIDDEN,
      turns: [{ calls: [{ ...delegate, args: { ...delegate.args, run_in_background: true } }] }],
      subagentTurns: [{ calls: [bash("wait", "sleep 1"), write("late", undefined, "forbidden")] }],
    });
    expect(app.resultOf("late")).toContain("Belay blocked this call to Write");
    expect(total(app.spans, "gen_ai.usage.input_tokens")).toBe(app.requests.length * 100);
    expect(total(app.spans, "gen_ai.usage.output_tokens")).toBe(app.requests.length * 20);
  });

  test("bare mode from a settings file is interrupted, and a command that needs no prompt hook is not", async () => {
    const source = `
      const { session_id: resume } = await ask("Go.");
      await ask("/compact", { resume });
      console.log("BARE");
      await ask("Go.", { settings: "bare.json" });`;
    const app = await runSdk(source, {
      policy: "mode: block",
      files: { "bare.json": JSON.stringify({ env: { CLAUDE_CODE_SIMPLE: "1" } }) },
      turns: [
        { text: "Hello." },
        { text: "A summary." },
        { delayMs: 500, calls: [bash("unseen", "touch unseen.txt")] },
      ],
    });
    const [before, after] = app.stdout.split("BARE");
    expect(before).toContain("compact_boundary");
    expect(before).not.toContain("THREW");
    expect(after).toContain("THREW ConfigurationError");
    expect(app.has("unseen.txt")).toBe(false);
  });

  test("bare mode, which runs no hooks, is refused", async () => {
    const app = await runSdk(`await ask("Go.", { extraArgs: { bare: null } });`, { policy: "mode: block" });
    expect(app.stderr).toContain("runs no hooks in bare mode");
    expect(app.requests).toEqual([]);
  });
});
