import { AMOUNT } from "./openai.js";

export const ax = {
  name: "Ax",
  url: import.meta.url,
  packages: ["toolkits-oldest", "toolkits-newest"],
  exempt: { handoff: "a sub-agent is a function that returns to its caller" },
  spell: (turn) => (turn.text ? { ...turn, text: `Answer: ${turn.text}` } : turn),
  async drive(load) {
    const { ai, ax: program } = await load("@ax-llm/ax");
    const llm = ai({
      name: "openai",
      apiKey: "scripted",
      apiURL: process.env.OPENAI_BASE_URL,
      config: { model: "gpt-4o-mini" },
    });
    const SIGNATURE = "question:string -> answer:string";
    async function* stream({ prompt, signal, functions }) {
      const deltas = program(SIGNATURE, { functions }).streamingForward(
        llm,
        { question: prompt },
        { abortSignal: signal },
      );
      for await (const { delta } of deltas) yield delta.answer ?? "";
    }
    const ask = async ({ prompt, functions }) =>
      (await program(SIGNATURE, { functions }).forward(llm, { question: prompt }, { stream: false })).answer;
    return {
      ask,
      stream,
      async runTools({ prompt, tools, stream: streamed }) {
        const functions = tools.map(({ execute, ...tool }) => ({ ...tool, parameters: AMOUNT, func: execute }));
        if (!streamed) return ask({ prompt, functions });
        let text = "";
        for await (const piece of stream({ prompt, functions })) text += piece;
        return text;
      },
    };
  },
};
