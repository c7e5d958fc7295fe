import { describe, expect, onTestFinished, test } from "vitest";
import { redactionOptions } from "../../core/redaction/index.ts";
import { parsePolicy } from "../../guards/parse-policy.ts";
import { agentSpan, feedbackSpan, traceId, useCollector } from "./support.ts";

const jwt = (name) => `eyJhbGciOiJIUzI1NiJ9.${btoa(`{"sub":"${name}12"}`)}.${"dBjftJeZ4CVP9mB92K27".repeat(2)}`;
const runOf = (trace, name) =>
  agentSpan("shop", { trace, session: jwt(name), attributes: { "user.id": `${name}@example.com` } });

async function useMaskingCollector() {
  const before = { ...redactionOptions };
  onTestFinished(() => Object.assign(redactionOptions, before));
  const policy = parsePolicy("redaction: { personal_data: [email] }");
  const collector = await useCollector({ policy });
  Object.assign(redactionOptions, policy.rules.redaction);
  await collector.send([runOf(1, "ann"), runOf(2, "bob")]);
  const runs = async (query = "") => (await collector.get(`/api/traces?${query}`)).traces;
  const ann = (await runs()).find(({ trace_id }) => trace_id === traceId(1));
  return { ...collector, runs, ann };
}

describe("ids that are masked", () => {
  test("stay apart and hidden, and are found by the real id", async () => {
    const { runs, send, get, ann } = await useMaskingCollector();
    await send(["ann", "bob"].map((name, id) => feedbackSpan({ id: 50 + id, score: id, user: `${name}@example.com` })));
    expect(JSON.stringify([await runs(), await get(`/api/traces/${ann.trace_id}`)])).not.toMatch(/@example|eyJ/);
    expect((await get("/api/sessions")).sessions).toHaveLength(2);
    for (const query of ["user=ann@example.com", `user=${ann.user}`, `session=${jwt("ann")}`])
      expect(await runs(query)).toMatchObject([{ trace_id: ann.trace_id, feedback: [{}, {}] }]);
  });

  test.each(["user", "session"])("stop the one %s that the dashboard shows", async (kind) => {
    const { operate, post, ann } = await useMaskingCollector();
    expect(await (await operate("POST", "/api/stops", { [kind]: ann[kind] })).json()).toMatchObject({ has_runs: true });
    const decide = async (name) => {
      const call = { tool: "pay", user: { id: `${name}@example.com` }, session_id: jwt(name) };
      return (await (await post("/v1/guard/tool-call", call)).json()).action;
    };
    expect([await decide("ann"), await decide("bob")]).toEqual(["deny", "allow"]);
  });

  test.each(["real", "stored"])("erase one user, by their %s id", async (form) => {
    const { operate, runs, ann } = await useMaskingCollector();
    await operate("DELETE", `/api/users/${encodeURIComponent(form === "real" ? "ann@example.com" : ann.user)}`);
    expect((await runs()).map(({ trace_id }) => trace_id)).toEqual([traceId(2)]);
  });
});

test("the bare mask can be neither stopped nor erased, and a stop that matches no run says so", async () => {
  const { operate, send } = await useCollector();
  await send([agentSpan("billing", { attributes: { "user.id": "[REDACTED]" } })]);
  expect((await operate("POST", "/api/stops", { user: "[REDACTED]" })).status).toBe(400);
  expect((await operate("DELETE", "/api/users/%5BREDACTED%5D")).status).toBe(400);
  const hasRuns = async (body) => (await (await operate("POST", "/api/stops", body)).json()).has_runs;
  const stops = [{ agent: "billing" }, { agent: "Billing" }, { agent: "shop" }, { agent: "billing", tenant: "acme" }];
  expect(await Promise.all(stops.map(hasRuns))).toEqual([true, false, false, false]);
});
