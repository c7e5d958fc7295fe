import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { VetoError } from "../../core/errors.ts";
import { defineGuard } from "../../core/pipeline/guard.ts";
import { deny } from "../../core/pipeline/verdict.ts";
import { callTool, usePipeline } from "../support/pipeline.ts";

const guard = (tool, more) => defineGuard({ name: "test", tool, ...more });

test("stages run in the documented order, whatever the order of the guards", async () => {
  const seen = [];
  const order = ["arguments", "rules", "lookup", "limits", "approval", "claim", "tool", "settle", "result"];
  const noting = (stage) => guard({ [stage]: async () => void seen.push(stage) });
  usePipeline({ guards: order.toReversed().map(noting) });
  await callTool("pay", {}, () => seen.push("tool"));
  expect(seen).toEqual(order);
});

test.each([
  ["denies late", guard({ rules: () => sleep(20, deny("no")) })],
  ["throws", guard({ rules: () => JSON.parse("{") })],
  ["rejects", guard({ rules: () => Promise.reject(new Error("down")) })],
  ["hangs", guard({ rules: () => new Promise(() => {}) }, { timeoutMs: 10 })],
  ["answers nonsense", guard({ rules: () => ({ action: "block" }) })],
  ["asks with nobody to approve", guard({ rules: () => ({ action: "ask", reason: "it is large" }) })],
  ["throws in onStart", { ...guard({}), onStart: () => JSON.parse("{") }],
])("the tool never starts when a guard %s", async (_, failing) => {
  const { spans } = usePipeline({ guards: [failing] });
  const body = vi.fn();
  await expect(callTool("pay", {}, body)).rejects.toBeInstanceOf(VetoError);
  expect(body).not.toHaveBeenCalled();
  expect(spans()[0].attributes).toMatchObject({ "belay.guard.action": "deny", "belay.guard.name": "test" });
  expect(spans()[0].status.code).toBe(2);
});

test("audit mode records the verdict and lets the call run, except for a binding guard", async () => {
  const { spans } = usePipeline({ mode: "audit", guards: [guard({ rules: () => deny("no") })] });
  expect(await callTool("pay", {})).toBe("done");
  expect(spans()[0].attributes).toMatchObject({ "belay.guard.action": "allow", "belay.guard.verdict": "deny" });
  usePipeline({ mode: "audit", guards: [guard({ rules: () => deny("no") }, { binding: true })] });
  await expect(callTool("pay", {})).rejects.toBeInstanceOf(VetoError);
});

test("rules judge the changed arguments, and the tool receives them", async () => {
  const rules = vi.fn((call) => void expect(call.arguments).toEqual({ amount: 1 }));
  const cap = () => ({ action: "modify", reason: "capped", value: { amount: 1 } });
  usePipeline({ guards: [guard({ rules }), guard({ arguments: cap })] });
  expect(await callTool("pay", { amount: 9 }, (args) => args)).toEqual({ amount: 1 });
  expect(rules).toHaveBeenCalledOnce();
});

test("a replay neither counts, asks nor runs", async () => {
  const later = vi.fn();
  const lookup = () => ({ action: "replay", reason: "done before", result: "stored" });
  usePipeline({ guards: [guard({ lookup, limits: later, approval: later })] });
  expect(await callTool("pay", {}, later)).toBe("stored");
  expect(later).not.toHaveBeenCalled();
});

test("a caller that aborts during a hold keeps the tool from starting", async () => {
  const controller = new AbortController();
  usePipeline({ guards: [guard({ rules: async () => controller.abort(new Error("gave up")) })] });
  const body = vi.fn();
  await expect(callTool("pay", {}, body, { signal: controller.signal })).rejects.toThrow("gave up");
  expect(body).not.toHaveBeenCalled();
});

test("two layers around one call count once, and other values still meet the rules", async () => {
  const limits = vi.fn();
  const { spans } = usePipeline({
    policy: "tools: { pay: { deny_if: args.amount > 5 } }",
    guards: [guard({ limits })],
  });
  const through = (inner) =>
    callTool("pay", { amount: 1 }, () => callTool("pay", inner, undefined, { layer: "inner" }));
  expect(await through({ amount: 1 })).toBe("done");
  expect([limits.mock.calls.length, spans().length]).toEqual([1, 1]);
  await expect(through({ amount: 9 })).rejects.toBeInstanceOf(VetoError);
});
