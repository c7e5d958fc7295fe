import { expect } from "vitest";
import { USAGE } from "../support/model.ts";

const MODEL_OPERATIONS = ["chat", "generate_content", "text_completion"];
const ERROR = 2;

const operationOf = (span) => span.attributes["gen_ai.operation.name"];
const modelSpans = (spans) => spans.filter((span) => MODEL_OPERATIONS.includes(operationOf(span)));
const toolSpans = (spans) => spans.filter((span) => operationOf(span) === "execute_tool");
const actions = (spans) => toolSpans(spans).map(({ attributes }) => attributes["belay.guard.action"]);
const total = (spans, key) => spans.reduce((sum, { attributes }) => sum + (attributes[key] ?? 0), 0);
const occurrences = (text, part) => text.split(part).length - 1;

/** Over every span, so that a parent or an inner layer which repeats a count is caught. */
function tokensAreTheProviders({ spans, requests }) {
  expect(total(spans, "gen_ai.usage.input_tokens")).toBe(USAGE.input * requests.length);
  expect(total(spans, "gen_ai.usage.output_tokens")).toBe(USAGE.output * requests.length);
}

function expectOneTree(spans) {
  const roots = spans.filter(({ parentSpanId }) => !parentSpanId);
  expect(roots.map(operationOf)).toEqual(["invoke_agent"]);
  const ids = spans.map(({ spanId }) => spanId);
  expect(spans.filter(({ parentSpanId }) => parentSpanId && !ids.includes(parentSpanId))).toEqual([]);
}

function finishedRun(result, adapter) {
  expect(result.seen.error).toBeUndefined();
  expect(result.seen.value).toBe("Done.");
  tokensAreTheProviders(result);
  expect(result.spans.filter(({ attributes }) => attributes["belay.incomplete"])).toEqual([]);
  if (!adapter.handWritten) expectOneTree(result.spans);
}

function answers(text) {
  return (result) => {
    expect(result.seen.value).toBe(text);
    tokensAreTheProviders(result);
    expect(modelSpans(result.spans)[0].attributes).toMatchObject({
      "gen_ai.provider.name": expect.any(String),
      "gen_ai.request.model": expect.any(String),
    });
    expect(result.spans.filter(({ status }) => status.code === ERROR)).toEqual([]);
  };
}

function runsTools(amounts) {
  return (result, adapter) => {
    finishedRun(result, adapter);
    expect(result.seen.ran).toEqual(amounts);
    expect(actions(result.spans)).toEqual(amounts.map(() => "allow"));
    if (adapter.callIds === false) return;
    const ids = toolSpans(result.spans).map(({ attributes }) => attributes["gen_ai.tool.call.id"]);
    expect(ids.sort()).toEqual(amounts.map((amount) => `call_pay_${amount}`));
  };
}

function vetoes(result, adapter) {
  finishedRun(result, adapter);
  expect(result.seen.ran).toEqual([5]);
  expect(actions(result.spans).sort()).toEqual(["allow", "deny"]);
  const last = result.requests.at(-1);
  expect(occurrences(last, "did not run")).toBe(1);
  expect(last).toContain("receipt 5");
  // Once on the call and once on its answer. A provider rejects a history with either alone.
  if (adapter.callIds !== false) expect(occurrences(last, '"call_pay_5000"')).toBe(2);
}

const EXPECTATIONS = {
  "plain call": answers("Hello there."),
  stream: answers("Hello there, in pieces."),
  "abandoned stream": ({ seen }) => expect(seen.value).toBe("left"),
  abort({ spans }) {
    const [{ status, attributes }] = modelSpans(spans);
    expect(status.code === ERROR || "belay.incomplete" in attributes).toBe(true);
  },
  "provider error"({ seen, spans }) {
    expect(seen.error).toBeDefined();
    for (const span of modelSpans(spans)) expect(span.status.code).toBe(ERROR);
  },
  tool: runsTools([5]),
  "streamed tool": runsTools([5]),
  "parallel tools"(result, adapter) {
    runsTools([5, 6])(result, adapter);
    const ids = toolSpans(result.spans).map(({ spanId }) => spanId);
    expect(result.spans.filter(({ parentSpanId }) => ids.includes(parentSpanId))).toEqual([]);
  },
  "throwing tool": ({ spans }) => expect(toolSpans(spans).map(({ status }) => status.code)).toEqual([ERROR]),
  veto: vetoes,
  "streamed veto": vetoes,
  "changed arguments"(result, adapter) {
    finishedRun(result, adapter);
    expect(result.seen.ran).toEqual([100]);
    expect(actions(result.spans)).toEqual(["modify"]);
  },
  "replaced result"(result, adapter) {
    finishedRun(result, adapter);
    expect(result.seen.ran).toEqual([13]);
    expect(result.requests.at(-1)).toContain("a safer result");
    expect(result.requests.at(-1)).not.toContain("receipt 13");
  },
  "concurrent runs"(result, adapter) {
    expect(result.seen).toMatchObject({ value: "Done. Done. Done.", ran: [1, 2, 3] });
    tokensAreTheProviders(result);
    expect(toolSpans(result.spans)).toHaveLength(3);
    if (adapter.handWritten) return;
    for (const { traceId } of toolSpans(result.spans)) {
      const trace = result.spans.filter((span) => span.traceId === traceId);
      expectOneTree(trace);
      expect([modelSpans(trace).length, toolSpans(trace).length]).toEqual([result.requests.length / 3, 1]);
    }
  },
  handoff(result, adapter) {
    finishedRun(result, adapter);
    const handoffs = result.spans.flatMap(({ events }) => events.filter(({ name }) => name === "belay.handoff"));
    expect(handoffs.map(({ attributes }) => attributes)).toEqual([{ from: "triage", to: "billing" }]);
  },
};

/** `result` has what the app saw, the requests that the model got as JSON text, and the spans of one scenario. */
export function expectScenario(name, result, adapter) {
  expect(result.seen.hung).toBeUndefined();
  expect(result.requests).not.toEqual([]);
  expect(modelSpans(result.spans)).toHaveLength(result.requests.length);
  EXPECTATIONS[name](result, adapter);
}
