import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { EVENT_TYPES } from "../../exporter/mimori/events.ts";
import { MimoriExporter } from "../../exporter/mimori/exporter.ts";
import { claimNumber, Sequence } from "../../exporter/mimori/sequence.ts";
import { CAPTURE, runApp } from "../support/app.ts";
import { tempFolder } from "../support/temp.ts";
import { KEY, startMimori } from "./mimori-mock.ts";
import { endedSpans, PRELUDE } from "./support.ts";

const types = (events) => events.map(({ event_type }) => event_type);
const toolSpans = (count, more) =>
  endedSpans(
    Array.from({ length: count }, () => [
      "execute_tool work",
      { "gen_ai.operation.name": "execute_tool", "gen_ai.conversation.id": "s", ...more },
    ]),
  );

function exporterFor({ url }) {
  vi.stubEnv("BELAY_STATE_DIR", tempFolder());
  const exporter = new MimoriExporter({ url, apiKey: KEY });
  onTestFinished(() => exporter.shutdown().finally(vi.unstubAllEnvs));
  return exporter;
}
const exportTo = (exporter, spans) => new Promise((resolve) => exporter.export(spans, resolve));

test("a run arrives in order as all eight types of event, beside OTLP", async () => {
  const mimori = await startMimori();
  const source = `${PRELUDE}
    const { OpenAI } = await load("openai");
    const tracer = (await load("@opentelemetry/api")).trace.getTracer("app");
    await session("s", () => agent("billing", async () => {
      await new OpenAI().chat.completions.create({ model: "m", messages: [{ role: "user", content: "Pay it" }] });
      await flush();
      await tool("pay", () => 1)({ amount: 5 }).catch(() => {});
      tracer.startSpan("note", { attributes: { "gen_ai.conversation.id": "s" }, startTime: Date.now() + 2 }).end();
      await new Promise((resolve) => setTimeout(resolve, 20));
    }));
    process.exit();`;
  const run = await runApp(source, { env: { ...mimori.env, ...CAPTURE }, policy: "registry: { denied: [pay] }" });
  const events = mimori.events("s");
  expect(types(events).join(" ")).toBe(
    "chain_start llm_start llm_end tool_start agent_action tool_end manual chain_end",
  );
  expect(types(events).toSorted()).toEqual(EVENT_TYPES.toSorted());
  expect(events.slice(0, 6).map(({ payload }) => payload)).toMatchObject([
    { chain: { name: "billing" } },
    { serialized: { name: "m" }, prompts: [{ role: "user", content: "Pay it" }], trace_id: run.spans[0].traceId },
    { response: "Hello there.", token_usage: { total_tokens: expect.any(Number) } },
    { tool: { name: "pay" }, input: { amount: 5 } },
    { action: "guard deny", guard: "registry" },
    { error: expect.any(String) },
  ]);
  expect(events[5].payload).not.toHaveProperty("tool");
  expect([run.spans.length, run.stderr]).toEqual([4, ""]);
});

test("processes that share a session and nothing else lose no event, at once or in turn", async () => {
  const mimori = await startMimori();
  const run = (name) =>
    runApp(`${PRELUDE} for (let i = 0; i < 20; i++) await tool("${name}", () => 1)({}); await flush();`, {
      env: { ...mimori.env, BELAY_SESSION_ID: "s", BELAY_MODE: "off" },
    });
  await Promise.all(["a", "b", "c"].map(run));
  await run("restarted");
  const events = mimori.events("s");
  expect(new Set(events.map(({ event_type, payload }) => event_type + payload.span_id)).size).toBe(160);
  expect(events).toHaveLength(160);
  expect(events.slice(-40).every(({ payload }) => (payload.tool ?? payload).name === "restarted")).toBe(true);
});

test("events spooled in an outage are sent by the next process", async () => {
  const mimori = Object.assign(await startMimori(), { down: true });
  const { folder } = await runApp(`${PRELUDE} await session("s", () => call({})); process.exit();`, {
    env: mimori.env,
  });
  mimori.down = false;
  await runApp(PRELUDE, { folder, env: mimori.env });
  expect(types(mimori.events("s"))).toEqual(["tool_start", "tool_end"]);
});

test("it is a standard exporter, and a span with no conversation goes under its trace", async () => {
  const mimori = await startMimori();
  const provider = new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporterFor(mimori))] });
  const span = provider.getTracer("app").startSpan("run", { attributes: { "gen_ai.operation.name": "invoke_agent" } });
  span.addEvent("belay.handoff", { from: "triage", to: "billing" }).end();
  await provider.shutdown();
  const events = mimori.events(span.spanContext().traceId);
  expect(types(events)).toEqual(["chain_start", "agent_action", "chain_end"]);
  expect(events[1].payload).toMatchObject({ action: "handoff", sender: "triage", recipient: "billing" });
});

test("batches stay under both caps, and text that MIMORI cannot store is mended", async () => {
  const mimori = await startMimori({ eventsPerWindow: 10_000 });
  const exporter = exporterFor(mimori);
  const awkward = { "gen_ai.tool.call.arguments": JSON.stringify({ "k\0": "a\0b\ud800 \\u0000 😀" }) };
  const spans = [
    ...toolSpans(400),
    ...toolSpans(8, { "gen_ai.tool.call.result": "é".repeat(150_000) }),
    ...toolSpans(1, { "gen_ai.tool.call.result": "x".repeat(3_000_000) }),
    ...toolSpans(1, awkward),
  ];
  expect(await exportTo(exporter, spans)).toEqual({ code: 0 });
  const events = mimori.events("s");
  expect([events.length, new Set(mimori.statuses), Math.max(...mimori.batches)]).toEqual([820, new Set([202]), 500]);
  expect(events.filter(({ payload }) => payload.truncated)).toHaveLength(1);
  expect(events.find(({ payload }) => payload.input).payload.input).toEqual({ "k\ufffd": "a\ufffdb\ufffd \\u0000 😀" });
});

test("a rate limit below one batch is waited out, and nothing is lost or repeated", async () => {
  const mimori = await startMimori({ eventsPerWindow: 40, windowMs: 900 });
  await exportTo(exporterFor(mimori), toolSpans(35));
  await vi.waitUntil(() => mimori.events("s").length >= 70, { timeout: 60_000 });
  expect(mimori.events("s")).toHaveLength(70);
  expect(mimori.statuses.filter((status) => status === 429).length).toBeLessThan(6);
});

test("a batch that was stored before a 500 is not stored twice", async () => {
  const mimori = Object.assign(await startMimori(), { failAfterStoring: 1 });
  await exportTo(exporterFor(mimori), toolSpans(5));
  expect([mimori.statuses, mimori.events("s").length]).toEqual([[202, 500, 202], 10]);
});

test("sequence numbers are distinct and fit the column, whatever the times", () => {
  const offsets = fc.array(fc.oneof(fc.double({ min: 0, max: 5, noNaN: true }), fc.nat(400_000)), { maxLength: 200 });
  const property = fc.property(fc.nat(), offsets, (seconds, times) => {
    const sequence = new Sequence(new Map(), "s");
    const numbers = [];
    for (const time of times.map((offset) => seconds * 1000 + offset)) {
      let number = sequence.next(time);
      if (number === undefined) {
        let block = sequence.firstBlockFor(time);
        while (numbers.includes(claimNumber(block))) block++;
        sequence.claimed(block, time);
        number = claimNumber(block);
      }
      numbers.push(number);
    }
    expect(new Set(numbers).size).toBe(times.length);
    expect(numbers.filter((number) => !(number >= 1 && number < 2 ** 31))).toEqual([]);
  });
  fc.assert(property, { seed: 1 });
});
