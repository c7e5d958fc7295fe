import { expect } from "vitest";
import { traceId } from "../../../test/collector/support.ts";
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
}
