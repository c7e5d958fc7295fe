import { expect } from "vitest";
import { agentSpan, chatSpan, span, T0, toolSpan, traceId } from "../support.ts";
import { ATTACK, allPages, run } from "./support.ts";

export function listsCases(test) {
  test("pages and filters traces without a gap or a repeat", async ({ open }) => {
    const { send, get } = await open();
    const numbers = Array.from({ length: 450 }, (_, n) => n + 1);
    const result = (n) => (n % 150 === 0 ? 'He said "50%_off"\ntoday' : "50 of");
    // Ten runs share each start, so that pages end inside a tie.
    await send(numbers.flatMap((n) => run(n, { at: Math.floor(n / 10), session: `s${n % 3}`, result: result(n) })));
    await send([toolSpan("model-a", { trace: 900, failed: true, ms: 5000 })], { "service.version": "2" });
    const found = async (query) =>
      (await allPages(get, `/api/traces?${query}`, "traces")).map(({ trace_id }) => trace_id);

    expect((await found("limit=37")).sort()).toEqual([...numbers, 900].map(traceId));
    expect(await found(`limit=2&q=${encodeURIComponent('SAID "50%_off"')}`)).toEqual([450, 300, 150].map(traceId));
    expect(await found("q=nowhere")).toEqual([]);
    expect(await found(`q=${traceId(7).slice(0, 9)}`)).toEqual([traceId(7)]);
    expect(await found("limit=100&session=s1&agent=billing")).toHaveLength(150);
    expect(await found("limit=200&model=model-a")).toHaveLength(450);
    for (const query of ["tool=model-a", "has=errors", "version=2", "min_ms=2000", "agent=shop", "select=2"]) {
      expect(await found(query), query).toEqual([traceId(900)]);
    }
    expect(await found(`from=${T0 + 43.5}&to=${T0 + 44.5}`)).toHaveLength(10);
    expect(await allPages(get, "/api/sessions?limit=2", "sessions")).toMatchObject(Array(3).fill({ runs: 150 }));
  });

  test("names a trace by the start of its id, unless that is ambiguous", async ({ open }) => {
    const { send, operate } = await open();
    await send([span({ trace: 0x10 }), span({ trace: 0x11 })]);
    const statuses = ["00000010", "0000001", "ffff", "%25"].map(
      async (id) => (await operate("GET", `/api/traces/${id}`)).status,
    );
    expect(await Promise.all(statuses)).toEqual([200, 409, 404, 404]);
  });

  test("pages, filters and resolves findings", async ({ open }) => {
    const { send, get, operate } = await open();
    await send([1, 2, 3, 4, 5].flatMap((n) => run(n, { at: 0, result: ATTACK, agent: n < 3 ? "a" : "b" })));
    const ids = (await allPages(get, "/api/findings?limit=2", "findings")).map(({ id }) => id);
    expect(new Set(ids).size).toBe(5);
    expect((await get("/api/findings?agent=a&severity=high")).findings).toHaveLength(2);
    expect((await get("/api/findings?agent=nobody")).findings).toEqual([]);
    const resolve = async (body) => (await operate("POST", "/api/findings/resolve", body)).json();
    expect(await resolve({ ids: ids.slice(0, 3) })).toEqual({ changed: 3 });
    expect(await resolve({ ids: ids.slice(0, 3) })).toEqual({ changed: 0 });
    expect(await resolve({ ids: ids.slice(2), resolved: false })).toEqual({ changed: 1 });
    expect((await get("/api/findings?status=open")).findings).toHaveLength(3);
    expect((await get("/api/overview")).open_findings).toEqual({ low: 0, medium: 0, high: 3, critical: 0 });
  });

  /** Runs with ties in every figure. Run 0 is of another tenant's user with the same id as one of the first's. */
  const varied = Array.from({ length: 40 }, (_, n) => ({
    trace: n + 1,
    user: `u${n % 4}`,
    tenant: n === 0 ? "other" : "acme",
    session: `s${n % 8}`,
    time: (n * 7) % 13,
    cost: ((n * 11) % 9) / 100,
    duration: 100 + ((n * 5) % 7),
    tokens: 10 + ((n * 3) % 11),
  }));
  const spansOf = ({ trace, user, tenant, session, time, cost, duration, tokens }) => [
    agentSpan(user, {
      trace,
      session,
      at: time,
      ms: duration,
      attributes: { "user.id": user, "belay.tenant.id": tenant },
    }),
    chatSpan({ trace, id: 2, parent: 1, at: time, cost, input: 10, output: tokens - 10 }),
  ];
  const MEASURES = {
    time: (row) => (row.trace_id ? row.start_ms : row.end_ms),
    cost: (row) => row.cost_usd,
    tokens: (row) => row.input_tokens + row.output_tokens,
  };
  const falling = (values) => values.toSorted((a, b) => b - a);

  test("sorts a user's or a tenant's traces, largest first, and pages through ties", async ({ open }) => {
    const { send, get, operate } = await open();
    await send(varied.flatMap(spansOf));
    const filters = {
      "": () => true,
      "user=u0": ({ user }) => user === "u0",
      "user=u0&tenant=acme": ({ user, tenant }) => user === "u0" && tenant === "acme",
      "select=tenant=other": ({ tenant }) => tenant === "other",
      "model=model-a&min_ms=103": ({ duration }) => duration >= 103,
    };
    for (const sort of ["time", "cost", "duration", "tokens"]) {
      for (const [query, fits] of Object.entries(filters)) {
        const traces = await allPages(get, `/api/traces?limit=7&sort=${sort}&${query}`, "traces");
        const found = traces.map(({ trace_id }) => varied.find(({ trace }) => traceId(trace) === trace_id));
        expect(
          found.toSorted((a, b) => a.trace - b.trace),
          query,
        ).toEqual(varied.filter(fits));
        expect(
          found.map((each) => each[sort]),
          sort,
        ).toEqual(falling(found.map((each) => each[sort])));
      }
    }
    expect((await get("/api/traces?tenant=other")).traces).toMatchObject([
      { user: "u0", tenant: "other", open: false },
    ]);
    const { next } = await get("/api/traces?limit=1&sort=cost");
    expect((await operate("GET", `/api/traces?sort=tokens&cursor=${next}`)).status).toBe(400);
  });

  test("sorts sessions and agents, and finds a user's sessions", async ({ open }) => {
    const { send, get } = await open();
    await send(varied.slice(0, 37).flatMap(spansOf));
    for (const [sort, measure] of Object.entries({ ...MEASURES, runs: (row) => row.runs })) {
      const sessions = await allPages(get, `/api/sessions?limit=3&sort=${sort}`, "sessions");
      const { agents } = await get(`/api/agents?sort=${sort}`);
      expect([new Set(sessions.map(({ id }) => id)).size, sessions.length, agents.length]).toEqual([8, 8, 4]);
      for (const list of [sessions, agents]) expect(list.map(measure), sort).toEqual(falling(list.map(measure)));
    }
    expect((await get("/api/agents?sort=duration")).agents[0]).toMatchObject({ name: "u0", runs: 10 });
    expect((await get("/api/sessions?user=u1")).sessions).toMatchObject([{ agent: "u1" }, { agent: "u1" }]);
    expect((await get("/api/sessions?user=u0&tenant=other")).sessions).toMatchObject([{ runs: 5 }]);
  });

  test("lists the gravest findings first, or only those from a severity up", async ({ open }) => {
    const { send, get } = await open();
    const levels = ["low", "critical", "high", "low", "high", "high", "critical"];
    const events = (severity) => [{ name: "belay.finding", attributes: { rule: "mine", severity } }];
    await send(levels.map((severity, n) => span({ trace: n + 1, at: n, events: events(severity) })));
    const listed = async (query) =>
      (await allPages(get, `/api/findings?limit=2&${query}`, "findings")).map(({ trace_id }) => trace_id);
    expect(await listed("sort=severity")).toEqual([7, 2, 6, 5, 3, 4, 1].map(traceId));
    expect(await listed("sort=severity&severity=high")).toEqual([6, 5, 3].map(traceId));
    expect(await listed("min_severity=high")).toEqual([7, 6, 5, 3, 2].map(traceId));
  });
}
