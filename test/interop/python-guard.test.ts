import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/install-apps.ts";
import { startModel } from "../support/model.ts";
import { startServe } from "../support/process.ts";
import { runPython } from "../support/python.ts";
import { tempFolder } from "../support/temp.ts";

const EXAMPLES = join(ROOT, "examples", "python");
const ANSWER = "I could not refund it.";
const CALLS = [
  { id: "call_1", name: "lookup_order", args: { order_id: "A-1001" } },
  { id: "call_2", name: "refund_order", args: { order_id: "A-1001", amount: 500 } },
];

test.for(["crewai", "pydantic-ai", "smolagents"])(
  "the decorator stops one tool and not its neighbour in %s",
  async (name) => {
    const last =
      name === "smolagents"
        ? { calls: [{ id: "call_3", name: "final_answer", args: { answer: ANSWER } }] }
        : { text: ANSWER };
    const model = await startModel([{ calls: CALLS }, last]);
    const serve = await startServe(tempFolder(), { args: ["--policy", join(EXAMPLES, "guarded", "belay.yaml")] });
    const env = {
      ...model.env,
      PYTHONPATH: EXAMPLES,
      BELAY_COLLECTOR_URL: serve.url,
      OTEL_EXPORTER_OTLP_ENDPOINT: serve.url,
      OTEL_EXPORTER_OTLP_PROTOCOL: "http/protobuf",
      OTEL_METRICS_EXPORTER: "none",
    };
    const script = join(EXAMPLES, "guarded", `with_${name.replace("-", "_")}.py`);
    const { stdout, stderr, code, outside } = await runPython(name, ["opentelemetry-instrument", "python", script], {
      env,
    });
    expect({ code, outside }, stderr).toEqual({ code: 0, outside: [] });
    expect(stdout.match(/RAN \w+/g)).toEqual(["RAN lookup_order"]);
    expect(stdout).toContain(ANSWER);

    const [first, second] = model.requests.map(({ body }) => body);
    const offered = Object.fromEntries(
      first.tools.map(({ function: { name, parameters } }) => [name, parameters.properties]),
    );
    expect(Object.keys(offered.lookup_order)).toEqual(["order_id"]);
    expect(offered.refund_order).toMatchObject({ order_id: { type: "string" }, amount: { type: "integer" } });
    expect(JSON.stringify(second.messages)).toContain("Order A-1001 has shipped.");
    expect(JSON.stringify(second.messages)).toContain("Belay blocked this call to refund_order");

    const { traces } = await serve.get("/api/traces?tool=refund_order");
    expect(traces).toMatchObject([{ vetoes: 1, input_tokens: 200 }]);
    const { spans } = await serve.get(`/api/traces/${traces[0].trace_id}`);
    const decisions = spans.filter(({ attributes }) => attributes["belay.decision.id"]);
    expect(decisions.map(({ attributes }) => attributes["gen_ai.conversation.id"])).toEqual(["thread-7", "thread-7"]);
    for (const { parentSpanId } of decisions) expect(spans.map(({ spanId }) => spanId)).toContain(parentSpanId);
    const { tools } = await serve.get("/api/overview");
    expect(Object.fromEntries(tools.map(({ name, spans, vetoes }) => [name, [spans, vetoes]]))).toMatchObject({
      lookup_order: [1, 0],
      refund_order: [1, 1],
    });
  },
);
