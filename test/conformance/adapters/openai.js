export const AMOUNT = { type: "object", properties: { amount: { type: "number" } }, required: ["amount"] };

const model = "gpt-4o-mini";
const STREAMED = { stream: true, stream_options: { include_usage: true } };
const asking = (prompt) => ({ model, messages: [{ role: "user", content: prompt }] });

export const openai = {
  name: "openai",
  url: import.meta.url,
  packages: ["oldest", "newest"],
  exempt: { handoff: "the client has no agents" },
  async drive(load) {
    const { OpenAI } = await load("openai");
    const { completions } = new OpenAI({ maxRetries: 0 }).chat;
    return {
      ask: async ({ prompt }) => (await completions.create(asking(prompt))).choices[0].message.content,
      async *stream({ prompt, signal }) {
        for await (const chunk of await completions.create({ ...asking(prompt), ...STREAMED }, { signal })) {
          yield chunk.choices[0]?.delta.content ?? "";
        }
      },
      runTools({ prompt, tools, stream }) {
        const runnable = tools.map(({ name, execute }) => ({
          type: "function",
          function: { name, function: execute, parse: JSON.parse, parameters: AMOUNT },
        }));
        return completions.runTools({ ...asking(prompt), tools: runnable, ...(stream && STREAMED) }).finalContent();
      },
    };
  },
};
