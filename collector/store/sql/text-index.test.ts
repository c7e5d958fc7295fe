import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { allPages } from "../../../test/collector/conformance/support.ts";
import { anyValue, chatSpan, span, spanId, toolSpan, traceId, useCollector } from "../../../test/collector/support.ts";
import { usePostgres } from "../../../test/support/services.ts";
import { fold, foldQuery } from "../../texts/fold.ts";
import { indexText } from "./indexer.ts";
import { candidates, containing } from "./text-index.ts";

const STORES = { sqlite: async () => undefined, postgres: usePostgres() };

describe.for(Object.keys(STORES))("%s", (store) => {
  const open = async (context) => useCollector({ db: await STORES[store](context) });

  /** Runs whose text is in several blocks of the index. The newest are in none. */
  async function indexed(context, count, resultOf) {
    const collector = await open(context);
    const numbers = Array.from({ length: count }, (_, n) => n + 1);
    await collector.send(
      numbers.map((n) => toolSpan("pay", { trace: n, at: (n * 7919) % count, result: resultOf(n) })),
    );
    const { db } = collector.services;
    const catchUp = async () => {
      while ((await Promise.all([indexText(db), indexText(db)])).includes(true));
    };
    await catchUp();
    const found = async (query) => {
      const traces = await allPages(collector.get, `/api/traces?${new URLSearchParams(query)}`, "traces");
      return traces.map(({ trace_id }) => Number.parseInt(trace_id.slice(0, 8), 16)).sort((a, b) => a - b);
    };
    return { ...collector, db, numbers, catchUp, found };
  }

  test("the text index rules out most runs, and a search still finds what a scan would", async (context) => {
    const words = fc.sample(fc.stringMatching(/^[a-zA-Z%_!é東 -]{12}$/), { seed: 4, numRuns: 4000 });
    const resultOf = (n) => `${words[n - 1]} #${n}#`;
    const { db, numbers, found } = await indexed(context, words.length, resultOf);
    expect((await candidates(db, containing("in no run at all"))).traces.size).toBeLessThan(1200);
    const slices = fc.tuple(fc.integer({ min: 1, max: words.length }), fc.nat(8), fc.integer({ min: 3, max: 14 }));
    for (const [n, from, length] of [...fc.sample(slices, { seed: 6, numRuns: 25 }), [4000, 0, 20], [1, 0, 20]]) {
      const q = foldQuery(resultOf(n).slice(from, from + length));
      expect(await found({ q }), q).toEqual(numbers.filter((other) => fold(resultOf(other)).includes(q)));
    }
  });

  test("a search finds text that its sender's JSON wrote as escapes", async (context) => {
    const escaped = String.raw`{"name": "M\u00fcller \ud83d\ude00"}`;
    const results = { 700: "Müller 😀", 1400: escaped, 2100: JSON.stringify([escaped]), 2800: "M. Füller 😀" };
    const { found } = await indexed(context, 4000, (n) => results[n] ?? "hay");
    expect(await found({ q: "müller 😀" })).toEqual([700, 1400, 2100]);
  });

  test("a search pages through text that is in thousands of runs' blocks", async (context) => {
    const hasIt = (n) => n <= 4300 && n % 100 === 0;
    const { db, numbers, found } = await indexed(context, 14_000, (n) => (hasIt(n) ? "a needle" : "hay"));
    expect((await candidates(db, containing("needle"))).traces.size).toBeGreaterThan(4000);
    expect(await found({ q: "NEEDLE", limit: 20 })).toEqual(numbers.filter(hasIt));
  });

  test("a search finds what reaches a run after it was indexed, and the index expires with its runs", async (context) => {
    const { db, send, post, catchUp, found, services } = await indexed(context, 5000, () => "hay");
    // Run 5000 starts first, so that every search passes the others to reach it.
    const late = { trace: 5000, at: -5 };
    const filler = (first) => send(Array.from({ length: 700 }, (_, n) => span({ trace: first + n, at: 1 })));
    await send([chatSpan({ ...late, id: 2, model: "rare-model" })]);
    await filler(6000);
    await catchUp();
    const resource = { "service.name": "rare-service", "service.version": "7" };
    await send([toolSpan("rare_tool", { ...late, id: 3, at: -9, result: 'a "late" needle' })], resource);
    const message = { eventName: "gen_ai.user.message", body: anyValue({ content: "from a log" }) };
    const logRecords = [{ traceId: traceId(5000), spanId: spanId(2), ...message }];
    await post("/v1/logs", { resourceLogs: [{ scopeLogs: [{ logRecords }] }] });
    const queries = ['q="late" needle', "q=from a log", "q=RARE-SERV", "service=rare-service", "version=7"];
    for (const first of [7000, 8000]) {
      for (const query of [...queries, "tool=rare_tool", "model=rare-model&q=needle", "min_ms=12", "min_usd=0.001"]) {
        expect(await found(query), query).toEqual([5000]);
      }
      await filler(first);
      await catchUp();
    }
    while (await services.traces.expire(Date.now() + 60_000));
    for (const table of ["text_blocks", "text_filters"]) {
      expect(await db.selectFrom(table).select("id").execute(), table).toEqual([]);
    }
  });
});
