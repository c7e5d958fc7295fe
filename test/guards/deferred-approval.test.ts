import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { defineGuard } from "../../core/pipeline/guard.ts";
import { deny } from "../../core/pipeline/verdict.ts";
import { createRuntime, runtime, withIdentity } from "../../core/runtime.ts";
import { ServerRequest } from "../../core/server-request.ts";
import { enforcementOf } from "../../guards/index.ts";
import { parsePolicy } from "../../guards/parse-policy.ts";
import { approverInCodeOf } from "../../guards/tools/approval/approver.ts";
import { on } from "../../sdk/events/index.ts";
import { Records } from "../../storage/records/index.ts";
import { useCollector } from "../collector/support.ts";
import { useStores } from "../ledger/stores.ts";
import { runApp, startApp } from "../support/app.ts";
import { callTool, usePipeline } from "../support/pipeline.ts";
import { belay } from "../support/process.ts";
import { usePostgres } from "../support/services.ts";
import { tempFolder } from "../support/temp.ts";
import { inRun, useClock } from "./support.ts";

const SOON = { timeout: 30_000, interval: 20 };
const RULES = "tools: { pay: { approve_if: args.amount > 100, message: Never. } }";
const ARGS = { amount: 500, password: "hunter2" };
const postgres = usePostgres();
const stores = useStores();

/** Someone who decides: `asked()` lists the open requests, and `decide` answers one. */
async function person(db) {
  const collector = await useCollector({ db });
  vi.stubEnv("BELAY_COLLECTOR_URL", collector.url);
  return {
    ...collector,
    policy: "",
    asked: async () => (await collector.get("/api/approvals")).approvals.map(({ id }) => id),
    decide: (id, approved, note) =>
      collector.operate("POST", `/api/approvals/${id}/${approved ? "approve" : "deny"}`, { note }),
  };
}

function handler(sessions = { path: `${tempFolder()}/state.db` }) {
  const questions = new Map();
  return {
    policy: `sessions: ${JSON.stringify(sessions)}`,
    approver: ({ id }) => new Promise((answer) => questions.set(id, answer)),
    asked: async () => [...questions.keys()],
    async decide(id, approved, note) {
      const swap = vi.spyOn(Records.prototype, "swap");
      questions.get(id)({ approved, note, by: "operator" });
      questions.delete(id);
      await vi.waitUntil(() => swap.mock.settledResults.some(({ value }) => value), { ...SOON, interval: 1 });
      swap.mockRestore();
    },
  };
}

/** `pay` runs on this process's runtime, and `replica()` gives a `pay` that shares only the stores with it. */
function deploy(decider, { approval = "{ wait: 0 }", guards = [] } = {}) {
  const policy = `${RULES}\napproval: ${approval}\n${decider.policy}`;
  const { spans } = usePipeline({ policy, guards });
  approverInCodeOf(runtime).current = decider.approver;
  onTestFinished(() => {
    approverInCodeOf(runtime).current = undefined;
  });
  const body = vi.fn(() => "paid");
  const payOn =
    (host) =>
    (identity = { user: { id: "ann" } }, args = ARGS, more = {}) =>
      withIdentity(identity, () => callTool("pay", args, body, { runtime: host, ...more })).catch((error) => error);
  function replica(text = policy) {
    const other = createRuntime(runtime.tracing);
    other.enforcement = enforcementOf({ ...parsePolicy(text), state: other.state });
    approverInCodeOf(other).current = decider.approver;
    return payOn(other);
  }
  return { pay: payOn(runtime), replica, body, policy, spans };
}

describe.each([
  ["a collector on SQLite", () => person()],
  ["a collector on PostgreSQL", async (context) => person(await postgres(context))],
  ["a handler in code", () => handler()],
  ["a handler on Redis", async (context) => handler(await stores.redis(context))],
  ["a handler on PostgreSQL", async (context) => handler(await stores.postgres(context))],
])("with %s", (_, start) => {
  test("a pending call's approval serves one identical call of that user, on any replica", async (context) => {
    const decider = await start(context);
    const { pay, replica, body, spans } = deploy(decider);
    const ann = { user: { id: "ann" }, tenant: "acme" };
    const [first, ...joined] = await Promise.all([pay({ ...ann, sessionId: "monday" }), pay(ann), replica()(ann)]);
    expect(first).toMatchObject({
      name: "VetoError",
      message: expect.stringMatching(/is pending\. It was not refused/),
    });
    expect(joined.map(({ approvalId }) => approvalId)).toEqual([first.approvalId, first.approvalId]);
    expect(await decider.asked()).toEqual([first.approvalId]);
    expect(spans()[0].attributes).toMatchObject({ "belay.approval.status": "pending", "belay.guard.action": "deny" });
    await decider.decide(first.approvalId, true);

    const others = [
      await pay({ ...ann, user: { id: "bob" }, sessionId: "monday" }),
      await pay({ ...ann, tenant: "other" }),
      await pay({ tenant: "acme", sessionId: "monday" }),
      await pay({ tenant: "acme", sessionId: "ann" }),
      await pay(ann, { ...ARGS, amount: 501 }),
      await pay(ann, { ...ARGS, password: "another" }),
    ];
    expect(new Set([first, ...others].map(({ approvalId }) => approvalId ?? first.approvalId)).size).toBe(7);
    expect(body).not.toHaveBeenCalled();

    const retry = (call) => call({ ...ann, sessionId: "tuesday" }, { password: "hunter2", amount: 500 });
    await Promise.all([replica(), replica(), replica(), replica()].map(retry));
    expect(body).toHaveBeenCalledOnce();
    expect((await retry(pay)).approvalId).toSatisfy((id) => id && id !== first.approvalId);
  });

  test("a denial is told once, and an approval outlasts a rule or a later stage that stops the call", async (context) => {
    const decider = await start(context);
    const claim = vi.fn();
    const { pay, replica, policy } = deploy(decider, { guards: [defineGuard({ name: "late", tool: { claim } })] });
    await decider.decide((await pay()).approvalId, false, "Ask for an invoice.");
    const refused = await pay();
    expect([refused.approvalId, refused.message]).toEqual([undefined, expect.stringContaining("Ask for an invoice.")]);

    await decider.decide((await pay()).approvalId, true);
    expect((await replica(policy.replace("message", "deny_if: 'true', message"))()).guard).toBe("deny_if");
    claim.mockReturnValueOnce(deny("not now"));
    expect((await pay()).guard).toBe("late");
    const pause = new Error("interrupt");
    const pausing = () => callTool("pay", ARGS, () => Promise.reject(pause), { isControlFlow: () => true });
    await expect(withIdentity({ user: { id: "ann" } }, pausing)).rejects.toBe(pause);
    expect(await pay()).toBe("paid");
  });

  test("a request and an unused approval lapse at the timeout", async (context) => {
    const decider = await start(context);
    const { pay, body } = deploy(decider, { approval: "{ wait: 0, timeout: 60 }" });
    const pass = useClock();
    const ids = [(await pay()).approvalId];
    pass(61);
    ids.push((await pay()).approvalId);
    await decider.decide(ids[1], true);
    pass(61);
    ids.push((await pay()).approvalId);
    expect([new Set(ids.filter(Boolean)).size, body.mock.calls]).toEqual([3, []]);
    if (decider.get) expect((await decider.get("/api/approvals?status=expired")).approvals).toHaveLength(2);
  });

  test.for(["aborts", "loses its client"])(
    "with only a timeout, a caller that %s leaves its request open",
    async (how, context) => {
      const decider = await start(context);
      const { pay } = deploy(decider, { approval: "{ timeout: 600 }" });
      const [caller, serverRequest, sessionId] = [new AbortController(), new ServerRequest(), randomUUID()];
      const held = pay({ sessionId, serverRequest }, ARGS, { signal: caller.signal });
      const id = await vi.waitUntil(async () => (await decider.asked())[0], SOON);
      // The agent has heard of its request once it waits for a second time.
      const joined = pay({ sessionId }, ARGS, { signal: AbortSignal.timeout(300) });
      expect((await joined).approvalId).toBe(id);
      if (how === "aborts") caller.abort();
      else serverRequest.end("abandoned");
      expect((await held).approvalId).toBe(id);
      await decider.decide(id, true);
      expect(await pay({ sessionId })).toBe("paid");
    },
  );

  test("with no user or session, an approval stays with its script, run or request", async (context) => {
    const decider = await start(context);
    const { pay, replica, body } = deploy(decider);
    const args = { amount: 500, order: randomUUID() };
    const served = { serverRequest: new ServerRequest() };
    const firsts = [await pay({}, args), await pay(served, args), await inRun("agent", () => pay({}, args))];
    for (const { approvalId } of firsts) await decider.decide(approvalId, true);
    await replica()({}, args);
    await pay({ serverRequest: new ServerRequest() }, args);
    await inRun("agent", () => pay({}, args));
    expect(body).not.toHaveBeenCalled();
    expect([await pay({}, args), await pay(served, args)]).toEqual(["paid", "paid"]);
  });

  test("the app hears of a pending call and of its decision, and resumes", async (context) => {
    const decider = await start(context);
    const { pay } = deploy(decider);
    const [pending, decided] = [vi.fn(), vi.fn(({ userId, tenant }) => pay({ user: { id: userId }, tenant }))];
    onTestFinished(on("approval:pending", pending));
    onTestFinished(on("approval:decided", decided));
    const { approvalId: id } = await pay({ user: { id: "ann" }, tenant: "acme", sessionId: "thread" });
    expect(pending.mock.calls).toMatchObject([[{ id, tool: "pay", arguments: ARGS }]]);
    await decider.decide(id, true);
    await vi.waitUntil(() => decided.mock.calls.length, SOON);
    expect(decided.mock.calls).toMatchObject([[{ id, approved: true, by: "operator", sessionId: "thread" }]]);
    expect(await decided.mock.results[0].value).toBe("paid");
  });
});

test("however calls and decisions interleave on two replicas, each approval runs one call of its own user", async () => {
  const step = fc.record({
    user: fc.nat(1),
    amount: fc.constantFrom(200, 300),
    decision: fc.option(fc.boolean(), { freq: 3 }),
  });
  const decider = handler();
  const { replica } = deploy({ ...decider, policy: `${decider.policy}\nloop_guard: false` });
  const replicas = [replica(), replica()];
  const property = fc.asyncProperty(fc.array(step, { maxLength: 12, size: "max" }), async (steps) => {
    const [tenant, approved] = [randomUUID(), new Set()];
    for (const { user, amount, decision } of steps) {
      const call = (pay) => pay({ user: { id: `u${user}` }, tenant }, { amount });
      const answers = await Promise.all(replicas.map(call));
      expect(answers.filter((answer) => answer === "paid")).toHaveLength(Number(approved.delete(`${user} ${amount}`)));
      const id = answers.find(({ approvalId }) => approvalId)?.approvalId;
      if (!id || decision === null) continue;
      await decider.decide(id, decision);
      if (decision) approved.add(`${user} ${amount}`);
    }
  });
  await fc.assert(property, { seed: 7, numRuns: 20 });
});

test("a handler in a new process is asked again under the same id", async () => {
  const decider = handler();
  const { pay, replica } = deploy(decider);
  const { approvalId } = await pay();
  decider.approver = vi.fn(() => true);
  const restarted = replica();
  await vi.waitUntil(async () => (await restarted()) === "paid", SOON);
  expect(decider.approver.mock.calls).toMatchObject([[{ id: approvalId }]]);
});

test("with BELAY_SESSION_SECRET, only a process that has it can make a held call's digest", async () => {
  const { pay, replica } = deploy(handler());
  const idWith = async (secret, call) => vi.stubEnv("BELAY_SESSION_SECRET", secret) && (await call()).approvalId;
  const id = await idWith("one", pay);
  expect(await idWith("one", replica())).toBe(id);
  expect([await idWith("two", replica()), await idWith("", replica())]).not.toContain(id);
});

test("in a worker that names nobody, one job's approval does not serve another's identical call", async () => {
  const source = `
    const { onApproval } = await load("belay-otel");
    const client = new (await load("openai")).default();
    const answers = [];
    onApproval(() => new Promise((answer) => answers.push(answer)));
    const job = (name, messages = []) => async (content) => {
      messages.push({ role: "user", content });
      const { message } = (await client.chat.completions.create({ model: "gpt-4o", messages })).choices[0];
      messages.push(message);
      console.log(name, message.tool_calls ? "paid" : "pending");
    };
    const [ann, bob] = [job("ann"), job("bob")];
    await ann("Pay.");
    await ann("Is it decided?");
    console.log(answers.length);
    answers[0](true);
    await new Promise((resolve) => setImmediate(resolve));
    await bob("Pay.");
    await ann("Try again.");`;
  const turns = (_, n) => ({ calls: [{ id: `call_${n}`, name: "pay", args: ARGS }] });
  const run = await runApp(source, { policy: `${RULES}\napproval: { wait: 0 }\nloop_guard: false`, turns });
  expect(run.stdout).toBe("ann pending\nann pending\n1\nbob pending\nann paid\n");
});

describe("the collector's record", () => {
  test("follows a call whose agent is killed, and a hand-written loop uses the approval", async () => {
    const { env, get, decide, asked } = await person();
    const source = `
      const { on, session } = await load("belay-otel");
      const client = new (await load("openai")).default();
      on("approval:pending", ({ id }) => console.log("pending", id));
      const leaving = new AbortController();
      const { signal } = leaving;
      process.once("SIGUSR2", () => leaving.abort());
      const request = { model: "gpt-4o", messages: [{ role: "user", content: "Pay." }] };
      const reply = await session({ user: { id: "ann" } }, () => client.chat.completions.create(request, { signal }));
      console.log(reply.choices[0].message.tool_calls ? "paid" : reply.choices[0].message.content);`;
    const turns = [{ calls: [{ id: "call_1", name: "pay", args: ARGS }] }];
    const run = () => startApp(source, { policy: RULES, turns, env: { BELAY_COLLECTOR_URL: env.BELAY_COLLECTOR_URL } });
    const killed = await run();
    await vi.waitUntil(() => killed.output.stderr.includes("waiting for approval"), SOON);
    const [id] = await asked();
    const record = () => get(`/api/approvals/${id}`);
    expect(await record()).toMatchObject({ status: "pending", caller: "waiting", user_id: "ann" });
    killed.child.kill("SIGKILL");
    await vi.waitUntil(async () => (await record()).caller === "gone", SOON);
    expect((await belay(["approvals"], { env })).stdout).toMatch(/pay .* ann .*pending, caller gone/);

    const aborted = await run();
    await vi.waitUntil(async () => (await record()).caller === "waiting", SOON);
    aborted.child.kill("SIGUSR2");
    expect((await aborted.done).stdout).toMatch(new RegExp(`^pending ${id}\n.*${id} is pending`));
    await decide(id, true);
    expect(await record()).toMatchObject({ status: "approved", used_ms: null });
    expect((await (await run()).done).stdout).toBe("paid\n");
    expect(await record()).toMatchObject({ status: "used", used_ms: expect.any(Number) });
  });

  test("calls a timeout expired", async () => {
    const decider = await person();
    const { pay } = deploy(decider, { approval: "{ timeout: 1 }" });
    const refusals = await Promise.all([pay({}), pay()]);
    expect(refusals.map(({ reason }) => reason)).toEqual(Array(2).fill(expect.stringContaining("within 1 s")));
    const statuses = async () => (await decider.get("/api/approvals?status=all")).approvals.map(({ status }) => status);
    await vi.waitFor(async () => expect(await statuses()).toEqual(["expired", "expired"]), SOON);
  });

  test("gives a late decision to one listener, and to another if that one dies", async () => {
    const decider = await person();
    const { pay } = deploy(decider);
    const pass = useClock();
    const { approvalId: id } = await pay();
    await decider.decide(id, false);
    const notices = async (acknowledged) =>
      (await (await decider.post("/v1/approvals/notices", { acknowledged })).json()).approvals;
    expect((await Promise.all([notices(), notices()])).flat()).toMatchObject([{ id, status: "denied" }]);
    pass(31);
    expect([(await notices()).length, await notices([id])]).toEqual([1, []]);
    pass(31);
    expect(await notices()).toEqual([]);
  });

  test("is shared by ingest keys of one name, and by no others", async () => {
    const decider = await person();
    const { pay } = deploy(decider);
    const payWithNewKey = async (name) => {
      vi.stubEnv("BELAY_INGEST_KEY", (await (await decider.operate("POST", "/api/keys", { name })).json()).key);
      return pay();
    };
    await decider.decide((await payWithNewKey("production")).approvalId, true);
    expect((await payWithNewKey("staging")).approvalId).toBeDefined();
    expect(await payWithNewKey("production")).toBe("paid");
  });
});

test("the decision endpoint defers across collectors, and a webhook tells of the decision", async (context) => {
  const posts = [];
  const receiver = createServer(async (request, response) =>
    response.end(void posts.push(JSON.parse(await text(request)))),
  );
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void receiver.close());
  vi.stubEnv("BELAY_WEBHOOK_SECRET", "a-secret-for-tests");
  const options = {
    db: await postgres(context),
    policy: parsePolicy(`${RULES}\napproval: { wait: 0 }`),
    webhook: [`http://127.0.0.1:${receiver.address().port}`],
  };
  const [a, b] = [await useCollector(options), await useCollector(options)];
  const ask = async ({ post }, more = { session_id: "thread" }) =>
    (await post("/v1/guard/tool-call", { tool: "pay", arguments: ARGS, ...more })).json();
  const { approval_id: id, ...answer } = await ask(a);
  expect(answer).toMatchObject({ action: "deny", message: expect.stringContaining(`${id} is pending`) });
  await b.operate("POST", `/api/approvals/${id}/approve`, {});
  await vi.waitUntil(() => posts.length > 1, SOON);
  expect(posts.filter(({ type }) => type !== "held")).toMatchObject([
    {
      type: "approval",
      text: expect.stringContaining(`/approvals/${id}`),
      approval: { id, status: "approved", session_id: "thread" },
    },
  ]);
  expect(JSON.stringify(posts)).not.toContain("amount");
  const answers = await Promise.all([a, b, a, b, a, b].map((collector) => ask(collector)));
  expect(answers.filter(({ action }) => action === "allow")).toHaveLength(1);

  await a.operate("POST", `/api/approvals/${(await ask(a, {})).approval_id}/approve`, {});
  expect((await ask(a, {})).action).toBe("deny");
});
