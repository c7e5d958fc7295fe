import { randomUUID } from "node:crypto";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { stringify } from "yaml";
import { eraseSpooled } from "../../exporter/delivery/erase-spooled.ts";
import { filterPayload } from "../../exporter/delivery/filter-payload.ts";
import { parseFrames } from "../../exporter/delivery/spool-file.ts";
import { readSealed, writeSealed } from "../../gateway/proxy/sealed.ts";
import { eraseStores } from "../../guards/erasure/index.ts";
import { Target } from "../../guards/erasure/target.ts";
import { parsePolicy } from "../../guards/parse-policy.ts";
import { sharedValuesOf } from "../../sdk/shared-values.ts";
import { openLocation, spaceOf } from "../../storage/location.ts";
import { useStores } from "../ledger/stores.ts";
import { FIXTURES, restoreSqlite } from "../released/support.ts";
import { runApp } from "../support/app.ts";
import { chat, replica } from "../support/chat.ts";
import { serve } from "../support/http.ts";
import { callTool, usePipeline } from "../support/pipeline.ts";
import { belay } from "../support/process.ts";
import { usePostgres } from "../support/services.ts";
import { tempFolder } from "../support/temp.ts";
import { agentSpan, feedbackSpan, PATIENTLY, toolSpan, traceId, useCollector } from "./support.ts";

const [postgres, stores] = [usePostgres(), useStores()];

function bytesIn(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1")).join("");
}

describe("the collector", () => {
  const PEOPLE = { acme: [1, "ann", "acme"], globex: [2, "ann", "globex"], bob: [3, "bob", "acme"] };

  /** Each person has a run, feedback on it, a held call with a waiting notice, and a held call that only its trace ties to them. */
  async function filled(db) {
    vi.stubEnv("BELAY_WEBHOOK_SECRET", "shared");
    const collector = await useCollector({ db, webhook: [await serve((_, __, response) => response.destroy())] });
    for (const [who, [trace, user_id, tenant]] of Object.entries(PEOPLE)) {
      const attributes = { "user.id": user_id, "belay.tenant.id": tenant };
      await collector.send([
        agentSpan("shop", { trace, session: `chat-${who}`, attributes }),
        toolSpan("pay", { trace, id: 2, parent: 1, args: { note: `private-${who}` } }),
        feedbackSpan({ trace, score: 0, comment: `private-${who}` }),
      ]);
      for (const owner of [{ user_id, tenant, session_id: `chat-${who}` }, { trace_id: traceId(trace) }]) {
        const ask = { ...owner, tool: "pay", arguments: `"private-${who}"`, reasons: [], timeout_ms: 60_000 };
        await fetch(`${collector.url}/v1/approvals/${randomUUID()}`, { method: "PUT", body: JSON.stringify(ask) });
      }
    }
    return collector;
  }

  async function left({ get, services: { db } }) {
    const count = async (table) => (await db.selectFrom(table).selectAll().execute()).length;
    const runs = (await get("/api/traces")).traces.map(({ session }) => session.replace("chat-", "")).sort();
    const held = (await get("/api/approvals")).approvals.length;
    return [runs, held, await count("deliveries"), await count("feedback")];
  }

  test.each([
    ["users/ann?tenant=acme", ["bob", "globex"]],
    ["users/ann", ["bob"]],
    ["tenants/acme", ["globex"]],
    ["sessions/chat-bob", ["acme", "globex"]],
    ["users/nobody", ["acme", "bob", "globex"]],
  ])("erases %s, and leaves no copy in its file", async (path, kept) => {
    const collector = await filled();
    const gone = 3 - kept.length;
    const answer = await (await collector.operate("DELETE", `/api/${path}`)).json();
    expect(answer).toMatchObject({ traces: gone, approvals: 2 * gone, feedback: gone });
    expect(await left(collector)).toEqual([kept, 2 * kept.length, 2 * kept.length, kept.length]);
    expect((await collector.get("/api/audit")).entries[0].action).toMatch(/\.erase$/);
    // Last, since closing a file drops this process's locks on it.
    const bytes = bytesIn(dirname(collector.db));
    expect(
      Object.keys(PEOPLE)
        .filter((who) => bytes.includes(`private-${who}`))
        .sort(),
    ).toEqual(kept);
  });

  test("erases a trace, and a session by the dashboard's id, in PostgreSQL", async (context) => {
    const collector = await filled(await postgres(context));
    const { session_id } = (await collector.get("/api/traces?user=bob")).traces[0];
    await collector.operate("DELETE", `/api/sessions/${session_id}`);
    await collector.operate("DELETE", `/api/traces/${traceId(1).toUpperCase()}`);
    expect(await left(collector)).toEqual([["globex"], 3, 3, 1]);
    for (const path of ["traces/00000002", "users/ann?tenant="])
      expect((await collector.operate("DELETE", `/api/${path}`)).status).toBe(400);
  });

  test("ends an app's held call, which does not ask again", async () => {
    const collector = await useCollector();
    vi.stubEnv("BELAY_COLLECTOR_URL", collector.url);
    usePipeline({ policy: 'tools: { pay: { approve_if: "true" } }' });
    const held = callTool("pay", { note: "private" }, undefined, { user: { id: "ann" } }).catch((error) => error.guard);
    await vi.waitUntil(async () => (await collector.get("/api/approvals")).approvals.length > 0, PATIENTLY);
    await collector.operate("DELETE", "/api/users/ann");
    expect(await held).toBe("approval");
    expect((await collector.get("/api/approvals?status=all")).approvals).toMatchObject([
      { status: "withdrawn", user_id: null },
    ]);
    expect(bytesIn(dirname(collector.db))).not.toContain("private");
  });

  test("erases from its own policy's ledger, and a call that is still open", async () => {
    const path = join(tempFolder(), "ledger.db");
    const policy = parsePolicy(`action_ledger: { path: ${path} }\ntools: { pay: { ledger: true, id_from: [order] } }`);
    const { post, operate, get } = await useCollector({ policy });
    const call = (order) => ({
      tool: "pay",
      arguments: { order, note: "private" },
      user: { id: "ann" },
      call_id: order,
    });
    for (const order of ["a", "b"]) await post("/v1/guard/tool-call", call(order));
    await post("/v1/guard/tool-result", { ...call("a"), result: "private" });
    expect((await operate("DELETE", "/api/users/ann")).status).toBe(200);
    expect((await get("/api/traces")).traces).toEqual([]);
    expect(await (await post("/v1/guard/tool-call", call("a"))).json()).toMatchObject({
      action: "deny",
      guard: "ledger",
    });
    expect(bytesIn(dirname(path))).not.toContain("private");
  });
});

describe("an app's own store", () => {
  const APP = `
    const { memory, onApproval, session, tool, withState } = await load("belay-otel");
    onApproval(({ tenant }) => ({ approved: true, note: "private-" + tenant }));
    const pay = tool("pay", ({ order }) => "private-" + order);
    for (const tenant of ["acme", "globex"]) {
      const id = "chat-" + tenant;
      const known = await memory.get(id);
      const paid = await session({ id, user: "ann", tenant }, async () => {
        const result = await pay({ order: tenant, note: "private-" + tenant }).catch((error) => error.reason);
        await withState("job-" + tenant, (run) => run.record({ note: "private-" + tenant }));
        return result;
      });
      await memory.set(id, ["private-" + tenant]);
      console.log(known.length, paid);
    }`;
  const SPACES = ["action", "session", "session_item", "approval", "state_flush", "memory"];

  test.for(["file", "redis", "postgres"])(
    "in %s loses a user's data, and still refuses a repeat",
    async (kind, context) => {
      const [collector, action_ledger] = [await useCollector(), await stores[kind](context)];
      const pay = { ledger: true, id_from: ["order"], approve_if: "true", max_calls: 5 };
      const options = { policy: stringify({ action_ledger, tools: { pay } }), preload: false, env: collector.env };
      const { folder, stdout } = await runApp(APP, options);
      expect(stdout).toBe("0 private-acme\n0 private-globex\n");

      const env = { ...collector.env, BELAY_STATE_DIR: join(folder, ".state") };
      const erased = await belay(["erase", "--user", "ann", "--tenant", "acme", "--json"], { cwd: folder, env });
      expect(erased.code, erased.stderr).toBe(0);
      expect(JSON.parse(erased.stdout).places[1].erased).toEqual({
        "ledger results": 1,
        "held approvals": 1,
        "saved states": 1,
        memories: 1,
        sessions: 1,
      });
      let stored = kind === "file" ? bytesIn(dirname(action_ledger.path)) : "";
      const location = openLocation(action_ledger, folder, "test");
      for (const space of SPACES)
        for await (const { value } of location.backend.scan(spaceOf(location, space))) stored += value;
      expect([stored.includes("acme"), stored.includes("private-globex")]).toEqual([false, true]);
      expect((await runApp(APP, { ...options, folder })).stdout).toBe(
        "0 this call has already run\n1 private-globex\n",
      );
    },
  );

  test("that the first release wrote loses a session, and keeps the rest", async () => {
    const policy = parsePolicy(`action_ledger: { path: ${restoreSqlite("ledger/sqlite.db.gz")} }`);
    const erase = async (session) => (await eraseStores(policy, new Target({ session })))[0];
    expect(await erase("tainted")).toMatchObject({ erased: { sessions: 1 } });
    expect((await erase("thread-1")).erased).toMatchObject({ memories: 1, "ledger results": 2 });
    expect((await erase("import-1")).erased).toEqual({ "saved states": 1 });
    expect((await erase("thread-1")).erased).toEqual({});
  });

  test("loses the records of a user's conversations with no session id, and of their calls at the proxy", async (context) => {
    const text = stringify({ sessions: await stores.file(context), tools: { pay: { max_calls: 1 } } });
    const values = sharedValuesOf(parsePolicy(text));
    for (const id of ["ann", "bob"]) {
      await chat([replica(text)], [{ say: "Pay", calls: [["pay", {}]] }], { identity: { user: { id } } });
      await writeSealed(values, id, "call", { user: { id } });
    }
    const erase = async (user) => (await eraseStores(parsePolicy(text), new Target({ user })))[0].erased;
    const erased = await erase("ann");
    expect(erased["conversation records"]).toBeGreaterThan(1);
    expect([await readSealed(values, "ann"), await readSealed(values, "bob")]).toEqual([undefined, "call"]);
    expect(await erase("bob")).toEqual(erased);
  });

  test("is not called erased while one of the user's calls is running", async (context) => {
    const text = stringify({ action_ledger: await stores.file(context), tools: { pay: { ledger: true } } });
    usePipeline({ policy: text });
    const erase = async () => (await eraseStores(parsePolicy(text), new Target({ user: "ann" })))[0].problem;
    expect(await callTool("pay", {}, erase, { user: { id: "ann" }, sessionId: "s" })).toContain("still running");
    expect(await erase()).toBeUndefined();
  });
});

describe("the spool", () => {
  const spansIn = (root) =>
    readdirSync(root, { recursive: true })
      .filter((name) => name.endsWith(".v1"))
      .flatMap((name) => {
        const [spans, { payload }] = [[], parseFrames(readFileSync(join(root, name)))];
        filterPayload(payload, (span) => spans.push(span));
        expect(payload.count).toBe(spans.length);
        return spans;
      });

  test.each(["http/protobuf", "http/json"])("loses a user's spans in %s, and sends the others", async (protocol) => {
    const bodies = [];
    let status = 503;
    const url = await serve((_, body, response) =>
      response.writeHead(status).end(void (status === 200 && bodies.push(body))),
    );
    const env = {
      OTEL_EXPORTER_OTLP_ENDPOINT: url,
      OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
      BELAY_EXIT_TIMEOUT_MS: "100",
    };
    const { folder } = await runApp(
      `const { agent, session, tool } = await load("belay-otel");
      for (const user of ["ann", "bob"]) await agent("for-" + user, () => session({ user }, () => tool("pay", () => 1)({})));`,
      { env, preload: false },
    );
    const state = join(folder, ".state");
    const { code, stdout } = await belay(["erase", "--user", "ann", "--only", "app"], {
      cwd: folder,
      env: { BELAY_STATE_DIR: state },
    });
    expect([code, stdout]).toEqual([0, expect.stringContaining("erased spans 2")]);
    expect(spansIn(join(state, "spool")).map(({ user }) => user)).toEqual(["bob", undefined]);
    expect(bytesIn(state)).not.toContain("for-ann");
    status = 200;
    await runApp('await (await load("belay-otel")).flush();', { env, folder, preload: false });
    expect(String(Buffer.concat(bodies))).toContain("for-bob");
  });

  test("of the first release loses a trace", async () => {
    const root = tempFolder();
    cpSync(join(FIXTURES, "spool"), root, { recursive: true });
    const [{ trace }] = spansIn(root);
    expect(await eraseSpooled(root, () => false)).toBe(0);
    expect(await eraseSpooled(root, (span) => span.trace === trace)).toBe(2);
    expect(spansIn(root)).toEqual([]);
  });
});

test("belay erase fails for each place that it did not reach, and still does the others", async () => {
  const closed = await serve((_, __, response) => response.destroy());
  const cwd = tempFolder({ "belay.yaml": "action_ledger: { path: elsewhere.db }\ntools: { pay: { ledger: true } }" });
  const env = { BELAY_COLLECTOR_URL: closed, BELAY_STATE_DIR: cwd };
  const { code, stderr } = await belay(["erase", "--user", "ann"], { cwd, env });
  expect(code).toBe(1);
  expect(stderr).toMatch(/collector: NOT ERASED: no collector answers.*\n.*elsewhere.db: NOT ERASED: there is no such/);
  expect(readdirSync(cwd)).toEqual(["belay.yaml"]);
});
