export const ai = {
  name: "ai",
  url: import.meta.url,
  packages: ["oldest", "newest"],
  exempt: { handoff: "the SDK has no handoffs" },
  async drive(load) {
    globalThis.AI_SDK_LOG_WARNINGS = false;
    const { generateText, streamText, stepCountIs, tool } = await load("ai");
    const { openai } = await load("@ai-sdk/openai");
    const { z } = await load("zod");
    const settings = { model: openai.chat("gpt-4o-mini"), maxRetries: 0 };
    const inputSchema = z.object({ amount: z.number() });
    return {
      ask: async ({ prompt }) => (await generateText({ ...settings, prompt })).text,
      stream: ({ prompt, signal }) => streamText({ ...settings, prompt, abortSignal: signal }).textStream,
      async runTools({ prompt, tools, stream }) {
        const named = Object.fromEntries(tools.map(({ name, execute }) => [name, tool({ inputSchema, execute })]));
        const options = { ...settings, prompt, tools: named, stopWhen: stepCountIs(3) };
        return (stream ? streamText(options) : await generateText(options)).text;
      },
    };
  },
};
