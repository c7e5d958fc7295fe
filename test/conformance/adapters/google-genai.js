import { AMOUNT, conversation, HAND_WRITTEN } from "./hand-written.js";

const model = "gemini-2.5-flash";
export const toContent = ({ role, content }) => ({
  role: role === "user" ? role : "model",
  parts: [{ text: content }],
});
const declare = ({ name }) => ({ name, parametersJsonSchema: AMOUNT });

async function answer(tools, { id, name, args }) {
  const { execute } = tools.find((tool) => tool.name === name);
  const response = await execute(args).then(
    (output) => ({ output }),
    (error) => ({ error: error.message }),
  );
  return { functionResponse: { id, name, response } };
}

async function connect(load) {
  const { GoogleGenAI } = await load("@google/genai");
  const ai = new GoogleGenAI({});
  return {
    ai,
    ask: async ({ prompt }) => (await ai.models.generateContent({ model, contents: prompt })).text,
    async *stream({ prompt, signal }) {
      const params = { model, contents: prompt, config: { abortSignal: signal } };
      for await (const chunk of await ai.models.generateContentStream(params)) yield chunk.text;
    },
  };
}

const textOf = (reply) => reply.candidates[0].content.parts.map((part) => part.text ?? "").join("");

const common = {
  url: import.meta.url,
  packages: ["toolkits-oldest", "toolkits-newest"],
};

export const googleGenai = {
  ...common,
  name: "@google/genai",
  exempt: { handoff: "the client has no agents" },
  async drive(load) {
    const { ai, ...driver } = await connect(load);
    const callable = (tool) => ({
      tool: async () => ({ functionDeclarations: [declare(tool)] }),
      async callTool(calls) {
        const parts = [];
        for (const { id, name, args } of calls.filter((call) => call.name === tool.name)) {
          parts.push({ functionResponse: { id, name, response: { output: await tool.execute(args) } } });
        }
        return parts;
      },
    });
    return {
      ...driver,
      async runTools({ prompt, history, tools, stream }) {
        const contents = history ? conversation(prompt, history).map(toContent) : prompt;
        const params = { model, contents, config: { tools: tools.map(callable) } };
        if (!stream) return textOf(await ai.models.generateContent(params));
        let text = "";
        for await (const chunk of await ai.models.generateContentStream(params)) text += textOf(chunk);
        return text;
      },
    };
  },
};

export const googleGenaiLoop = {
  ...common,
  name: "@google/genai, hand-written loop",
  ...HAND_WRITTEN,
  async drive(load) {
    const { ai, ...driver } = await connect(load);
    return {
      ...driver,
      async runTools({ prompt, history, tools, stream }) {
        const config = { tools: [{ functionDeclarations: tools.map(declare) }] };
        const chat = ai.chats.create({ model, config, history: history?.map(toContent) });
        for (let message = prompt; ; ) {
          const replies = stream ? await chat.sendMessageStream({ message }) : [await chat.sendMessage({ message })];
          const calls = [];
          let text = "";
          for await (const reply of replies) {
            calls.push(...(reply.functionCalls ?? []));
            text += textOf(reply);
          }
          if (calls.length === 0) return text;
          message = await Promise.all(calls.map((call) => answer(tools, call)));
        }
      },
    };
  },
};
