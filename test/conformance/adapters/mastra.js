import { conversation } from "./hand-written.js";

export const MASTRA_OFFLINE = { MASTRA_TELEMETRY_DISABLED: "1", MASTRA_OFFLINE: "1" };

function adapter(name, loadModel) {
  return {
    name,
    url: import.meta.url,
    packages: ["toolkits-newest"],
    node: 22,
    env: MASTRA_OFFLINE,
    // For an address of its own, the router asks for no usage in a stream. Many such servers send it anyway.
    spell: (turn) => ({ ...turn, usageUnasked: true }),
    exempt: { handoff: "a sub-agent is a tool that returns to its caller" },
    async drive(load) {
      const { Agent } = await load("@mastra/core/agent");
      const { createTool } = await load("@mastra/core/tools");
      const { z } = await load("zod");
      const model = await loadModel(load);
      const agentWith = (tools) => new Agent({ id: "clerk", name: "clerk", instructions: "Help.", model, tools });
      const inputSchema = z.object({ amount: z.number() });
      return {
        ask: async ({ prompt }) => (await agentWith().generate(prompt)).text,
        stream: async ({ prompt, signal }) => (await agentWith().stream(prompt, { abortSignal: signal })).textStream,
        async runTools({ prompt, history, tools, stream }) {
          const made = tools.map(({ name, ...tool }) => [
            name,
            createTool({ id: `${name}-tool`, inputSchema, ...tool }),
          ]);
          const agent = agentWith(Object.fromEntries(made));
          const input = history ? conversation(prompt, history) : prompt;
          return (await (stream ? agent.stream(input) : agent.generate(input))).text;
        },
      };
    },
  };
}

export const mastra = adapter("Mastra", () => ({
  id: "scripted/gpt-4o-mini",
  url: process.env.OPENAI_BASE_URL,
  apiKey: "scripted",
}));

export const mastraOnAiSdk = adapter("Mastra, AI SDK model", async (load) =>
  (await load("@ai-sdk/openai")).openai.chat("gpt-4o-mini"),
);
