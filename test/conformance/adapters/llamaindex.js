export const llamaindex = {
  name: "LlamaIndex.TS",
  url: import.meta.url,
  packages: ["toolkits-oldest"],
  turns: {
    handoff: [
      { calls: [{ id: "call_transfer", name: "handOff", args: { toAgent: "billing", reason: "an invoice" } }] },
      { text: "Done." },
    ],
  },
  async drive(load) {
    const { agent, multiAgent, stopAgentEvent } = await load("@llamaindex/workflow");
    const { openai } = await load("@llamaindex/openai");
    const { tool } = await load("@llamaindex/core/tools");
    const { z } = await load("zod");
    const settings = { model: "gpt-4o-mini", maxRetries: 0 };
    const llm = openai(settings);
    const streaming = openai({ ...settings, additionalChatOptions: { stream_options: { include_usage: true } } });
    const asking = (prompt) => ({ messages: [{ role: "user", content: prompt }] });
    const parameters = z.object({ amount: z.number() });
    const idle = () => tool({ name: "idle", description: "Does nothing.", parameters, execute: () => "" });
    return {
      ask: async ({ prompt }) => (await llm.chat(asking(prompt))).message.content,
      async *stream({ prompt }) {
        for await (const { delta } of await streaming.chat({ ...asking(prompt), stream: true })) yield delta;
      },
      async runTools({ prompt, history, tools, stream }) {
        const clerk = agent({ llm: streaming, tools: tools.map((each) => tool({ ...each, parameters })) });
        const earlier = history && { chatHistory: [...history] };
        if (!stream) return (await clerk.run(prompt, earlier)).data.result;
        for await (const event of clerk.runStream(prompt, earlier))
          if (stopAgentEvent.include(event)) return event.data.result;
      },
      async handoff({ prompt }) {
        const billing = agent({ name: "billing", llm: streaming, tools: [idle()] });
        const triage = agent({ name: "triage", llm: streaming, tools: [idle()], canHandoffTo: [billing] });
        return (await multiAgent({ agents: [triage, billing], rootAgent: triage }).run(prompt)).data.result;
      },
    };
  },
  exempt: { abort: "its models take no signal" },
};
