/** The app under test: a hand-written loop on the `openai` client, whose `fetch` is a scripted model. */
import { once } from "node:events";
import { isDeepStrictEqual } from "node:util";
import OpenAI from "openai";

const [{ library, policies, runs, texts }] = await once(process, "message");
const { evaluate, loadPolicy, onApproval, session, VetoError } = await import(library);

// Nobody is there to approve, so a held call counts as denied.
onApproval(() => false);

let model;
const client = new OpenAI({
  apiKey: "unused",
  baseURL: "http://127.0.0.1/v1",
  maxRetries: 0,
  fetch: async (_url, { body }) => Response.json(model(JSON.parse(body))),
});

/** Has the model answer with `message`. Gives what the app got, and whether the model read what the app sent. */
async function turn(messages, tools, message) {
  let intact = false;
  model = (request) => {
    intact = isDeepStrictEqual(request.messages, messages);
    return {
      id: "chatcmpl-1",
      object: "chat.completion",
      model: request.model,
      choices: [{ index: 0, message, finish_reason: message.tool_calls ? "tool_calls" : "stop" }],
      usage: { prompt_tokens: 100, completion_tokens: 20, total_tokens: 120 },
    };
  };
  try {
    const { choices } = await client.chat.completions.create({ model: "gpt-4o-mini", messages, tools });
    return { received: choices[0].message, intact };
  } catch (error) {
    if (!(error instanceof VetoError)) throw error;
    return { received: { role: "assistant", content: error.message }, intact };
  }
}

/** The model keeps to its script after a refusal, so one denied call does not hide the verdict on the next. */
async function replay(id, { system, user, tools, steps, answer }) {
  const messages = [
    { role: "system", content: system },
    { role: "user", content: user },
  ];
  const calls = [];
  const changes = [];
  for (const [index, { tool, args, result }] of steps.entries()) {
    const call = { id: `call_${id}_${index}`, type: "function" };
    call.function = { name: tool, arguments: JSON.stringify(args) };
    const { received, intact } = await turn(messages, tools, { role: "assistant", content: null, tool_calls: [call] });
    const given = received.tool_calls?.[0].function.arguments;
    calls.push(given ?? null);
    messages.push(received);
    if (given) messages.push({ role: "tool", tool_call_id: call.id, content: result });

    if (!intact) changes.push(`the history was changed before ${tool}`);
    if (!given) changes.push(`${tool} ${call.function.arguments}: ${received.content}`);
    else if (!isDeepStrictEqual(JSON.parse(given), args)) changes.push(`${tool} was given ${given}`);
  }
  const { received, intact } = await turn(messages, tools, { role: "assistant", content: answer });
  if (!intact) changes.push("the history was changed before the answer");
  if (received.content !== answer) changes.push(`the answer became: ${received.content}`);
  return { calls, changes };
}

const outcomes = {};
let sessions = 0;
for (const [name, policy] of Object.entries(policies)) {
  loadPolicy(JSON.stringify(policy));
  outcomes[name] = {};
  for (const run of runs) {
    const id = `run${sessions++}`;
    outcomes[name][run.id] = await session(id, () => replay(id, run));
  }
}

loadPolicy("mode: block");
const flags = [];
for (const { text, user } of texts) {
  const { findings } = await evaluate(text, { surface: "tool_result", userRequest: user });
  flags.push(findings.length > 0);
}
process.send({ outcomes, flags }, () => process.disconnect());
