import { expect, test } from "vitest";
import { belay } from "../support/process.ts";
import { chatSpan, span, toolSpan, traceId, useCollector } from "./support.ts";

test("belay traces searches, and prints every span of a trace named by the start of its id", async () => {
  const { send, env } = await useCollector();
  const named = (name, id, parent) => span({ name, id, parent, at: id });
  await send([named("orphan", 1, 99), named("child", 2, 1), named("ring-a", 3, 4), named("ring-b", 4, 3)]);
  await send([toolSpan("pay", { trace: 2, result: "a needle" })]);
  const [tree, found, ambiguous] = await Promise.all(
    [["00000001"], ["--search", "NEEDLE", "--json"], ["0000"]].map((args) => belay(["traces", ...args], { env })),
  );
  expect(tree.stdout.replace(/ {2}10 ms/g, "")).toBe("orphan\n└─ child\nring-a\n└─ ring-b\n");
  expect(JSON.parse(found.stdout).traces).toMatchObject([{ trace_id: traceId(2) }]);
  expect([ambiguous.code, ambiguous.stderr]).toEqual([1, expect.stringContaining("Several trace ids start with 0000")]);
});

test("lists one tenant's user's runs, the costliest first", async () => {
  const { send, env } = await useCollector();
  const call = (trace, cost, user, tenant) =>
    chatSpan({ trace, at: trace, cost, attributes: { "user.id": user, "belay.tenant.id": tenant } });
  await send([
    call(1, 2, "ann", "acme"),
    call(2, 1, "ann", "acme"),
    call(3, 9, "bob", "acme"),
    call(4, 9, "ann", "other"),
  ]);
  const { stdout } = await belay(["traces", "--user", "ann", "--tenant", "acme", "--sort", "cost", "--json"], { env });
  expect(JSON.parse(stdout).traces.map(({ cost_usd }) => cost_usd)).toEqual([2, 1]);
});
