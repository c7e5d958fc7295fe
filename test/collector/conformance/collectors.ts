import fc from "fast-check";
import { expect } from "vitest";
import { chatSpan, spanId, T0, traceId } from "../support.ts";
import { ATTACK, PERIOD, run } from "./support.ts";

export function collectorsCases(test) {
  test("two collectors on one store agree, and each hears of the other's writes", async ({ open }) => {
    const first = await open();
    const second = await open();
    const live = (await second.operate("GET", "/api/live")).body.pipeThrough(new TextDecoderStream()).getReader();
    expect((await live.read()).value).toContain('{"topics":[]}');

    const spans = Array.from({ length: 40 }, (_, n) => run(n + 1, { session: `s${n % 4}`, result: ATTACK })).flat();
    await first.send(spans.slice(0, 1));
    expect((await live.read()).value).toContain('"traces"');
    await live.cancel();
    const part = (n) => spans.filter((_, place) => place % 7 === n % 7);
    await Promise.all(Array.from({ length: 14 }, (_, n) => [first, second][n % 2].send(part(n))));

    expect(await first.get("/api/stats")).toMatchObject({ traces: 40, spans: 120, cost_usd: 0.04, findings: 40 });
    for (const path of ["/api/stats", `/api/overview?${PERIOD}`, "/api/agents", "/api/sessions", "/api/traces"]) {
      expect(await second.get(path)).toEqual(await first.get(path));
    }
    expect((await second.get("/api/sessions")).sessions).toMatchObject(Array(4).fill({ runs: 10, spans: 30 }));
  });

  test("pairs MIMORI's events in any order, at either collector", async ({ open }) => {
    const first = await open();
    const collectors = [first, await open()];
    const events = [
      ["chain_start", { chain: { name: "plan" }, inputs: "go" }],
      ["llm_start", { serialized: { name: "gpt-4o-mini" }, prompts: ["hello"] }],
      ["llm_end", { response: "hi", token_usage: { prompt_tokens: 1000, completion_tokens: 100 } }],
      ["tool_start", { tool: { name: "read" }, input: { page: 1 } }],
      ["tool_end", { output: ATTACK }],
      ["tool_start", { tool: { name: "pay" }, input: { amount: 5 } }],
      ["tool_end", { error: "declined" }],
      ["chain_end", { outputs: "done" }],
    ].map(([event_type, payload], n) => {
      return { event_type, payload, sequence_number: n + 1, timestamp: new Date(T0 + n * 100).toISOString() };
    });
    const orders = [events, ...fc.sample(fc.shuffledSubarray(events, { minLength: 8 }), { seed: 3, numRuns: 12 })];
    for (const [n, order] of orders.entries()) {
      const session_id = `order-${n}`;
      for (const [m, event] of order.entries()) await collectors[m % 2].sendEvents([event], { session_id });
      expect((await first.sendEvents(events, { session_id })).accepted).toBe(0);

      const [trace] = (await first.get(`/api/traces?session=${session_id}`)).traces;
      expect(trace).toMatchObject({
        name: "invoke_workflow plan",
        spans: 4,
        input_tokens: 1000,
        errors: 1,
        findings: 1,
      });
      expect(trace).toMatchObject({ tools: ["pay", "read"], models: ["gpt-4o-mini"], cost_usd: 0.00021 });
      const { spans, findings } = await first.get(`/api/traces/${trace.trace_id}`);
      expect(spans.map(({ name, startMs, endMs, parentSpanId }) => [name, endMs - startMs, parentSpanId])).toEqual([
        ["invoke_workflow plan", 700, null],
        ...["chat gpt-4o-mini", "execute_tool read", "execute_tool pay"].map((name) => [name, 100, spans[0].spanId]),
      ]);
      expect(findings).toMatchObject([{ span_id: spans[2].spanId, surface: "tool_result" }]);
    }
    expect((await first.get("/api/agents")).agents).toMatchObject([{ session_count: 13, event_count: 13 * 8 }]);
  });

  test("a long run counts once when its spans reach two collectors at once, the latest first", async ({ open }) => {
    const collectors = [await open(), await open()];
    const traces = Array.from({ length: 10 }, (_, n) => n + 1);
    const hourOf = (hours) =>
      traces.flatMap((trace) =>
        Array.from({ length: trace === 1 ? 120 : 1 }, (_, n) =>
          chatSpan({ trace, id: hours * 1000 + n + 1, at: -hours * 3_600_000 }),
        ),
      );
    for (const pair of [
      [0, 1],
      [2, 3],
      [5, 4],
    ])
      await Promise.all(pair.map((hours, n) => collectors[n].send(hourOf(hours))));
    expect(await collectors[0].get("/api/stats")).toMatchObject({
      traces: 10,
      spans: 6 * 129,
      input_tokens: 6 * 12_900,
    });
    const { traces: listed } = await collectors[1].get("/api/traces");
    expect(listed.map(({ start_ms }) => start_ms)).toEqual(traces.map(() => T0 - 5 * 3_600_000));
  });

  test("edits of one trace take turns, and one that throws writes nothing", async ({ open }) => {
    const [first, second] = [await open(), await open()];
    const [trace_id, stores] = [traceId(1), [first, second].map(({ services }) => services.traces)];
    const event = { trace_id, event_type: "manual", time_ms: T0, open_until: 0, findings: "[]", payload: "{}" };
    const addNext = async (editor) => {
      const { length } = await editor.getMimoriEventsFrom(trace_id, 1, 0);
      await editor.putMimoriEvents([{ ...event, sequence_number: length + 1 }]);
    };
    await first.send([chatSpan({})]);
    await Promise.all([0, 1, 0, 1, 0, 1].map((n) => stores[n].edit([trace_id], addNext)));
    const failing = stores[0].edit([trace_id], async (editor) => {
      await addNext(editor);
      await editor.remove(trace_id, [spanId(1)]);
      throw new Error("no");
    });
    await expect(failing).rejects.toThrow("no");
    expect(await stores[1].getMimoriEvents(trace_id)).toHaveLength(6);
    expect(await second.get("/api/stats")).toMatchObject({ spans: 1 });
  });
}
