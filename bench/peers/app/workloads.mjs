/**
 * Each workload gives `prepare(number)`, which makes one operation's new text before the clock starts, and `run`.
 * The sink looks for every operation's question and answer by its number.
 */
import { streamReply, textReply, toolReply, willAnswer } from "./model.mjs";
import { prose } from "./text.mjs";

const model = "gpt-4o-mini";
const flat = (text) => JSON.parse(JSON.stringify(text));
const question = (number, chars) => flat(`Question#${number} ${prose(chars)}`);
const answer = (number, chars) => flat(`Answer#${number} ${prose(chars)}`);

async function completions() {
  const { OpenAI } = await import("openai");
  return new OpenAI().chat.completions;
}

function history() {
  return Array.from({ length: 99 }, (_, place) => ({ role: place % 2 ? "assistant" : "user", content: prose(1000) }));
}

/** `present` gives the messages to send from those that the app keeps. */
async function conversation(present, fresh = false) {
  const chat = await completions();
  let kept = history();
  return {
    prepare: (number) => ({
      asked: question(number, 990),
      reply: textReply(number, answer(number, 990)),
      unseen: fresh && history(),
    }),
    async run({ asked, reply, unseen }) {
      kept = [...(unseen || kept).slice(-99), { role: "user", content: asked }];
      willAnswer(reply);
      const { choices } = await chat.create({ model, messages: present(kept) });
      kept.push({ role: "assistant", content: choices[0].message.content });
    },
  };
}

function toolTurn(invoke) {
  return {
    prepare: (number) => ({
      asked: question(number, 80),
      found: prose(200),
      replies: [toolReply(number, "look_up", { topic: prose(30) }), textReply(number, answer(number, 120))],
    }),
    run(turn) {
      willAnswer(...turn.replies);
      return invoke(turn);
    },
  };
}

export const WORKLOADS = {
  async chat() {
    const chat = await completions();
    return {
      prepare: (number) => ({ asked: question(number, 80), reply: textReply(number, answer(number, 120)) }),
      run({ asked, reply }) {
        willAnswer(reply);
        return chat.create({ model, messages: [{ role: "user", content: asked }] });
      },
    };
  },

  history: () => conversation((kept) => kept),
  reloaded: () => conversation((kept) => JSON.parse(JSON.stringify(kept))),
  unseen: () => conversation((kept) => kept, true),

  async stream() {
    const chat = await completions();
    return {
      prepare: (number) => ({
        asked: question(number, 80),
        reply: flat(
          streamReply(
            number,
            answer(number, 2500)
              .match(/.{1,5}/gs)
              .slice(0, 500),
          ),
        ),
      }),
      async run({ asked, reply }) {
        willAnswer(reply);
        const messages = [{ role: "user", content: asked }];
        let text = "";
        for await (const chunk of await chat.create({
          model,
          messages,
          stream: true,
          stream_options: { include_usage: true },
        })) {
          text += chunk.choices[0]?.delta.content ?? "";
        }
        return text;
      },
    };
  },

  async langchain() {
    const [{ createAgent, tool }, { ChatOpenAI }, { z }] = await Promise.all([
      import("langchain"),
      import("@langchain/openai"),
      import("zod"),
    ]);
    let current;
    const lookUp = tool(() => current.found, {
      name: "look_up",
      description: "Look a topic up",
      schema: z.object({ topic: z.string() }),
    });
    const agent = createAgent({ model: new ChatOpenAI({ model, useResponsesApi: false }), tools: [lookUp] });
    return toolTurn((turn) => {
      current = turn;
      return agent.invoke({ messages: [{ role: "user", content: turn.asked }] });
    });
  },

  async ai() {
    const [{ generateText, stepCountIs, tool }, { openai }, { z }] = await Promise.all([
      import("ai"),
      import("@ai-sdk/openai"),
      import("zod"),
    ]);
    let current;
    const tools = {
      look_up: tool({
        description: "Look a topic up",
        inputSchema: z.object({ topic: z.string() }),
        execute: () => current.found,
      }),
    };
    const settings = { model: openai.chat(model), tools, stopWhen: stepCountIs(3) };
    return toolTurn((turn) => {
      current = turn;
      return generateText({ ...settings, prompt: turn.asked });
    });
  },
};
