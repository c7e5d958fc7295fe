import { expect } from "vitest";
import { DIALECTS, mimoriRequestOf, spansOf, turnsOf } from "../../../bench/collector/conversations.js";
import { toJson, toProtobuf } from "../../../bench/collector/load.js";
import { overHttp, readTraces } from "../../../collector/texts/read-traces.ts";
import { anyValue, chatSpan, span, spanId, traceId } from "../support.ts";
import { ATTACK } from "./support.ts";

const PROTOBUF = { "content-type": "application/x-protobuf" };
const resultOf = (n) => `Result ${n}: ${'"Grüße",\n\\ and 東京 '.repeat(80)}`;
const RESULTS = Array.from({ length: 8 }, (_, n) => resultOf(n));

/** Reads traces as the dashboard does, and answers with all that was sent over the wire too. */
async function readInPages({ operate }, ids) {
  const answers = [];
  const post = async (path, body) => {
    answers.push(await (await operate("POST", path, body)).text());
    return JSON.parse(answers.at(-1));
  };
  return { traces: await readTraces(overHttp(post), ids), wire: answers.join("") };
}

const copiesIn = (wire) => RESULTS.map((_, n) => wire.split(`Result ${n}:`).length - 1);

export function messagesCases(test) {
  test("keeps a tool's result once in any dialect, and gives each span back whole", async ({ open }) => {
    const collector = await open();
    const sent = Object.keys(DIALECTS).flatMap((dialect) =>
      [...turnsOf(dialect, RESULTS)].flatMap((turn) => spansOf(dialect, turn)),
    );
    await collector.post("/v1/traces", toJson(sent.slice(0, 7), {}));
    await collector.post("/v1/traces", toProtobuf(sent.slice(7), {}), PROTOBUF);

    const { traces, wire } = await readInPages(collector, [...new Set(sent.map((each) => each.traceId))]);
    expect(copiesIn(wire)).toEqual(RESULTS.map(() => 1));
    const spans = JSON.parse(JSON.stringify(traces.flatMap((trace) => trace.spans)));
    expect(spans).toMatchObject(sent.map(({ spanId, attributes }) => ({ spanId, attributes })));
    for (const trace of [traces[7], traces[15]]) {
      expect(await collector.get(`/api/traces/${trace.trace.trace_id}`)).toEqual(JSON.parse(JSON.stringify(trace)));
    }
  });

  test("keeps a message once when it comes in MIMORI's events or in log records", async ({ open }) => {
    const collector = await open();
    const turns = [...turnsOf("chat", RESULTS)];
    for (const turn of turns) await collector.post("/api/ingest/event", mimoriRequestOf(turn));
    const [{ trace_id }] = (await collector.get("/api/traces")).traces;
    const events = await collector.services.traces.getMimoriEvents(trace_id);
    expect(events.map(({ payload }) => JSON.parse(payload))).toEqual(
      turns.flatMap((turn) => mimoriRequestOf(turn).events.map(({ payload }) => payload)),
    );

    const log = (id, contents) => {
      const ids = { traceId: traceId(1), spanId: spanId(id), eventName: "gen_ai.user.message" };
      const logRecords = contents.map((content) => ({ ...ids, body: anyValue({ content }) }));
      return collector.post("/v1/logs", { resourceLogs: [{ scopeLogs: [{ logRecords }] }] });
    };
    await log(1, RESULTS.slice(0, 7));
    await collector.send([chatSpan({ id: 1 }), chatSpan({ id: 2, at: 1 })]);
    for (const contents of [RESULTS, RESULTS, ["one more"]]) await log(2, contents);

    const { traces, wire } = await readInPages(collector, [trace_id, traceId(1)]);
    expect(copiesIn(wire)).toEqual(RESULTS.map(() => 1));
    const said = ({ attributes }) =>
      JSON.parse(attributes["gen_ai.input.messages"]).map(({ parts }) => parts[0].content);
    expect(traces[1].spans.map(said)).toEqual([RESULTS.slice(0, 7), [...RESULTS, "one more"]]);
  });

  test("masks a secret in every history that repeats it, and reports an attack once", async ({ open }) => {
    const collector = await open();
    const key = `sk-ant-api03-${"aB3dE5gH7j".repeat(9)}`;
    const results = [`${resultOf(0)} ${key}`, `${resultOf(1)}. ${ATTACK}`, ...RESULTS.slice(2, 5)];
    for (const [n, dialect] of ["Belay", "Langfuse"].entries()) {
      const sent = [...turnsOf(dialect, results)].flatMap((turn) => spansOf(dialect, turn, traceId(n + 1)));
      await collector.post("/v1/traces", toProtobuf(sent, {}), PROTOBUF);
      const { spans, findings } = await collector.get(`/api/traces/${traceId(n + 1)}`);
      expect(spans).toMatchObject(
        JSON.parse(JSON.stringify(sent.map(({ attributes }) => ({ attributes }))).replaceAll(key, "[REDACTED]")),
      );
      expect(JSON.stringify(spans)).not.toContain(key);
      expect(findings.filter(({ rule }) => /instruction|injection|override/.test(rule))).toHaveLength(1);
    }
  });

  test("pages through several traces' spans in order, without a gap or a repeat", async ({ open }) => {
    const collector = await open();
    const ids = Array.from({ length: 2300 }, (_, n) => n + 1);
    await collector.send([...ids.map((id) => span({ id, at: id % 2, ms: 10 + (id % 3) })), span({ trace: 2 })]);
    const order = ids.toSorted((a, b) => (a % 2) - (b % 2) || (b % 3) - (a % 3) || a - b).map(spanId);
    const { traces } = await readInPages(collector, [traceId(2), traceId(3), traceId(1)]);
    expect(traces.map(({ spans }) => spans.map((each) => each.spanId))).toEqual([[spanId(1)], order]);
    expect((await collector.operate("POST", "/api/spans", { ids: [traceId(1)], cursor: "x" })).status).toBe(400);
    expect((await collector.operate("POST", "/api/spans", { ids: ["abc"] })).status).toBe(404);
  });
}
