import { conversation, execute, HAND_WRITTEN } from "./hand-written.js";

const common = { url: import.meta.url, packages: ["oldest", "newest"] };

async function connect(load) {
  globalThis.AI_SDK_LOG_WARNINGS = false;
  const { generateText, streamText, stepCountIs, tool } = await load("ai");
  const { openai } = await load("@ai-sdk/openai");
  const { z } = await load("zod");
  const settings = { model: openai.chat("gpt-4o-mini"), maxRetries: 0 };
  const inputSchema = z.object({ amount: z.number() });
  return {
    ask: async ({ prompt }) => (await generateText({ ...settings, prompt })).text,
    stream: ({ prompt, signal }) => streamText({ ...settings, prompt, abortSignal: signal }).textStream,
    generate({ tools, stream, ...input }) {
      const named = Object.fromEntries(tools.map(({ name, execute }) => [name, tool({ inputSchema, execute })]));
      return (stream ? streamText : generateText)({ ...settings, ...input, tools: named, stopWhen: stepCountIs(3) });
    },
  };
}

export const ai = {
  ...common,
  name: "AI SDK",
  exempt: { handoff: "the SDK has no handoffs" },
  async drive(load) {
    const { ask, stream, generate } = await connect(load);
    const runTools = async ({ prompt, history, ...options }) =>
      (await generate({ ...options, ...(history ? { messages: conversation(prompt, history) } : { prompt }) })).text;
    return { ask, stream, runTools };
  },
};

export const aiLoop = {
  ...common,
  ...HAND_WRITTEN,
  name: "AI SDK, tools with no `execute`",
  async drive(load) {
    const { ask, stream, generate } = await connect(load);
    async function runTools({ prompt, history, tools, stream }) {
      const messages = conversation(prompt, history);
      for (;;) {
        const result = await generate({ messages, stream, tools: tools.map(({ name }) => ({ name })) });
        const calls = await result.toolCalls;
        if (calls.length === 0) return result.text;
        const content = [];
        for (const { toolCallId, toolName, input } of calls) {
          const output = { type: "text", value: await execute(tools, toolName, input) };
          content.push({ type: "tool-result", toolCallId, toolName, output });
        }
        messages.push(...(await result.response).messages, { role: "tool", content });
      }
    }
    return { ask, stream, runTools };
  },
};
