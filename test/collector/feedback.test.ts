import { describe, expect, test } from "vitest";
import { feedback } from "../../sdk/feedback.ts";
import { runApp } from "../support/app.ts";
import { usePipeline } from "../support/pipeline.ts";
import { belay } from "../support/process.ts";
import { KEYS } from "../support/secrets.ts";
import { usePostgres } from "../support/services.ts";
import { agentSpan, chatSpan, feedbackSpan, pairs, traceId, useCollector } from "./support.ts";

const postgres = usePostgres();
const DAY_MS = 86_400_000;

describe.each(["SQLite", "PostgreSQL"])("in %s", (kind) => {
  const open = async (context) => useCollector({ db: kind === "SQLite" ? undefined : await postgres(context) });

  test("feedback changes none of a run's figures, whenever it comes, and runs filter by it", async (context) => {
    const { send, get, post } = await open(context);
    await send([feedbackSpan({ trace: 2, score: 1 }), feedbackSpan({ trace: 9, score: 0 })]);
    await send([1, 2, 3].flatMap((trace) => [agentSpan("shop", { trace }), chatSpan({ trace, id: 2, parent: 1 })]));
    const [before, stats] = [await get(`/api/traces/${traceId(1)}`), await get("/api/stats")];
    const late = feedbackSpan({ trace: 1, score: 0, comment: "Wrong order", at: 3 * DAY_MS });
    await Promise.all([send([late, late]), send([late])]);
    const attributes = pairs({ "gen_ai.evaluation.name": "accuracy", "gen_ai.evaluation.score.value": 0.4 });
    const logRecords = [{ traceId: traceId(3), eventName: "gen_ai.evaluation.result", attributes }];
    await post("/v1/logs", { resourceLogs: [{ scopeLogs: [{ logRecords }] }] });

    const { trace, spans } = await get(`/api/traces/${traceId(1)}`);
    const given = { name: "thumbs", score: 0, label: null, comment: "Wrong order", user: null };
    expect(trace).toEqual({ ...before.trace, feedback: [{ ...given, time_ms: expect.any(Number) }] });
    expect(spans.map(({ events }) => events.map(({ name }) => name))).toEqual([["gen_ai.evaluation.result"], []]);
    expect(await get("/api/stats")).toEqual(stats);
    const listed = async (query) => (await get(`/api/traces?${query}`)).traces.map(({ trace_id }) => trace_id).sort();
    expect(await listed("feedback=down")).toEqual([traceId(1)]);
    expect(await listed("feedback=up&sort=cost")).toEqual([2, 3].map(traceId));
    expect(await listed("feedback_name=accuracy&max_score=0.5")).toEqual([traceId(3)]);
    expect(await listed("feedback_name=other")).toEqual([]);
  });

  test("a user's later score replaces their earlier one, in whatever order the two arrive", async (context) => {
    const { send, get } = await open(context);
    await send([agentSpan("shop"), feedbackSpan({ id: 51, user: "ann", score: 1, at: 9000 })]);
    await send([feedbackSpan({ id: 52, user: "ann", score: 0 }), feedbackSpan({ id: 53, user: "bob", score: 0 })]);
    const [{ feedback }] = (await get("/api/traces")).traces;
    expect(feedback.map(({ user, score }) => [user, score])).toEqual([
      ["bob", 0],
      ["ann", 1],
    ]);
  });
});

test("diff compares mean scores, and a fall needs a review", async () => {
  const collector = await useCollector();
  const versions = { old: [1, 1], same: [1, 1], worse: [1, 0], unscored: [] };
  let trace = 0;
  for (const [version, scores] of Object.entries(versions)) {
    const runs = [0, 1].flatMap((at) => [
      agentSpan("shop", { trace: ++trace }),
      ...(at in scores ? [feedbackSpan({ trace, score: scores[at] })] : []),
    ]);
    await collector.send(runs, { "service.version": version });
  }
  const diff = (baseline, candidate) => collector.get(`/api/diff?baseline=${baseline}&candidate=${candidate}`);
  expect(await diff("old", "worse")).toMatchObject({
    status: "review",
    changes: [{ kind: "feedback", change: "decreased", subject: "thumbs", trace_id: traceId(6) }],
  });
  const others = [diff("old", "same"), diff("worse", "old"), diff("old", "unscored"), diff("unscored", "worse")];
  expect((await Promise.all(others)).map(({ status }) => status)).toEqual(["clear", "clear", "clear", "review"]);
  const { code, stdout } = await belay(["diff", "old", "worse", "--fail-on", "review"], collector);
  expect([code, stdout]).toEqual([1, expect.stringMatching(/Mean score of thumbs +1 \(2 scores\) +0.5 \(2 scores\)/)]);
});

test("another process gives feedback by the run's trace id", async () => {
  const collector = await useCollector();
  const options = { env: { BELAY_COLLECTOR_URL: collector.url }, preload: false };
  const run = 'const { agent, traceId } = await load("belay-otel"); console.log(await agent("shop", traceId));';
  const id = (await runApp(run, options)).stdout.trim();
  const given = { traceId: id, name: "thumbs", score: false, comment: "Wrong order" };
  const { sink } = await runApp(`(await load("belay-otel")).feedback(${JSON.stringify(given)});`, options);
  expect(sink.spans).toMatchObject([{ traceId: id, events: [{ name: "gen_ai.evaluation.result" }] }]);
  expect((await belay(["traces", "--feedback", "down"], collector)).stdout).toMatch(new RegExp(`${id}.*thumbs 0`));
  expect((await belay(["traces", id], collector)).stdout).toContain("Feedback: thumbs 0  Wrong order");
});

test("feedback is masked, and what cannot be attached is refused", () => {
  const { spans } = usePipeline();
  const valid = { traceId: traceId(1), name: "thumbs", score: 1 };
  feedback({ ...valid, comment: `My key is ${KEYS.openai}` });
  expect(spans()[0].events[0].attributes["gen_ai.evaluation.explanation"]).toMatch(/^My key is .*REDACTED/i);
  const faults = [
    { traceId: undefined },
    { traceId: "4bf92f35" },
    { name: " " },
    { score: "1" },
    { score: Number.NaN },
  ];
  for (const fault of [...faults, { score: undefined }, { value: 1 }])
    expect(() => feedback({ ...valid, ...fault })).toThrow(TypeError);
});
