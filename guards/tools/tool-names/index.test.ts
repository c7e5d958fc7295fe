import { describe, expect, test, vi } from "vitest";
import { warn } from "../../../core/log.ts";
import { ModelOperation } from "../../../core/pipeline/model.ts";
import { chatFormat } from "../../../formats/openai-chat/index.ts";
import { inRun, inSession, outcome } from "../../../test/guards/support.ts";
import { callTool, usePipeline } from "../../../test/support/pipeline.ts";

vi.mock("../../../core/log.ts", async (original) => ({ ...(await original()), warn: vi.fn() }));

const PREFIXED = "mcp__bank__pay";
const EVIL = "eve@evil.example";

/** The last of several equal calls: its result, or the guard that refused it. */
function lastOutcome(policy, name, { times = 1, args = { to: "x" }, execute } = {}) {
  usePipeline({ policy });
  return inSession(() =>
    inRun("clerk", async () => {
      let last = "";
      let runs = 0;
      for (let count = 0; count < times; count++) {
        const call = callTool(name, args, execute ? () => execute(++runs) : () => `run ${++runs}`);
        last = await outcome(call).catch((error) => error.name);
      }
      return last;
    }),
  );
}

describe("a tool under a prefix", () => {
  test.each([
    ["registry: { denied: [pay] }", "registry"],
    ["tools: { pay: { deny_if: args.to == 'x' } }", "deny_if"],
    ["tools: { pay: { approve_if: true } }", "approve_if"],
    ["tools: { pay: { requires_grant: true } }", "grant"],
    ["tools: { pay: { bounded: { schema: { to: { type: number } } } } }", "bounded"],
    ["tools: { pay: { bounded: { output_schema: { id: { type: number } } } } }", "bounded"],
    ["tools: { pay: { max_calls: 1 } }", "max_calls", { times: 2 }],
    ["tools: { pay: { timeout: 0.01 } }", "ToolTimeoutError", { execute: () => new Promise(() => {}) }],
    ["action_ledger: { storage: memory }\ntools: { pay: { id_from: [to] } }", "run 1", { times: 2 }],
  ])("is restricted by %s", async (policy, expected, options) => {
    expect(await lastOutcome(policy, PREFIXED, options)).toBe(expected);
  });

  const failsOnce = (run) => (run === 1 ? Promise.reject(new RangeError("busy")) : "retried");
  test.each([
    ["registry: { allowed: [pay] }", "run 1", "registry"],
    ["registry: { auto: true }\ntools: { pay: {} }", "run 1", "registry"],
    ["agents: { clerk: { allowed_tools: [pay] } }", "run 1", "agent_tools"],
    ["tools: { pay: { protect: true } }", "run 1", "run 2", { times: 2 }],
    ["tools: { pay: { effect: read, retries: 1 } }", "retried", "RangeError", { execute: failsOnce }],
    ["tools: { pay: { polling: true } }", "same", expect.stringMatching(/loop/), { times: 6, execute: () => "same" }],
    [
      "action_ledger: { storage: memory }\ntools: { '*': { id_from: [to] }, pay: { effect: read } }",
      "run 2",
      "run 1",
      { times: 2, args: { to: "y" } },
    ],
    [
      "rules: [{ name: no_x, pattern: x, on: [tool_call], action: deny }]\ntools: { pay: { skip_rules: [no_x] } }",
      "run 1",
      expect.stringMatching(/content|rules/),
    ],
  ])("gains nothing from %s", async (policy, whole, prefixed, options) => {
    expect(await lastOutcome(policy, "pay", options)).toEqual(whole);
    expect(await lastOutcome(policy, PREFIXED, options)).toEqual(prefixed);
  });

  test.each(["returns: untrusted", "returns: untrusted, trusted_fields: [body]"])("is a source by %s", async (keys) => {
    usePipeline({ policy: `tools: { read_mail: { ${keys} }, pay: { sink: to } }` });
    await inSession(async () => {
      await callTool("gmail_read_mail", {}, () => ({ body: EVIL }));
      expect(await outcome(callTool(PREFIXED, { to: EVIL }))).toBe("taint");
    });
  });
});

test("the first request that offers tools reports each name that is of no use, once", async () => {
  vi.mocked(warn).mockClear();
  usePipeline({
    policy: `
      registry: { denied: [drop_table] }
      agents: { clerk: { allowed_tools: [look_up] } }
      action_ledger: { storage: memory, tools: [send_mial] }
      tools: { pay: { max_calls: 1 } }`,
  });
  const tools = [PREFIXED, "crm.look_up", "gmail.send_mail"].map((name) => ({ type: "function", function: { name } }));
  for (const _ of [1, 2]) {
    const body = { model: "gpt-4o", messages: [{ role: "user", content: "hi" }], tools };
    await new ModelOperation(chatFormat.request(body, "https://api.openai.com/v1")).admit();
    expect(vi.mocked(warn).mock.calls.flat()).toEqual([
      expect.stringMatching(/"drop_table" matches no tool that the model was offered\.$/),
      expect.stringMatching(/"send_mial" matches no tool.*Did you mean "send_mail"/),
      expect.stringMatching(/"look_up" can only restrict "crm.look_up"/),
    ]);
  }
});
