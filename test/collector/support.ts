import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { startCollector } from "../../collector/server.ts";
import { tempFolder } from "../support/temp.ts";

export const TOKEN = "operator-token-for-tests";
export const PATIENTLY = { timeout: 60_000 };
/** An hour ago, on a whole minute. */
export const T0 = Math.floor(Date.now() / 60_000) * 60_000 - 3_600_000;

export const traceId = (n) => n.toString(16).padStart(8, "0").padEnd(32, "a");
export const spanId = (n) => n.toString(16).padStart(16, "0");

export function anyValue(value) {
  if (Array.isArray(value)) return { arrayValue: { values: value.map(anyValue) } };
  if (typeof value === "object") return { kvlistValue: { values: pairs(value) } };
  if (typeof value === "number") return Number.isInteger(value) ? { intValue: String(value) } : { doubleValue: value };
  return typeof value === "boolean" ? { boolValue: value } : { stringValue: value };
}

export function pairs(attributes = {}) {
  const given = Object.entries(attributes).filter(([, value]) => value !== undefined);
  return given.map(([key, value]) => ({ key, value: anyValue(value) }));
}

const nanos = (ms) => String(BigInt(Math.round(ms * 1000)) * 1000n);

/** A span in OTLP's JSON. Ids are small numbers, and `at` is milliseconds after T0. */
export function span({ trace = 1, id = 1, parent, name = "work", at = 0, ms = 10, attributes, events = [], failed }) {
  return {
    traceId: traceId(trace),
    spanId: spanId(id),
    parentSpanId: parent ? spanId(parent) : undefined,
    name,
    startTimeUnixNano: nanos(T0 + at),
    endTimeUnixNano: nanos(T0 + at + ms),
    attributes: pairs(attributes),
    events: events.map((event) => ({ name: event.name, attributes: pairs(event.attributes) })),
    status: { code: failed ? 2 : 0 },
  };
}

export function agentSpan(name, { session, ...place } = {}) {
  const attributes = {
    "gen_ai.operation.name": "invoke_agent",
    "gen_ai.agent.name": name,
    "gen_ai.conversation.id": session,
  };
  return span({ name: `invoke_agent ${name}`, ms: 1000, ...place, attributes: { ...attributes, ...place.attributes } });
}

export function chatSpan({ input = 100, output = 10, cost = 0.001, model = "model-a", ...place }) {
  const attributes = {
    "gen_ai.operation.name": "chat",
    "gen_ai.request.model": model,
    "gen_ai.usage.input_tokens": input,
    "gen_ai.usage.output_tokens": output,
    "belay.cost.usd": cost ?? undefined,
  };
  return span({ name: `chat ${model}`, ...place, attributes: { ...attributes, ...place.attributes } });
}

export function toolSpan(name, { args, result, ...place }) {
  const attributes = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": name,
    "gen_ai.tool.call.arguments": JSON.stringify(args),
    "gen_ai.tool.call.result": JSON.stringify(result),
  };
  return span({ name: `execute_tool ${name}`, ...place, attributes: { ...attributes, ...place.attributes } });
}

export function feedbackSpan({ name = "thumbs", score, comment, user, id = 50, ...place }) {
  const attributes = {
    "gen_ai.evaluation.name": name,
    "gen_ai.evaluation.score.value": score,
    "gen_ai.evaluation.explanation": comment,
  };
  const events = [{ name: "gen_ai.evaluation.result", attributes }];
  return span({ name: "gen_ai.evaluation.result", id, parent: 1, events, attributes: { "user.id": user }, ...place });
}

export const messages = (role, content) => JSON.stringify([{ role, parts: [{ type: "text", content }] }]);

export function exportOf(spans, resource) {
  const attributes = pairs({ "service.name": "shop", ...resource });
  return { resourceSpans: [{ resource: { attributes }, scopeSpans: [{ scope: { name: "tests" }, spans }] }] };
}

export function clientOf(url) {
  const post = (path, body, headers) =>
    fetch(url + path, {
      method: "POST",
      headers: { "content-type": "application/json", ...headers },
      body: typeof body === "string" || ArrayBuffer.isView(body) ? body : JSON.stringify(body),
    });
  const operate = (method, path, body) =>
    fetch(url + path, { method, headers: { authorization: `Bearer ${TOKEN}` }, body: JSON.stringify(body) });
  const checked = async (answer) => {
    const response = await answer;
    if (!response.ok) throw new Error(`HTTP ${response.status}: ${await response.text()}`);
    return response.json();
  };
  return {
    url,
    post,
    operate,
    get: (path) => checked(operate("GET", path)),
    send: (spans, resource) => checked(post("/v1/traces", exportOf(spans, resource))),
    sendEvents: (events, envelope) =>
      checked(post("/api/ingest/event", { agent_name: "py", session_id: "s1", events, ...envelope })),
    /** Points the command line at this collector. */
    env: { BELAY_COLLECTOR_URL: url, BELAY_ADMIN_TOKEN: TOKEN },
  };
}

/** A collector in this process, on a free port and a new store. */
export async function useCollector(options = {}) {
  vi.stubEnv("BELAY_ADMIN_TOKEN", TOKEN);
  const db = options.db ?? join(tempFolder(), "traces.db");
  const collector = await startCollector({ host: "127.0.0.1", port: 0, ...options, db });
  onTestFinished(() => collector.close());
  return { ...clientOf(collector.url), services: collector.services, db };
}
