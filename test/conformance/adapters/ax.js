import { AMOUNT, conversation, HAND_WRITTEN } from "./hand-written.js";

async function connect(load) {
  const { ai } = await load("@ax-llm/ax");
  return ai({
    name: "openai",
    apiKey: "scripted",
    apiURL: process.env.OPENAI_BASE_URL,
    config: { model: "gpt-4o-mini" },
  });
}

export const ax = {
  name: "Ax",
  url: import.meta.url,
  packages: ["toolkits-oldest", "toolkits-newest"],
  exempt: { handoff: "a sub-agent is a function that returns to its caller" },
  spell: (turn) => (turn.text ? { ...turn, text: `Answer: ${turn.text}` } : turn),
  async drive(load) {
    const { ax: program, AxMemory } = await load("@ax-llm/ax");
    const llm = await connect(load);
    const SIGNATURE = "question:string -> answer:string";
    async function* stream({ prompt, signal, functions, mem }) {
      const deltas = program(SIGNATURE, { functions }).streamingForward(
        llm,
        { question: prompt },
        { abortSignal: signal, mem },
      );
      for await (const { delta } of deltas) yield delta.answer ?? "";
    }
    const ask = async ({ prompt, functions, mem }) =>
      (await program(SIGNATURE, { functions }).forward(llm, { question: prompt }, { stream: false, mem })).answer;
    return {
      ask,
      stream,
      async runTools({ prompt, history, tools, stream: streamed }) {
        const functions = tools.map(({ execute, ...tool }) => ({ ...tool, parameters: AMOUNT, func: execute }));
        const mem = history && new AxMemory();
        mem?.addRequest(history);
        if (!streamed) return ask({ prompt, functions, mem });
        let text = "";
        for await (const piece of stream({ prompt, functions, mem })) text += piece;
        return text;
      },
    };
  },
};

export const axLoop = {
  ...ax,
  name: "Ax, hand-written loop",
  ...HAND_WRITTEN,
  spell: undefined,
  async drive(load) {
    const llm = await connect(load);
    async function reply(chatPrompt, { functions, stream }) {
      const answer = await llm.chat({ chatPrompt, functions }, { stream });
      const turn = { role: "assistant", content: "", functionCalls: [] };
      for await (const { results } of stream ? answer : [answer]) {
        turn.content += results[0]?.content ?? "";
        for (const piece of results[0]?.functionCalls ?? []) {
          const known = turn.functionCalls.find(({ id }) => id === piece.id);
          if (known) known.function.params += piece.function.params;
          else turn.functionCalls.push(structuredClone(piece));
        }
      }
      return turn;
    }
    return {
      ask: async ({ prompt }) => (await reply(conversation(prompt), { stream: false })).content,
      async *stream({ prompt, signal }) {
        const chunks = await llm.chat({ chatPrompt: conversation(prompt) }, { stream: true, abortSignal: signal });
        for await (const { results } of chunks) yield results[0]?.content ?? "";
      },
      async runTools({ prompt, history, tools, stream }) {
        const functions = tools.map(({ name, description }) => ({ name, description, parameters: AMOUNT }));
        for (const messages = conversation(prompt, history); ; ) {
          const turn = await reply(messages, { functions, stream });
          if (turn.functionCalls.length === 0) return turn.content;
          messages.push({ ...turn, content: undefined });
          for (const { id, function: called } of turn.functionCalls) {
            const result = await tools.find(({ name }) => name === called.name).execute(JSON.parse(called.params));
            messages.push({ role: "function", functionId: id, result });
          }
        }
      },
    };
  },
};
