import { join } from "node:path";
import fc from "fast-check";
import { beforeEach, expect, test, vi } from "vitest";
import { reportFault } from "../../core/log.ts";
import { parseArguments } from "../../core/messages.ts";
import { anyValue, chatSpan, clientOf, useCollector } from "../collector/support.ts";
import { readFixture } from "../python/fixture.ts";
import { recipes } from "../python/recipes.ts";
import { startServe } from "../support/process.ts";
import { tempFolder } from "../support/temp.ts";
import { JSON_PIECES, SEARCH, textDamage, textOf, trickyJson } from "./support.ts";

vi.mock("../../core/log.ts", async (original) => ({ ...(await original()), reportFault: vi.fn() }));
beforeEach(() => vi.clearAllMocks());

const odd = fc.oneof(trickyJson, fc.constantFrom(null, [null], [[]], { toString: 1 }, "\0", "\ud800", 1e308, -1));

/** A copy of `value` with `other` in place of one of its parts. */
function withPart(value, place, other) {
  let [parts, seen] = [0, 0];
  JSON.stringify(value, (_, part) => {
    parts++;
    return part;
  });
  return JSON.parse(JSON.stringify(value, (_, part) => (seen++ === place % parts ? other : part)));
}

const withoutNull = (value) => JSON.parse(JSON.stringify(value, (_, part) => part ?? ""));

const OLDER_DIALECTS = [
  {
    "ai.operationId": "ai.generateText.doGenerate",
    "ai.model.id": "gpt",
    "ai.prompt.messages": '[{"role":"user","content":[{"type":"text","text":"Pay"}]}]',
    "ai.prompt.tools": '["{\\"name\\":\\"pay\\"}"]',
    "ai.response.toolCalls": '[{"toolCallId":"c1","toolName":"pay","input":"{}"}]',
  },
  {
    "llm.request.type": "chat",
    "gen_ai.prompt.0.role": "user",
    "gen_ai.prompt.0.content": '[{"type":"text","text":"Pay"}]',
    "gen_ai.completion.0.tool_calls.0.arguments": '{"amount":1}',
    "traceloop.entity.input": '{"args":[{"amount":1}],"kwargs":{}}',
  },
];

test("a span of any dialect is stored and served, whatever its attributes hold", async () => {
  const { send, get } = await useCollector();
  const recorded = recipes
    .flatMap(([name]) => readFixture(name).requests)
    .flatMap(({ resourceSpans = [] }) => resourceSpans.flatMap(({ scopeSpans }) => scopeSpans))
    .flatMap(({ spans }) => spans.filter(({ attributes }) => attributes?.length > 0));
  const written = OLDER_DIALECTS.map((attributes) => chatSpan({ attributes }));
  const spoil = fc.oneof(
    odd.map((other) => () => other),
    textDamage(JSON_PIECES),
    fc.tuple(fc.nat(), odd).map(
      ([place, other]) =>
        (text) =>
          JSON.stringify(withPart(parseArguments(text) ?? text, place, other)),
    ),
  );
  const spoilt = fc
    .tuple(
      fc.oneof(fc.constantFrom(...recorded), fc.constantFrom(...written)),
      fc.array(fc.tuple(fc.nat(), spoil), { minLength: 1 }),
    )
    .map(([span, edits]) => {
      const attributes = [...span.attributes];
      for (const [place, edit] of edits) {
        const { key, value } = attributes[place % attributes.length];
        attributes[place % attributes.length] = { key, value: anyValue(withoutNull(edit(value.stringValue ?? ""))) };
      }
      return { ...span, attributes };
    });
  let traces = 0;
  const property = fc.asyncProperty(spoilt, async (span) => {
    const traceId = String(++traces).padStart(32, "a");
    await send([{ ...span, traceId }]);
    expect((await get(`/api/traces/${traceId}`)).spans).toHaveLength(1);
    expect(reportFault).not.toHaveBeenCalled();
  });
  await fc.assert(property, { ...SEARCH, endOnFailure: true });
});

test("any selector or cursor is answered, or refused as the caller's mistake", async () => {
  const { send, operate } = await useCollector();
  await send([chatSpan({})]);
  const words =
    "since= until= session= trace= agent= = , 2h 9999999999999999999w 2026-01-31 T25:00 +01 % _ ' a1b2c3 1e-9 1_";
  const asked = fc.constantFrom(
    "traces?select",
    "traces?cursor",
    "sessions?cursor",
    "findings?cursor",
    "diff?candidate=a&baseline",
  );
  const text = fc.oneof(fc.string({ unit: fc.constantFrom(...words.split(" ")), maxLength: 4 }), textOf(["\0", "="]));
  const property = fc.asyncProperty(asked, text, async (path, value) => {
    const response = await operate("GET", `/api/${path}=${encodeURIComponent(value)}`);
    expect(response.status, await response.text()).toBeOneOf([200, 400, 404]);
  });
  await fc.assert(property, SEARCH);
});

test("the decision endpoint answers or refuses any body, and never allows what its policy denies", async () => {
  const folder = tempFolder({ "belay.yaml": "tools: { pay: { deny_if: args.amount > 1000 } }" });
  const server = await startServe(folder, { args: ["--policy", join(folder, "belay.yaml")] });
  const call = { tool: "pay", arguments: { amount: 5000 }, call_id: "c", session_id: "s", agent: "a", result: "done" };
  const bodies = fc.oneof(
    textDamage(JSON_PIECES).map((spoil) => spoil(JSON.stringify(call))),
    fc.tuple(fc.nat(), odd).map(([place, other]) => JSON.stringify(withPart(call, place, other))),
  );
  const property = fc.asyncProperty(fc.constantFrom("tool-call", "tool-result"), bodies, async (route, body) => {
    const response = await clientOf(server.url).post(`/v1/guard/${route}`, body);
    const answer = await response.json();
    expect(response.status, answer.message).toBeOneOf([200, 400]);
    if (route !== "tool-call" || !response.ok) return;
    const { tool, arguments: args } = JSON.parse(body);
    if (tool === "pay" && args?.amount === call.arguments.amount) expect(answer.action).toBe("deny");
  });
  await fc.assert(property, SEARCH);
});
