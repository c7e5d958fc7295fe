export const openaiAgents = {
  name: "OpenAI Agents SDK",
  url: import.meta.url,
  packages: ["agents-oldest", "agents-newest"],
  async drive(load) {
    const { Agent, assistant, run, setTraceProcessors, tool, user } = await load("@openai/agents");
    const { z } = await load("zod");
    // The SDK would send traces of its own to OpenAI.
    setTraceProcessors([]);
    const agent = (name, more) => new Agent({ name, model: "gpt-4o-mini", ...more });
    const toItem = ({ role, content }) => (role === "user" ? user : assistant)(content);
    const parameters = z.object({ amount: z.number() });
    return {
      ask: async ({ prompt }) => (await run(agent("helper"), prompt)).finalOutput,
      stream: async ({ prompt, signal }) =>
        (await run(agent("helper"), prompt, { stream: true, signal })).toTextStream(),
      async runTools({ prompt, history, tools, stream }) {
        const cashier = agent("cashier", { tools: tools.map((each) => tool({ ...each, parameters })) });
        const input = history ? [...history.map(toItem), user(prompt)] : prompt;
        const result = await run(cashier, input, { stream });
        await result.completed;
        return result.finalOutput;
      },
      handoff: async ({ prompt }) => (await run(agent("triage", { handoffs: [agent("billing")] }), prompt)).finalOutput,
    };
  },
};
