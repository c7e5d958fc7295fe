import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

type Call = { readonly tool: string; readonly args: object };

/** Tools to call, or a text to answer with. */
export type Turn = Call | Call[] | { readonly text: string };

interface ChatRequest {
  model: string;
  messages: { role: string; content: unknown }[];
}

/** Decides the next turn from the tool results that the conversation holds so far. */
export type Script = (results: readonly string[]) => Turn;

const CHARS_PER_TOKEN = 4;

function completion({ model, messages }: ChatRequest, script: Script): object {
  const results = messages.filter(({ role }) => role === "tool").map(({ content }) => String(content));
  const turn = script(results);
  const toolCall = ({ tool, args }: Call, index: number): object => ({
    id: `call_${results.length + index + 1}`,
    type: "function",
    function: { name: tool, arguments: JSON.stringify(args) },
  });
  const message = "text" in turn ? { content: turn.text } : { tool_calls: [turn].flat().map(toolCall) };
  const tokens = (value: unknown): number => Math.ceil(JSON.stringify(value).length / CHARS_PER_TOKEN);
  return {
    id: `scripted_${results.length + 1}`,
    object: "chat.completion",
    model,
    choices: [
      { index: 0, message: { role: "assistant", ...message }, finish_reason: "text" in turn ? "stop" : "tool_calls" },
    ],
    usage: { prompt_tokens: tokens(messages), completion_tokens: tokens(message) },
  };
}

/** Serves the script as OpenAI's chat API on loopback, and gives `work` the variables that point a client at it. */
export async function withScriptedModel<Result>(
  script: Script,
  work: (env: NodeJS.ProcessEnv) => Promise<Result>,
): Promise<Result> {
  const server = createServer(async (request, response) => {
    const answer = completion((await json(request)) as ChatRequest, script);
    response.setHeader("content-type", "application/json").end(JSON.stringify(answer));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    const { port } = server.address() as AddressInfo;
    return await work({ OPENAI_BASE_URL: `http://127.0.0.1:${port}/v1`, OPENAI_API_KEY: "scripted" });
  } finally {
    server.close();
  }
}
