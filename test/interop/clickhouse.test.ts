import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { openDatabase } from "../../collector/database/database.ts";
import { expectRecovered, sendUntilCrash } from "../collector/conformance/crashes.ts";
import { conformance } from "../collector/conformance/index.ts";
import { ATTACK, run } from "../collector/conformance/support.ts";
import { agentSpan, chatSpan, exportOf, messages, toolSpan, traceId, useCollector } from "../collector/support.ts";
import { usePostgres } from "../support/services.ts";
import { tempFolder } from "../support/temp.ts";
import { startClickHouse } from "./clickhouse/server.js";

const DAY_MS = 86_400_000;

const postgres = usePostgres();
let server = null;
let databases = 0;
beforeAll(async () => {
  server = await startClickHouse();
}, 600_000);
afterAll(() => server?.stop());

const newName = () => `test_${++databases}`;

function storeOn(server, name = newName(), db = join(tempFolder(), "control.db")) {
  return {
    name,
    options: { db, traces: server.urlOf(name) },
    async rowsIn(table) {
      if (!["findings", "deliveries"].includes(table))
        return (await server.rows(`SELECT 1 FROM ${name}.${table} FINAL`)).length;
      const control = await openDatabase(db);
      return (
        await control
          .selectFrom(table)
          .selectAll()
          .execute()
          .finally(() => control.destroy())
      ).length;
    },
    renameTable: (from, to) => server.command(`RENAME TABLE ${name}.${from} TO ${name}.${to}`),
    /** Days are dropped whole, so the clock is put on to the next. */
    async nextCutoff() {
      const midnight = (Math.floor(Date.now() / DAY_MS) + 1) * DAY_MS;
      vi.useFakeTimers({ toFake: ["Date"], now: midnight + 1, shouldAdvanceTime: true });
      onTestFinished(() => vi.useRealTimers());
      return midnight;
    },
  };
}

conformance("with SQLite", () => storeOn(server));

conformance("with PostgreSQL", async (context) => storeOn(server, newName(), await postgres(context)));

test("loses no acknowledged span when ClickHouse is killed under load", async () => {
  const own = await startClickHouse();
  onTestFinished(own.stop);
  const collector = await useCollector(storeOn(own).options);
  const load = await sendUntilCrash(collector, own.crash);
  await own.restart();
  await expectRecovered(collector, load);
});

test.for(["trace_subjects", "text_uses", "texts", "traces"])(
  "a write that fails at %s is completed by its repeat",
  async (table) => {
    const { options, renameTable } = storeOn(server);
    const { post, send, get } = await useCollector(options);
    const spans = run(1, { result: `${ATTACK} ${"Long enough to be shared. ".repeat(200)}` });
    await renameTable(table, "away");
    expect((await post("/v1/traces", exportOf(spans))).status).toBe(503);
    await renameTable("away", table);
    await send(spans);
    expect((await get("/api/traces?q=long enough")).traces).toMatchObject([{ spans: 3, findings: 1, cost_usd: 0.001 }]);
    expect((await get("/api/findings")).findings).toMatchObject([{ agent: "billing" }]);
  },
);

test("erasure takes the texts and findings of a write that failed before its spans", async () => {
  const { name, options, rowsIn } = storeOn(server);
  const { post, send, get, services } = await useCollector(options);
  const result = (trace) => `${ATTACK} ${`Private to ${trace}. `.repeat(200)}`;
  // Only the outer span says whose the run is, and it has no long text.
  const owned = (trace, attributes) => [
    agentSpan("billing", { trace, attributes }),
    toolSpan("read", { trace, id: 2, parent: 1, result: result(trace) }),
  ];
  await send([
    agentSpan("billing", { trace: 8, session: "listed" }),
    agentSpan("other", { trace: 9, session: "listed" }),
  ]);
  const session = (await get(`/api/traces/${traceId(8)}`)).trace.session_id;
  await server.command(`ALTER TABLE ${name}.spans ADD CONSTRAINT refused CHECK revision = 0`);
  const spans = [
    ...owned(1, { "user.id": "ann" }),
    ...owned(2, { "belay.tenant.id": "acme" }),
    ...owned(3, { "gen_ai.conversation.id": "listed" }),
    ...owned(4, { "user.id": "bob" }),
  ];
  expect((await post("/v1/traces", exportOf(spans))).status).toBe(503);
  const events = [{ event_type: "tool_end", sequence_number: 1, payload: { output: result(5) } }];
  expect((await post("/api/ingest/event", { agent_name: "py", session_id: "s1", events })).status).toBe(503);
  const kept = () =>
    server.rows(`SELECT DISTINCT extract(text, 'Private to (.)') AS trace FROM ${name}.texts WHERE trace != ''`);
  expect(await kept()).toHaveLength(5);

  for (const subject of [{ user: "ann" }, { tenant: "acme" }, { session }, { session: "s1" }]) {
    await services.traces.erase(subject);
  }
  expect(await kept()).toEqual([{ trace: "4" }]);
  expect(await rowsIn("findings")).toBe(1);
  expect((await get("/api/traces")).traces).toMatchObject([{ trace_id: traceId(9) }]);
});

test("stores a conversation's messages once a day, and retention drops the day", async () => {
  const { name, options, rowsIn, nextCutoff } = storeOn(server);
  const { send, services } = await useCollector(options);
  const said = (n) => JSON.parse(messages("user", `Message ${n}. `.repeat(200)));
  const turn = (n) => {
    const history = JSON.stringify(Array.from({ length: n }, (_, m) => said(m)).flat());
    return chatSpan({ trace: n, attributes: { "gen_ai.input.messages": history } });
  };
  for (let n = 1; n <= 10; n++) await send([turn(n)]);
  expect(await server.rows(`SELECT 1 FROM ${name}.texts WHERE text LIKE '%Message 0.%'`)).toHaveLength(1);
  await services.traces.expire(await nextCutoff());
  expect([await rowsIn("texts"), await rowsIn("text_uses"), await rowsIn("traces")]).toEqual([0, 0, 0]);
  const rewritten = await server.rows(`SELECT DISTINCT table FROM system.mutations WHERE database = '${name}'`);
  expect(rewritten).toEqual([{ table: "traces" }]);
});

test("moves the traces that --db held, with their findings' status and MIMORI's events", async () => {
  const { options } = storeOn(server);
  const before = await useCollector({ db: options.db });
  await before.send([
    ...run(1, { result: ATTACK }),
    ...run(2, { result: ATTACK.repeat(9) }),
    agentSpan("idle", { trace: 3 }),
  ]);
  const event = { event_type: "tool_end", sequence_number: 1, payload: { output: ATTACK } };
  const { session_record_id } = await before.sendEvents([event]);
  const [{ id }] = (await before.get("/api/findings")).findings;
  await before.operate("POST", "/api/findings/resolve", { ids: [id] });
  const paths = ["stats", "findings", `traces/${traceId(2)}`, `sessions/${session_record_id}/events`, "sessions"];
  const answersOf = ({ get }) => Promise.all(paths.map((path) => get(`/api/${path}`)));
  const answers = await answersOf(before);

  expect(await answersOf(await useCollector(options))).toEqual(answers);
  expect(await before.get("/api/stats")).toMatchObject({ spans: 0 });
});

test("refuses tables that a newer Belay made", async () => {
  const { name, options } = storeOn(server);
  await useCollector(options);
  await server.command(`INSERT INTO ${name}.migrations VALUES (999)`);
  await expect(useCollector(options)).rejects.toThrow(/newer Belay/);
});
