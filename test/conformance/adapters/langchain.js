import { AMOUNT, conversation, execute, HAND_WRITTEN } from "./hand-written.js";

async function connect(load) {
  const { ChatOpenAI } = await load("@langchain/openai");
  const { tool } = await load("@langchain/core/tools");
  const { z } = await load("zod");
  const { BaseLanguageModel } = await load("@langchain/core/language_models/base");
  // Estimating usage would download a tokenizer.
  BaseLanguageModel.prototype.getNumTokens = async () => 0;
  const model = new ChatOpenAI({ model: "gpt-4o-mini", maxRetries: 0 });
  const schema = z.object({ amount: z.number() });
  return {
    model,
    toTool: ({ name, description, execute }) => tool(execute, { name, description, schema }),
    transfer: (work) => tool(work, { name: "transfer_to_billing", description: "Hands off.", schema: z.object({}) }),
    ask: async ({ prompt }) => (await model.invoke(prompt)).content,
    async *stream({ prompt, signal }) {
      for await (const chunk of await model.stream(prompt, { signal })) yield chunk.content;
    },
  };
}

export const langchain = {
  name: "LangChain and LangGraph",
  url: import.meta.url,
  packages: ["agents-oldest", "agents-newest"],
  async drive(load) {
    const { model, toTool, transfer, ask, stream } = await connect(load);
    const { Command, MessagesAnnotation, START, StateGraph } = await load("@langchain/langgraph");
    const { createReactAgent } = await load("@langchain/langgraph/prebuilt");
    const asking = (prompt, history) => ({ messages: conversation(prompt, history) });
    return {
      ask,
      stream,
      async runTools({ prompt, history, tools, stream }) {
        const agent = createReactAgent({ llm: model, tools: tools.map(toTool) });
        if (!stream) return (await agent.invoke(asking(prompt, history))).messages.at(-1).content;
        let text = "";
        for await (const [message] of await agent.stream(asking(prompt, history), { streamMode: "messages" })) {
          if (message.getType() === "ai") text += message.content;
        }
        return text;
      },
      async handoff({ prompt }) {
        const toBilling = transfer(() => new Command({ graph: Command.PARENT, goto: "billing" }));
        const graph = new StateGraph(MessagesAnnotation)
          .addNode("triage", createReactAgent({ name: "triage", llm: model, tools: [toBilling] }), {
            ends: ["billing"],
          })
          .addNode("billing", createReactAgent({ name: "billing", llm: model, tools: [] }))
          .addEdge(START, "triage")
          .compile();
        return (await graph.invoke(asking(prompt))).messages.at(-1).content;
      },
    };
  },
};

export const langchainLoop = {
  ...langchain,
  ...HAND_WRITTEN,
  name: "LangChain, hand-written loop over `bindTools`",
  async drive(load) {
    const { model, ask, stream } = await connect(load);
    async function joined(chunks) {
      let whole = null;
      for await (const chunk of await chunks) whole = whole?.concat(chunk) ?? chunk;
      return whole;
    }
    async function runTools({ prompt, history, tools, stream }) {
      const bound = model.bindTools(
        tools.map(({ name }) => ({ type: "function", function: { name, parameters: AMOUNT } })),
      );
      const messages = conversation(prompt, history);
      for (;;) {
        const reply = await (stream ? joined(bound.stream(messages)) : bound.invoke(messages));
        if (reply.tool_calls.length === 0) return reply.content;
        messages.push(reply);
        for (const { id, name, args } of reply.tool_calls) {
          messages.push({ role: "tool", tool_call_id: id, content: await execute(tools, name, args) });
        }
      }
    }
    return { ask, stream, runTools };
  },
};
