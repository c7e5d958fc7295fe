import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { onApproval } from "../../sdk/approvals.ts";
import { startApp } from "../support/app.ts";
import { callTool, usePipeline } from "../support/pipeline.ts";
import { belay, startServe } from "../support/process.ts";
import { usePostgres } from "../support/services.ts";
import { tempFolder } from "../support/temp.ts";
import { outcome, refusal } from "./support.ts";

const POLICY = "tools: { pay: { approve_if: args.amount > 100, deny_if: args.amount > 1000 } }";

describe("a handler in code", () => {
  function handled(handler, policy = POLICY) {
    const approver = vi.fn(handler);
    onTestFinished(onApproval(approver));
    return { approver, ...usePipeline({ policy }) };
  }

  test("is asked for each held call, never for a denied one, and is recorded", async () => {
    const { approver, spans } = handled(async () => ({ approved: true, by: "dana" }));
    const outcomes = await Promise.all([5, 500, 500, 5000].map((amount) => outcome(callTool("pay", { amount }))));
    expect(outcomes).toEqual(["done", "done", "done", "deny_if"]);
    expect(approver.mock.calls.map(([request]) => request.arguments.amount)).toEqual([500, 500]);
    expect(
      spans()
        .map(({ attributes }) => attributes["belay.approval.decided_by"])
        .filter(Boolean),
    ).toEqual(["dana", "dana"]);
  });

  test.each([
    [() => ({ approved: false, note: "Too much." }), "refused. Too much."],
    [() => "yes", "refused"],
    [() => undefined, "refused"],
    [() => Promise.reject(new RangeError()), "failed (RangeError)"],
    [(request) => Boolean(Object.assign(request.arguments, { amount: 9000 })), "arguments changed"],
    [() => new Promise(() => {}), "within 0.05 s"],
  ])("denies in case %#", async (handler, message) => {
    handled(handler, `${POLICY}\napproval: { timeout: 0.05 }`);
    const body = vi.fn();
    expect(await refusal(callTool("pay", { amount: 500 }, body))).toContain(message);
    expect(body).not.toHaveBeenCalled();
  });

  test("does not cover other values that an inner layer passes on", async () => {
    const { approver } = handled(({ arguments: { amount } }) => amount !== 900);
    const passOn = (amount) =>
      outcome(callTool("pay", { amount: 500 }, () => callTool("pay", { amount }, () => "paid", { layer: "inner" })));
    expect([await passOn(500), await passOn(600), await passOn(900)]).toEqual(["paid", "paid", "approval"]);
    expect(approver).toHaveBeenCalledTimes(5);
  });

  test("stops waiting when the caller does", async () => {
    const caller = new AbortController();
    const { approver } = handled(() => new Promise(() => caller.abort()));
    expect(await refusal(callTool("pay", { amount: 500 }, undefined, { signal: caller.signal }))).toContain(
      "stopped waiting",
    );
    expect(approver.mock.calls[0][0].signal.aborted).toBe(true);
  });

  test("is not asked in audit mode, and with nobody to ask the call is denied", async () => {
    usePipeline({ policy: POLICY });
    expect(await outcome(callTool("pay", { amount: 500 }))).toBe("approve_if");
    const { approver } = handled(() => false, `${POLICY}\nmode: audit`);
    expect([await callTool("pay", { amount: 500 }), approver.mock.calls]).toEqual(["done", []]);
  });
});

describe("a person through the collector", () => {
  const postgres = usePostgres();
  const PAY = `const pay = (await load("belay-otel")).tool("pay", () => "paid");
    for (const amount of AMOUNTS) console.log(await pay({ amount, password: "hunter2" }).catch((error) => error.message));`;
  const pending = (server) =>
    vi.waitUntil(async () => (await server.get("/api/approvals")).approvals[0], { timeout: 60_000 });

  test.for(["sqlite", "postgres"])("decides once, across a restart, on %s", async (kind, context) => {
    const state = tempFolder();
    const db = ["--db", kind === "sqlite" ? join(state, "db") : await postgres(context)];
    const first = await startServe(state, { args: db });
    const app = await startApp(PAY.replace("AMOUNTS", "[500, 500]"), {
      policy: POLICY,
      env: { BELAY_COLLECTOR_URL: first.url },
    });
    const held = await pending(first);
    expect(held).toMatchObject({ tool: "pay", arguments: { amount: 500, password: "[REDACTED]" } });
    first.child.kill("SIGKILL");
    await first.done;

    const second = await startServe(state, { args: [...db, "--port", new URL(first.url).port] });
    const run = (...args) => belay(["approvals", ...args], { env: second.env });
    expect((await run()).stdout).toMatch(/pay .*pending.*"amount":500/);
    expect((await run("approve", held.id.slice(0, 8), "--by", "dana")).stdout).toContain("approved by operator");
    await app.printed(/paid/);
    expect(await run("deny", held.id)).toMatchObject({ code: 1, stderr: expect.stringContaining("it was used") });
    const token = (
      await belay(["operators", "create", "eli", "--role", "approver"], { env: second.env })
    ).stdout.trim();
    await belay(["approvals", "deny", (await pending(second)).id, "--note", "Once is enough."], {
      env: { ...second.env, BELAY_OPERATOR_TOKEN: token },
    });

    expect((await app.done).stdout).toMatch(/^paid\n.*refused. Once is enough.\n$/);
    expect(JSON.parse((await run("--all", "--json")).stdout).map(({ decided_by }) => decided_by)).toEqual([
      "eli",
      "operator",
    ]);
    expect(app.sink.spans.map(({ attributes }) => attributes["belay.approval.decided_by"])).toEqual([
      "operator",
      "eli",
    ]);
  });

  test("an ingest key may ask but never decide, and a call that timed out cannot be approved", async () => {
    const server = await startServe(tempFolder());
    const send = (token, method, path, body) =>
      fetch(server.url + path, { method, headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(body) });
    const operator = server.env.BELAY_ADMIN_TOKEN;
    const newKey = async () => (await (await send(operator, "POST", "/api/keys", { name: "agent" })).json()).key;
    const [key, otherKey, id] = [await newKey(), await newKey(), randomUUID()];
    const ask = { tool: "pay", arguments: "{}", reasons: [], timeout_ms: 600_000, status: "approved" };
    expect(await (await send(key, "PUT", `/v1/approvals/${id}`, ask)).json()).toMatchObject({ status: "pending" });
    const refused = await Promise.all([
      send(key, "POST", `/api/approvals/${id}/approve`),
      send(key, "GET", "/api/approvals"),
      send(key, "PUT", `/v1/approvals/${id}`, { ...ask, arguments: "[]" }),
      send(otherKey, "DELETE", `/v1/approvals/${id}`),
      send(key, "PUT", `/v1/approvals/${randomUUID()}`, { ...ask, arguments: "{" }),
    ]);
    expect(refused.map(({ status }) => status)).toEqual([401, 401, 409, 404, 400]);
    await send(key, "DELETE", `/v1/approvals/${id}`);
    expect((await server.get(`/api/approvals/${id}`)).status).toBe("withdrawn");

    const late = randomUUID();
    const waited = await send(key, "PUT", `/v1/approvals/${late}?wait=60`, { ...ask, timeout_ms: 1 });
    expect(await waited.json()).toMatchObject({ status: "expired" });
    expect((await send(operator, "POST", `/api/approvals/${late}/approve`)).status).toBe(409);

    await send(operator, "DELETE", `/api/keys/${key.slice(0, 12)}`);
    const env = { BELAY_COLLECTOR_URL: server.url, BELAY_INGEST_KEY: key };
    const app = await startApp(PAY.replace("AMOUNTS", "[500]"), { policy: POLICY, env });
    expect(await app.done).toMatchObject({
      stdout: expect.stringContaining("blocked"),
      stderr: expect.stringContaining("BELAY_INGEST_KEY"),
    });
  });
});
