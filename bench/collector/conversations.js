/** Conversations whose every model call resends the history, as each dialect records them. */
import { hash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const RESULT_CHARS = 4000;
const PACKAGES = fileURLToPath(new URL("../../node_modules/", import.meta.url));
const json = JSON.stringify;

/** Distinct passages of the installed packages' manuals and source, in turn. */
export function realTexts(count, chars = RESULT_CHARS) {
  const files = readdirSync(PACKAGES, { recursive: true }).sort();
  const passagesIn = (pattern) => {
    const [read, found] = [new Set(), []];
    let rest = "";
    for (const file of files.filter((name) => pattern.test(name))) {
      const text = readFileSync(join(PACKAGES, file), "utf8");
      if (!read.has(text)) rest += text;
      read.add(text);
      for (; rest.length >= chars; rest = rest.slice(chars)) found.push(rest.slice(0, chars).toWellFormed());
      if (found.length >= count / 2) return found;
    }
    throw new Error(`The installed packages have too little text for ${count} passages.`);
  };
  const kinds = [
    passagesIn(/(?<!(?:changelog|history|license)[^/]*)\.md$/i),
    passagesIn(/\bsrc\/.*(?<!\.d|\.test)\.[jt]s$/),
  ];
  return Array.from({ length: count }, (_, n) => kinds[n % 2][n >> 1]);
}

export const SYSTEM = `You help with a code base. ${"Read a file before you speak of it, and say which one you read. ".repeat(12)}`;
const TOOLS = ["read_file", "search", "run_tests"].map((name) => ({
  name,
  description: `The ${name} tool works in the user's checkout, and changes nothing.`,
  parameters: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
}));

function standard({ role, content, call, id }) {
  if (call) return { role, parts: [{ type: "tool_call", id, name: "read_file", arguments: call }] };
  return { role, parts: [id ? { type: "tool_call_response", id, response: content } : { type: "text", content }] };
}

function openAi({ role, content, call, id }) {
  if (!call) return { role, content, tool_call_id: id };
  return { role, tool_calls: [{ id, type: "function", function: { name: "read_file", arguments: json(call) } }] };
}

function aiSdk({ role, content, call, id }) {
  const tool = { toolCallId: id, toolName: "read_file" };
  if (call) return { role, content: [{ type: "tool-call", ...tool, input: call }] };
  return { role, content: id ? [{ type: "tool-result", ...tool, output: { type: "text", value: content } }] : content };
}

function flattened(prefix, items) {
  const fields = items.flatMap((item, n) =>
    Object.entries(item).map(([key, value]) => [`${prefix}.${n}.${key}`, value]),
  );
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
}

const openInference = ({ role, content, call, id }) => ({
  "message.role": role,
  "message.content": content,
  [call ? "message.tool_calls.0.tool_call.id" : "message.tool_call_id"]: id,
  "message.tool_calls.0.tool_call.function.name": call && "read_file",
  "message.tool_calls.0.tool_call.function.arguments": call && json(call),
});

const openLlmetry = ({ role, content, call, id }) => ({
  role,
  content,
  [call ? "tool_calls.0.id" : "tool_call_id"]: id,
  "tool_calls.0.name": call && "read_file",
  "tool_calls.0.arguments": call && json(call),
});

/** Each gives the attributes of a turn's model span and of its tool span. A history starts with the system prompt. */
export const DIALECTS = {
  Belay: (history, answer, result) => [
    {
      "gen_ai.operation.name": "chat",
      "gen_ai.system_instructions": json([{ type: "text", content: SYSTEM }]),
      "gen_ai.tool.definitions": json(TOOLS),
      "gen_ai.input.messages": json(history.slice(1).map(standard)),
      "gen_ai.output.messages": json([standard(answer)]),
    },
    {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": "read_file",
      "gen_ai.tool.call.id": answer.id,
      "gen_ai.tool.call.arguments": json(answer.call),
      "gen_ai.tool.call.result": result,
    },
  ],
  OpenInference: (history, answer, result) => [
    {
      "openinference.span.kind": "LLM",
      "input.value": json({ model: "gpt-4o-mini", messages: history.map(openAi), tools: TOOLS }),
      ...flattened("llm.input_messages", history.map(openInference)),
      ...flattened("llm.output_messages", [openInference(answer)]),
      ...flattened(
        "llm.tools",
        TOOLS.map((tool) => ({ "tool.json_schema": json(tool) })),
      ),
    },
    { "openinference.span.kind": "TOOL", "input.value": json(answer.call), "output.value": result },
  ],
  OpenLLMetry: (history, answer, result) => [
    {
      "llm.request.type": "chat",
      ...flattened("gen_ai.prompt", history.map(openLlmetry)),
      ...flattened("gen_ai.completion", [openLlmetry(answer)]),
      ...flattened(
        "llm.request.functions",
        TOOLS.map((tool) => ({ ...tool, parameters: json(tool.parameters) })),
      ),
    },
    {
      "traceloop.span.kind": "tool",
      "traceloop.entity.input": json(answer.call),
      "traceloop.entity.output": json(result),
    },
  ],
  Vercel: (history, answer, result) => [
    {
      "ai.operationId": "ai.generateText.doGenerate",
      "ai.prompt.messages": json(history.map(aiSdk)),
      "ai.response.toolCalls": json(aiSdk(answer).content),
    },
    {
      "ai.operationId": "ai.toolCall",
      "ai.toolCall.name": "read_file",
      "ai.toolCall.args": json(answer.call),
      "ai.toolCall.result": json(result),
    },
  ],
  Langfuse: (history, answer, result) => [
    {
      "langfuse.observation.type": "generation",
      "langfuse.observation.input": json({ messages: history.map(openAi), tools: TOOLS }),
      "langfuse.observation.output": json(openAi(answer)),
    },
    {
      "langfuse.observation.type": "tool",
      "langfuse.observation.input": json(answer.call),
      "langfuse.observation.output": result,
    },
  ],
};

/** The turns of a conversation, one for each tool result. */
export function* turnsOf(name, results) {
  const history = [{ role: "system", content: SYSTEM }];
  for (const [turn, result] of results.entries()) {
    const id = `call_${name}_${turn}`;
    history.push({ role: "user", content: `What is in part ${turn} of ${name}?` });
    const answer = { role: "assistant", id, call: { path: `${name}/${turn}.txt` } };
    yield { name, turn, history: [...history], answer, result };
    history.push(answer, { role: "tool", id, content: result });
  }
}

/** A turn's two spans, as `toJson` and `toProtobuf` take them. Each turn is a trace, unless `traceId` is given. */
export function spansOf(
  dialect,
  { name, turn, history, answer, result },
  traceId = hash("md5", `${name} ${turn}`, "hex"),
) {
  const shared = { "gen_ai.conversation.id": name, "user.id": `user-${name}` };
  const usage = { "gen_ai.request.model": "gpt-4o-mini", "gen_ai.usage.input_tokens": 1000 * turn + 300 };
  const start = Date.now() - 3_600_000 + turn * 2000;
  return DIALECTS[dialect](history, answer, result).map((attributes, place) => ({
    traceId,
    spanId: hash("md5", `${name} ${turn} ${place}`, "hex").slice(0, 16),
    parentSpanId: "",
    name: place === 0 ? "chat gpt-4o-mini" : "read_file",
    start: start + place * 1000,
    end: start + place * 1000 + 900,
    attributes: { ...attributes, ...shared, ...(place === 0 && usage) },
    code: 0,
  }));
}

const LABELS = { system: "System", user: "Human", assistant: "AI", tool: "Tool" };

/** A turn as MIMORI's LangChain handler sends it, with the history as one text. */
export function mimoriRequestOf({ name, turn, history, answer, result }) {
  const prompt = history.map(({ role, content, call }) => `${LABELS[role]}: ${content ?? json(call)}`).join("\n");
  const events = [
    ["llm_start", { serialized: { name: "gpt-4o-mini" }, prompts: [prompt] }],
    ["llm_end", { response: json(answer.call) }],
    ["tool_start", { tool: { name: "read_file" }, input: answer.call }],
    ["tool_end", { output: result }],
  ].map(([event_type, payload], n) => ({ event_type, payload, sequence_number: turn * 4 + n + 1 }));
  return { agent_name: "reader", session_id: name, events };
}
