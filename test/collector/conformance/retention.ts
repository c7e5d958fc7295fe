import { expect } from "vitest";
import { span, traceId } from "../support.ts";
import { ATTACK, run } from "./support.ts";

export function retentionCases(test) {
  test("retention takes a trace out of every figure, and leaves newer ones whole", async ({
    open,
    rowsIn,
    nextCutoff,
  }) => {
    const { send, sendEvents, get, services } = await open();
    await send(run(1, { agent: "old", result: ATTACK }));
    await send(run(2));
    await sendEvents([{ event_type: "manual", sequence_number: 1, payload: {} }]);
    const cutoff = await nextCutoff();
    await send(run(3));
    while (await services.traces.expire(cutoff));

    expect(await get("/api/stats")).toMatchObject({ traces: 1, spans: 3, cost_usd: 0.001, findings: 0 });
    expect((await get("/api/agents")).agents).toMatchObject([{ name: "billing", runs: 1, session_count: 1 }]);
    expect((await get("/api/sessions")).sessions).toMatchObject([{ runs: 1 }]);
    expect(await get("/api/overview")).toMatchObject({ tools: [{ calls: 1 }], open_findings: { high: 0 } });
    expect((await get(`/api/traces/${traceId(3)}`)).spans[0].resource).toEqual({ "service.name": "shop" });
    for (const [table, left] of Object.entries({ spans: 3, findings: 0, mimori_events: 0 })) {
      expect(await rowsIn(table), table).toBe(left);
    }
  });

  test("retention keeps the old spans, texts and findings of a trace that went on", async ({ open, nextCutoff }) => {
    const { send, get, services } = await open();
    const result = `${ATTACK} ${"A page that both runs read. ".repeat(200)}`;
    await send([...run(1, { result }), ...run(2, { result })]);
    const before = await get(`/api/traces/${traceId(1)}`);
    const cutoff = await nextCutoff();
    await send([span({ id: 4, parent: 1, at: 1500 })]);
    while (await services.traces.expire(cutoff));

    const { spans, findings } = await get(`/api/traces/${traceId(1)}`);
    expect([spans.slice(0, 3), findings]).toEqual([before.spans, before.findings]);
    expect((await get("/api/traces?q=both runs")).traces).toMatchObject([{ trace_id: traceId(1), spans: 4 }]);
    expect(await get("/api/stats")).toMatchObject({ traces: 1, spans: 4, findings: 1 });
  });
}
