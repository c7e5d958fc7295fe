/** What must hold of a recipe's run in the collector, whether it came from the framework or from its fixture. */
import { expect } from "vitest";
import { costOf } from "../../core/pricing/index.ts";
import { marksOf, shortName } from "../../dashboard/trace/span-labels.ts";
import { transcriptOf } from "../../dashboard/trace/transcript.ts";
import { agentSpan, chatSpan, clientOf, toolSpan, traceId } from "../collector/support.ts";
import { belay } from "../support/process.ts";
import { tempFolder } from "../support/temp.ts";
import { ANSWER, ARGS, QUESTION, RESULT } from "./recipes.ts";

const REFERENCE = 1;
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

function costsOf({ provider, model, turns, lacks }) {
  const cacheRead = (cached) => (lacks.includes("cached tokens") ? undefined : cached);
  return turns.map(({ usage: { input, output, cached } }) =>
    costOf({ provider, requested: model }, { input, output, cacheRead: cacheRead(cached) }),
  );
}

/** The counted spans' attributes, by what they show. */
function spansOf({ spans, uncounted }) {
  const counted = spans.filter(({ spanId }) => !uncounted.includes(spanId)).map(({ attributes }) => attributes);
  const doing = (...names) => counted.filter((attributes) => names.includes(attributes["gen_ai.operation.name"]));
  return { agents: doing("invoke_agent"), models: doing("chat", "generate_content"), tools: doing("execute_tool") };
}

function expectSpans(detail, recipe) {
  const { agents, models, tools } = spansOf(detail);
  const partsIn = (messages) => JSON.parse(messages).flatMap(({ parts }) => parts);
  expect(agents).not.toEqual([]);
  const agent = recipe.lacks.includes("agent name") ? detail.trace.service : recipe.agent;
  expect(detail.trace).toMatchObject({ agent, models: [recipe.model], errors: 0 });
  expect(models).toHaveLength(recipe.turns.length);
  expect(partsIn(models[0]["gen_ai.input.messages"])).toContainEqual(
    expect.objectContaining({ type: "text", content: expect.stringContaining(QUESTION) }),
  );
  expect(JSON.stringify(partsIn(models.at(-1)["gen_ai.output.messages"]))).toContain(ANSWER);
  expect(tools.map((tool) => tool["gen_ai.tool.name"])).toEqual([recipe.tool, ...recipe.ownTools]);
  expect(JSON.parse(tools[0]["gen_ai.tool.call.arguments"])).toEqual(ARGS);
  expect(tools[0]["gen_ai.tool.call.id"]).toBe(recipe.turns[0].calls?.[0].id);
  expect(tools[0]["gen_ai.tool.call.result"]).toEqual(
    recipe.lacks.includes("tool results") ? undefined : recipe.result,
  );
}

function expectTotals({ trace }, recipe) {
  expect(trace).toMatchObject({
    input_tokens: sum(recipe.turns.map(({ usage }) => usage.input)),
    output_tokens: sum(recipe.turns.map(({ usage }) => usage.output)),
    cost_usd: expect.closeTo(sum(costsOf(recipe)), 8),
    unpriced: 0,
  });
  expect(trace.cost_usd).toBeGreaterThan(0);
}

/** Against the same run in the standard attributes, with a harmless result, the finding is all that changed. */
async function expectDiff(client, { trace }, recipe) {
  const place = (id) => ({ trace: REFERENCE, id, parent: 1, at: id * 20 });
  await client.send([
    agentSpan("support", { trace: REFERENCE }),
    ...costsOf(recipe).map((cost, turn) => chatSpan({ model: recipe.model, cost, ...place(2 + turn) })),
    toolSpan(recipe.tool, { args: ARGS, result: "It is on its way.", ...place(10) }),
    ...recipe.ownTools.map((name) => toolSpan(name, { args: { answer: ANSWER }, ...place(11) })),
  ]);
  const diff = await client.get(`/api/diff?baseline=${traceId(REFERENCE)}&candidate=${trace.trace_id}`);
  expect(diff).toMatchObject({ status: "high_risk", warnings: [] });
  expect(diff.changes.filter(({ kind }) => kind !== "latency")).toMatchObject([{ kind: "finding", change: "added" }]);
}

/** Under a bound that the recorded argument breaks. */
async function expectReplay(client, { trace }, recipe) {
  const schema = { type: "object", properties: { order_id: { pattern: "^B-" } } };
  const policy = { tools: { [recipe.tool]: { bounded: { schema } } } };
  const options = { cwd: tempFolder({ "belay.yaml": JSON.stringify(policy) }), env: client.env };
  const { stdout, stderr } = await belay(["replay", "--json", trace.trace_id], options);
  expect(stdout, stderr).not.toBe("");
  const { calls, counts } = JSON.parse(stdout);
  expect(calls.filter(({ kind }) => kind === "tool")).toMatchObject([
    { name: recipe.tool, outcome: "stopped", guard: "bounded" },
  ]);
  expect(counts.cannot_tell).toBe(0);
  expect(sum(Object.values(counts))).toBe(recipe.turns.length + 1 + recipe.ownTools.length);
}

/** The recipe's run, from a collector that holds nothing else. */
export async function storedRun(url) {
  const client = clientOf(url);
  const { traces } = await client.get("/api/traces");
  // AutoGen gives the making of an agent a trace of its own.
  const runs = traces.filter(({ name }) => !name.startsWith("create_agent"));
  expect(runs).toHaveLength(1);
  return client.get(`/api/traces/${runs[0].trace_id}`);
}

/** The conversation as the dashboard shows it, a line for each entry. */
export function linesOf({ spans, uncounted }) {
  return transcriptOf(spans, uncounted).map(({ span, agent, turn }) => {
    const said = turn?.parts.map((part) => part.content ?? part.response ?? JSON.stringify(part.arguments)).join("");
    if (turn) return `${turn.role === "assistant" ? agent : turn.role}: ${said}`;
    const { "gen_ai.tool.call.arguments": args, "gen_ai.tool.call.result": result } = span.attributes;
    const call = args ? ` ${JSON.stringify(JSON.parse(args))}: ${result}` : "";
    return [shortName(span) + call, ...marksOf(span).map(({ label }) => `[${label}]`)].join(" ");
  });
}

function expectConversation(detail, recipe) {
  const lines = linesOf(detail);
  const having = (text) => lines.filter((line) => line.includes(text));
  expect(lines.filter((line) => line.startsWith("user: "))[0]).toContain(QUESTION);
  expect(having(`${recipe.tool} ${JSON.stringify(ARGS)}: `)).toEqual([expect.stringContaining(RESULT)]);
  // A framework that writes the result into its next prompt has it twice.
  expect(having(RESULT)).toHaveLength(recipe.surfaces.length);
  expect(lines.at(-1)).toContain(ANSWER);
}

export function expectStored(detail, recipe) {
  expectConversation(detail, recipe);
  expectSpans(detail, recipe);
  expectTotals(detail, recipe);
  expect(detail.findings.map(({ rule, surface }) => `${rule} in ${surface}`).sort()).toEqual(
    recipe.surfaces.map((surface) => `ignore_instructions in ${surface}`),
  );
}

export async function expectWholeRun(url, recipe) {
  const detail = await storedRun(url);
  expectStored(detail, recipe);
  await expectDiff(clientOf(url), detail, recipe);
  await expectReplay(clientOf(url), detail, recipe);
}
