import { describe, expect, test } from "vitest";
import { runApp } from "../support/app.ts";
import { startSink } from "../support/sink.ts";

const POLICY = "registry: { denied: [pay] }";
const TURNS = [{ calls: [{ id: "call_1", name: "pay", args: {} }] }, { text: "Done." }];
const AGENT = `
  const ai = await load("ai");
  const { openai } = await load("@ai-sdk/openai");
  const tools = { pay: ai.tool({ inputSchema: ai.jsonSchema({ type: "object" }), execute: () => console.log("PAID") }) };
  const act = () => ai.generateText({ model: openai.chat("m"), tools, prompt: "Pay", stopWhen: ai.stepCountIs(2) });`;

const OWN_SDK = {
  oldest: `
    const sdk = await load("@opentelemetry/sdk-trace-node");
    const provider = new sdk.NodeTracerProvider({ spanProcessors: [printer], sampler: process.env.UNSAMPLED && new sdk.AlwaysOffSampler() });
    provider.register();`,
  newest: `
    const sdk = await load("@opentelemetry/sdk-trace");
    const { AsyncLocalStorageContextManager } = await load("@opentelemetry/context-async-hooks");
    const { trace, context } = await load("@opentelemetry/api");
    const provider = new sdk.TracerProvider({ spanProcessors: [printer], sampler: process.env.UNSAMPLED && new sdk.AlwaysOffSampler() });
    if (!trace.setGlobalTracerProvider(provider) || !context.setGlobalContextManager(new AsyncLocalStorageContextManager())) console.log("REJECTED");`,
};
const PRINTER = `const printer = { onStart() {}, onEnd: (span) => console.log(span.name, span.parentSpanContext ? "child" : "root") };`;
const IN_REQUEST = `await tracer.startActiveSpan("request", async (span) => { await act(); span.end(); });`;
const TRACER = `const tracer = (await load("@opentelemetry/api")).trace.getTracer("app");`;
const APP_SEES = "chat m child\nexecute_tool pay child\nchat m child\ninvoke_agent child\nrequest root\n";

function expectVeto({ stdout, requests }) {
  expect(stdout).not.toContain("PAID");
  expect(requests[1].messages.at(-1).content).toContain("did not run");
}

test.each([{ OTEL_TRACES_SAMPLER: "always_off" }, { OTEL_SDK_DISABLED: "true" }])(
  "the veto holds under %j",
  async (env) => {
    const run = await runApp(`${AGENT} await act();`, { policy: POLICY, turns: TURNS, env });
    expectVeto(run);
    expect(run.spans).toEqual([]);
  },
);

describe.each([
  ["oldest", "esm"],
  ["oldest", "cjs"],
  ["newest", "esm"],
  ["newest", "cjs"],
])("beside the %s OpenTelemetry SDK, %s", (packages, format) => {
  const options = { packages, format, policy: POLICY, turns: TURNS };
  const register = `{ ${PRINTER} ${OWN_SDK[packages]} }`;

  test("with the API alone, Belay exports the app's spans too", async () => {
    const { spans } = await runApp(`${AGENT} ${TRACER} ${IN_REQUEST}`, options);
    expect(spans).toHaveLength(5);
    expect(spans.filter(({ parentSpanId }) => !parentSpanId).map(({ name }) => name)).toEqual(["request"]);
  });

  test("a provider registered later gets the spans, and so does Belay's collector", async () => {
    const collector = await startSink();
    const env = { BELAY_COLLECTOR_URL: collector.url };
    const run = await runApp(`${AGENT} ${TRACER} ${register} ${IN_REQUEST}`, { ...options, env });
    expectVeto(run);
    expect(run.stdout).toBe(APP_SEES);
    expect(run.spans).toEqual([]);
    const agent = collector.spans.find(({ name }) => name === "invoke_agent");
    expect(collector.spans.filter(({ parentSpanId }) => parentSpanId === agent.spanId)).toHaveLength(3);
  });

  test("a provider registered before Belay gets the spans", async () => {
    const files = { "otel.mjs": `const load = (name) => import(name); ${register}` };
    const run = await runApp(`${AGENT} ${TRACER} ${IN_REQUEST}`, {
      ...options,
      files,
      nodeArgs: ["--import", "./otel.mjs"],
    });
    expectVeto(run);
    expect(run.stdout).toBe(APP_SEES);
  });

  test("the veto holds when the app's provider samples nothing", async () => {
    const run = await runApp(`${register} ${AGENT} await act();`, { ...options, env: { UNSAMPLED: "1" } });
    expectVeto(run);
    expect(run.stdout).toBe("");
  });
});
