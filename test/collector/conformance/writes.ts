import fc from "fast-check";
import { expect } from "vitest";
import { agentSpan, chatSpan, exportOf, span, spanId, T0, toolSpan, traceId } from "../support.ts";
import { ATTACK, PERIOD, run } from "./support.ts";

export function writesCases(test) {
  test("gives a span back as it was sent, whatever its text", async ({ open }) => {
    const { send, get } = await open();
    const odd = "nul \0, half \ud800, 😀, ' \" \\ %";
    const attributes = { text: odd, list: [1, 2.5, true], nested: { a: { b: "c" } }, "gen_ai.conversation.id": odd };
    await send([span({ name: odd, attributes, events: [{ name: "note", attributes: { n: 1 } }] })], {
      "service.name": odd,
    });
    const { spans } = await get(`/api/traces/${traceId(1).toUpperCase()}`);
    expect(spans).toMatchObject([
      { traceId: traceId(1), spanId: spanId(1), parentSpanId: null, name: odd, resource: { "service.name": odd } },
    ]);
    expect(spans[0].attributes).toEqual(attributes);
    expect(spans[0].events).toMatchObject([{ name: "note", attributes: { n: 1 } }]);
    expect(spans[0].endMs - spans[0].startMs).toBeCloseTo(10, 2);
  });

  test("counts a resent span once, within a request, across requests and at the same time", async ({ open }) => {
    const { send, get } = await open();
    const spans = run(1, { result: ATTACK });
    await Promise.all([send([...spans, ...spans]), send(spans), send(spans.slice(1))]);
    await send(spans);
    const totals = { spans: 3, input_tokens: 100, output_tokens: 10, cost_usd: 0.001, findings: 1 };
    expect(await get("/api/stats")).toMatchObject({ traces: 1, ...totals });
    expect((await get("/api/agents")).agents).toMatchObject([
      { name: "billing", runs: 1, session_count: 1, ...totals },
    ]);
    expect((await get("/api/findings")).findings).toHaveLength(1);
  });

  test("moves a run to its agent, session and minute when the root arrives late", async ({ open }) => {
    const { send, get } = await open();
    await send([chatSpan({ id: 2, parent: 1, at: 130_000, attributes: { "gen_ai.conversation.id": "s1" } })]);
    expect((await get("/api/traces")).traces).toMatchObject([{ name: "chat model-a", agent: "shop" }]);
    await send([agentSpan("billing", { session: "s1", ms: 140_000 })]);
    expect((await get("/api/agents")).agents).toMatchObject([{ name: "billing", spans: 2, session_count: 1 }]);
    expect((await get("/api/sessions")).sessions).toMatchObject([{ agent: "billing", external_session_id: "s1" }]);
    const { series, totals, agents } = await get(`/api/overview?${PERIOD}`);
    expect(series.filter(({ runs, spans }) => runs || spans)).toMatchObject([
      { start_ms: T0, runs: 1, cost_usd: 0.001 },
    ]);
    expect(totals.p50_ms).toBeCloseTo(140_000);
    expect(agents).toMatchObject([{ name: "billing", calls: 1 }]);
  });

  test("counts the same in whatever order and batches a trace arrives", async ({ open }) => {
    const { send, get } = await open();
    const tree = (trace) => [
      agentSpan("outer", { trace, session: "s", attributes: { "gen_ai.usage.input_tokens": 9999 } }),
      // One call seen by three layers, with a plain span between two of them.
      chatSpan({ trace, id: 2, parent: 1, at: 1, input: 111, model: "framework" }),
      span({ trace, id: 3, parent: 2, at: 2 }),
      chatSpan({ trace, id: 4, parent: 3, at: 3, input: 112, model: "wrapper" }),
      chatSpan({ trace, id: 5, parent: 4, at: 4, input: 100 }),
      // A tool inside a model span makes calls of its own, and so does an embedding.
      chatSpan({ trace, id: 6, parent: 1, at: 5, input: 20 }),
      toolSpan("ask", { trace, id: 7, parent: 6, at: 6, failed: true }),
      chatSpan({ trace, id: 8, parent: 7, at: 7, input: 3, cost: null, attributes: { "gen_ai.agent.name": "inner" } }),
      chatSpan({ trace, id: 9, parent: 6, at: 8, input: 4000, attributes: { "gen_ai.operation.name": "embeddings" } }),
    ];
    const places = [...tree(1).keys()];
    const arrival = fc.tuple(fc.shuffledSubarray(places, { minLength: places.length }), fc.integer({ min: 1, max: 5 }));
    const arrivals = fc.sample(arrival, { seed: 7, numRuns: 25 });
    const summary = { spans: 9, input_tokens: 4123, cost_usd: 0.003, unpriced: 1, errors: 1 };
    for (const [n, [order, size]] of arrivals.entries()) {
      const spans = order.map((place) => tree(n + 1)[place]);
      for (let from = 0; from < spans.length; from += size) await send(spans.slice(Math.max(0, from - 1), from + size));
      const { trace, uncounted } = await get(`/api/traces/${traceId(n + 1)}`);
      expect(trace).toMatchObject({ ...summary, name: "invoke_agent outer", agent: "outer", models: ["model-a"] });
      expect(uncounted.sort()).toEqual([spanId(2), spanId(4)]);
    }
    const { totals, models, tools } = await get(`/api/overview?${PERIOD}`);
    expect(totals).toMatchObject({ runs: 25, input_tokens: 25 * 4123, errors: 25 });
    expect(models).toMatchObject([{ name: "model-a", calls: 100, input_tokens: 25 * 4123 }]);
    expect(tools).toMatchObject([{ name: "ask", calls: 25, errors: 25, mean_ms: 10 }]);
    expect((await get("/api/agents")).agents).toMatchObject([{ name: "outer", runs: 25, session_count: 1 }]);
  });

  test("counts a parent's totals only where nothing inside it has usage, in any order", async ({ open }) => {
    const { send, get } = await open();
    const usage = (input, model) => ({ "gen_ai.usage.input_tokens": input, "gen_ai.request.model": model });
    const tree = (trace) => [
      span({ trace, id: 1, attributes: usage(9000, "model-a") }),
      agentSpan("local", { trace, id: 2, parent: 1, attributes: usage(800) }),
      toolSpan("ask", { trace, id: 3, parent: 2 }),
      span({ trace, id: 4, parent: 3 }),
      chatSpan({ trace, id: 5, parent: 4, input: 700 }),
      span({ trace, id: 6, parent: 5, attributes: usage(1, "model-a") }),
      span({ trace, id: 7, parent: 1, attributes: usage(600) }),
      agentSpan("remote", { trace, id: 8, parent: 7, attributes: usage(20, "model-b") }),
    ];
    const places = [...tree(1).keys()];
    const arrival = fc.tuple(fc.shuffledSubarray(places, { minLength: places.length }), fc.integer({ min: 1, max: 5 }));
    for (const [n, [order, size]] of fc.sample(arrival, { seed: 7, numRuns: 20 }).entries()) {
      const spans = order.map((place) => tree(n + 1)[place]);
      for (let from = 0; from < spans.length; from += size) await send(spans.slice(from, from + size));
      const { trace } = await get(`/api/traces/${traceId(n + 1)}`);
      expect(trace).toMatchObject({ input_tokens: 21, unpriced: 2, models: ["model-a", "model-b"] });
    }
  });

  test("counts only an agent's work as a run, and no veto as an error", async ({ open }) => {
    const { send, get, services } = await open();
    const request = (trace, more) =>
      span({ trace, id: 9, name: "POST /chat", attributes: { "next.span_type": "BaseServer.handleRequest" }, ...more });
    const listTools = { "mcp.method.name": "tools/list", "gen_ai.conversation.id": "s1" };
    const thrown = [{ name: "exception", attributes: { "exception.type": "VetoError" } }];
    await send([
      request(1, { failed: true, events: thrown }),
      request(2, { failed: true }),
      span({ trace: 3, attributes: { "db.system.name": "postgresql" } }),
      span({ trace: 4, attributes: listTools }),
    ]);
    expect([(await get("/api/traces")).traces, (await get("/api/agents")).agents]).toEqual([[], []]);
    await send([
      agentSpan("billing", { parent: 9, failed: true, attributes: { "error.type": "VetoError" } }),
      chatSpan({ id: 2, parent: 1, failed: true, attributes: { "belay.guard.action": "deny" } }),
    ]);

    const listed = async (query) => (await get(`/api/traces?${query}`)).traces.map(({ trace_id }) => trace_id).sort();
    expect(await listed("")).toEqual([traceId(1)]);
    expect(await listed("has=errors")).toEqual([]);
    expect(await listed("all=true")).toEqual([1, 2, 3, 4].map(traceId));
    expect(await listed("q=postgresql")).toEqual([traceId(3)]);
    const figures = { runs: 1, errors: 0, vetoes: 1, cost_usd: 0.001 };
    expect((await get(`/api/overview?${PERIOD}`)).totals).toMatchObject(figures);
    expect((await get("/api/agents")).agents).toMatchObject([{ name: "billing", ...figures }]);
    expect((await get("/api/sessions")).sessions).toEqual([]);
    expect((await get("/api/diff?baseline=service=shop&candidate=service=shop")).baseline).toMatchObject(figures);
    expect(await get("/api/stats")).toMatchObject({ traces: 1, spans: 6 });

    while (await services.traces.expire(Date.now() + 86_400_000));
    expect(await get("/api/stats")).toMatchObject({ traces: 0, spans: 0, errors: 0 });
  });

  test("survives spans that are each other's parents", async ({ open }) => {
    const { send, get } = await open();
    await send([span({ id: 1, parent: 2 }), span({ id: 2, parent: 1 }), chatSpan({ id: 3, parent: 1 })]);
    await send([chatSpan({ id: 4, parent: 4 })]);
    expect(await get("/api/stats")).toMatchObject({ spans: 4, input_tokens: 200 });
  });

  test("stores nothing of a batch that fails, answers 503, and takes it when it comes again", async ({
    open,
    renameTable: rename,
  }) => {
    const { post, send, get } = await open();
    await rename("spans", "away");
    const refused = await post("/v1/traces", exportOf(run(1)));
    expect([refused.status, refused.headers.get("retry-after")]).toEqual([503, "2"]);
    expect(await get("/api/stats")).toMatchObject({ traces: 0, spans: 0 });
    await rename("away", "spans");
    await send(run(1));
    expect(await get("/api/stats")).toMatchObject({ traces: 1, spans: 3 });
  });

  test("holds a trace of 5,000 spans", async ({ open }) => {
    const { send, get } = await open();
    const spans = Array.from({ length: 5000 }, (_, n) => span({ id: n + 1, parent: n, at: n }));
    await Promise.all([send(spans.slice(2500)), send(spans.slice(0, 2500))]);
    expect((await get(`/api/traces/${traceId(1)}`)).spans.map((each) => each.spanId)).toEqual(
      spans.map((each) => each.spanId),
    );
  });
}
