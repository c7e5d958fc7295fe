import fc from "fast-check";
import pg from "pg";
import { expect, onTestFinished, test, vi } from "vitest";
import { ATTACK } from "../../../test/collector/conformance/support.ts";
import { agentSpan, exportOf, PATIENTLY, toolSpan, traceId, useCollector } from "../../../test/collector/support.ts";
import { usePostgres } from "../../../test/support/services.ts";

const postgres = usePostgres();

/** Runs have an agent, a session, a minute, a resource, a finding's rule and a long text in common. */
const runOf = (trace, text = "shared", id = 2) => [
  agentSpan("billing", { trace, session: "s1" }),
  toolSpan("pay", { trace, id, parent: 1, result: `${`A ${text} result. `.repeat(120)}${ATTACK}` }),
];

test("with PostgreSQL, a writer waits only for another of the same trace", async (context) => {
  const db = await postgres(context);
  const [first, second] = [await useCollector({ db }), await useCollector({ db })];
  await first.send(runOf(1, "stored"));
  const client = new pg.Client(db);
  await client.connect();
  onTestFinished(() => client.end());
  // Holds one commit after all its writes, with every lock that it took.
  await client.query(`
    CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(7); RETURN NULL; END';
    CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON traces INITIALLY DEFERRED FOR EACH ROW
      WHEN (NEW.trace_id = '${traceId(2)}') EXECUTE FUNCTION hold();
    SELECT pg_advisory_lock(7)`);
  const waiting = async (count) => (await client.query("SELECT 1 FROM pg_locks WHERE NOT granted")).rowCount === count;
  const held = first.send([...runOf(2), ...runOf(3, "stored")]);
  await vi.waitUntil(() => waiting(1), PATIENTLY);

  await second.send([...runOf(4), ...runOf(5, "stored"), ...runOf(1, "shared", 3)]);
  await second.services.traces.maintain();
  expect(await second.get("/api/stats")).toMatchObject({ traces: 3, spans: 7, findings: 4 });
  const same = second.send(runOf(2));
  await vi.waitUntil(() => waiting(2), PATIENTLY);
  await client.query("SELECT pg_advisory_unlock(7)");
  await Promise.all([held, same]);

  expect(await first.get("/api/overview")).toMatchObject({
    totals: { runs: 5, spans: 11 },
    open_findings: { high: 6 },
  });
  expect((await first.get("/api/sessions")).sessions).toMatchObject([{ runs: 5 }]);
  expect((await first.get("/api/traces?q=a shared result")).traces).toHaveLength(3);
});

test("with PostgreSQL, writers, erasures and indexers that cross each other do not deadlock", async (context) => {
  const db = await postgres(context);
  const collectors = [await useCollector({ db }), await useCollector({ db }), await useCollector({ db })];
  const numbers = Array.from({ length: 12 }, (_, n) => n + 1);
  const orders = fc.sample(fc.shuffledSubarray(numbers, { minLength: 12 }), { seed: 2, numRuns: 15 });
  const statuses = await Promise.all(
    collectors.map(async ({ post, operate, get, services }, place) => {
      const answers = [];
      for (const [n, order] of orders.entries()) {
        if (n % 3 !== place) continue;
        const spans = [...order, 100 + n].flatMap((trace) => runOf(trace, `text ${(trace + n) % 5}`, n + 2));
        answers.push((await post("/v1/traces", exportOf(spans))).status);
        const ids = (await get("/api/findings?status=open")).findings.map(({ id }) => id);
        const resolving = operate("POST", "/api/findings/resolve", { ids, resolved: true });
        await Promise.all([services.traces.erase({ trace: traceId(100 + n) }), services.traces.maintain()]);
        answers.push((await resolving).status);
      }
      return answers;
    }),
  );
  expect(new Set(statuses.flat())).toEqual(new Set([200]));
  const { get } = collectors[0];
  expect(await get("/api/stats")).toMatchObject({ traces: 12, spans: 12 * 16, findings: 12 * 15 });
  const open = (await get("/api/findings?status=open&limit=500")).findings.length;
  expect((await get("/api/overview")).open_findings.high).toBe(open);
  expect((await get(`/api/traces/${traceId(1)}`)).spans).toHaveLength(16);
});
