import { AMOUNT, conversation, execute, HAND_WRITTEN } from "./hand-written.js";

const common = { url: import.meta.url, packages: ["agents-oldest", "agents-newest"] };
const asking = (prompt, history) => ({
  model: "claude-haiku-4-5",
  max_tokens: 500,
  messages: conversation(prompt, history),
});

async function connect(load, beta) {
  const { Anthropic } = await load("@anthropic-ai/sdk");
  const client = new Anthropic({ maxRetries: 0 });
  const { messages } = beta ? client.beta : client;
  return {
    messages,
    ask: async ({ prompt }) => (await messages.create(asking(prompt))).content[0].text,
    async *stream({ prompt, signal }) {
      for await (const event of await messages.create({ ...asking(prompt), stream: true }, { signal })) {
        yield event.delta?.text ?? "";
      }
    },
  };
}

export const anthropic = {
  ...common,
  name: "Anthropic, tool runner",
  exempt: { handoff: "the client has no agents" },
  async drive(load) {
    const { messages, ask, stream } = await connect(load, true);
    const { betaTool } = await load("@anthropic-ai/sdk/helpers/beta/json-schema");
    async function runTools({ prompt, history, tools, stream }) {
      const runnable = tools.map(({ execute, ...tool }) => betaTool({ ...tool, inputSchema: AMOUNT, run: execute }));
      return (await messages.toolRunner({ ...asking(prompt, history), tools: runnable, stream })).content[0].text;
    }
    return { ask, stream, runTools };
  },
};

export const anthropicLoop = {
  ...common,
  ...HAND_WRITTEN,
  name: "Anthropic, hand-written loop",
  async drive(load) {
    const { messages, ask, stream } = await connect(load, false);
    async function runTools({ prompt, history, tools, stream }) {
      const body = { ...asking(prompt, history), tools: tools.map(({ name }) => ({ name, input_schema: AMOUNT })) };
      for (;;) {
        const { content, stop_reason } = await (stream ? messages.stream(body).finalMessage() : messages.create(body));
        if (stop_reason !== "tool_use") return content[0].text;
        const results = [];
        for (const { id, name, input } of content.filter(({ type }) => type === "tool_use")) {
          results.push({ type: "tool_result", tool_use_id: id, content: await execute(tools, name, input) });
        }
        body.messages.push({ role: "assistant", content }, { role: "user", content: results });
      }
    }
    return { ask, stream, runTools };
  },
};
