import { expect } from "vitest";
import { agentSpan, chatSpan, T0, traceId } from "../support.ts";
import { PERIOD, run } from "./support.ts";

export function totalsCases(test) {
  test("agrees over every length of period", async ({ open }) => {
    const { send, get } = await open();
    await send([1, 2, 3, 4].flatMap((n) => run(n, { agent: n % 2 ? "odd" : "even", at: n * 300_000 })));
    for (const days of [0.05, 1, 7, 90, 3000]) {
      const period = `/api/overview?from=${Date.now() - days * 86_400_000}`;
      const { totals, series } = await get(period);
      expect(totals).toMatchObject({ runs: 4, spans: 12, cost_usd: 0.004, p95_ms: 1000 });
      expect(series.reduce((sum, { runs }) => sum + runs, 0)).toBe(4);
      expect((await get(`${period}&agent=odd`)).totals.runs).toBe(2);
    }
  });

  test("reads a percentile from between the histogram's bins", async ({ open }) => {
    const { send, get } = await open();
    await send(Array.from({ length: 200 }, (_, n) => agentSpan("a", { trace: n + 1, ms: 1000 + n * 10 })));
    const { p50_ms } = (await get("/api/overview")).totals;
    expect(Math.abs(p50_ms - 2000)).toBeLessThan(20);
  });

  test("adds up a period by agent, model, user and tenant, and never leaves out the costliest", async ({ open }) => {
    const { send, get } = await open();
    const spend = (trace, agent, user, tenant, { at = 1000, ...call }) => [
      agentSpan(agent, { trace, at, attributes: { "user.id": user, "belay.tenant.id": tenant } }),
      chatSpan({ trace, id: 2, parent: 1, at, ...call }),
    ];
    await send([
      ...spend(1, "dear", "ann", "acme", { at: 0, cost: 5, model: "large" }),
      ...spend(2, "wordy", "ann", "other", { input: 90_000 }),
      ...spend(3, "early", "bob", "acme", { at: -7_200_000, cost: 9 }),
      ...Array.from({ length: 250 }, (_, n) => spend(n + 10, `agent-${n}`, undefined, undefined, {})).flat(),
    ]);
    const totals = (query) => get(`/api/totals?${PERIOD}&${query}`);
    const overview = await get(`/api/overview?${PERIOD}`);
    expect(overview.agents[0]).toMatchObject({ name: "dear", cost_usd: 5 });
    expect(await totals("by=agent&limit=1")).toMatchObject({ from_ms: T0, rows: [{ name: "dear" }], omitted: 251 });
    expect((await totals("by=agent&limit=1&sort=tokens")).rows).toMatchObject([{ name: "wordy" }]);
    expect((await totals("by=model&sort=calls")).rows).toMatchObject([{ calls: 251 }, { name: "large", cost_usd: 5 }]);
    expect((await totals("by=user")).rows).toMatchObject([
      { name: "ann", tenant: "acme", calls: 1, mean_ms: 1000 },
      { name: "", tenant: null, calls: 250 },
      { name: "ann", tenant: "other" },
    ]);
    expect((await totals("by=tenant&agent=wordy&sort=duration")).rows).toMatchObject([{ name: "other" }]);
    expect(await totals("by=tool")).toMatchObject({ rows: [], omitted: 0 });
    for (const by of ["agent", "model", "user", "tenant"]) {
      const { rows } = await totals(`by=${by}&limit=1000`);
      expect(
        rows.reduce((sum, row) => sum + row.cost_usd, 0),
        by,
      ).toBeCloseTo(overview.totals.cost_usd, 9);
    }
  });

  test("adds up what a session, a user or a tenant has spent, and no other's", async ({ open }) => {
    const { send, services } = await open();
    const call = (trace, session, user, tenant, at = 0) => {
      const attributes = { "gen_ai.conversation.id": session, "user.id": user, "belay.tenant.id": tenant };
      return chatSpan({ trace, at, input: 2 ** trace - 1, output: 1, attributes });
    };
    await send([call(1), call(2, "s"), call(3, "s", "ann", "acme"), call(4, "s", "bob", "acme")]);
    await send([call(5, "t", "ann", "acme", 50), call(6, "u", "ann", "other"), call(7, "v", "ann")]);
    const caller = { traceId: traceId(1), session: "s", user: "ann", tenant: "acme" };
    const spent = (query) => services.traces.getSpent({ ...caller, ...query });
    expect(await spent({ per: "session" })).toEqual({ usd: 0.003, tokens: 2 + 4 + 8, steps: 3, unpriced: false });
    expect((await spent({ per: "user" })).tokens).toBe(2 + 4 + 8 + 32);
    expect((await spent({ per: "user", session: undefined, tenant: undefined })).tokens).toBe(2 + 128);
    expect((await spent({ per: "tenant" })).tokens).toBe(2 + 4 + 8 + 16 + 32);
    expect((await spent({ per: "all", since: T0 + 10 })).tokens).toBe(2 + 32);
  });
}
