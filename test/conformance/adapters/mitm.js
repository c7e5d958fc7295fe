import { readFileSync } from "node:fs";

const FOLDER = "vendor/node_modules/mitm-ai";
export const MITM = `./${FOLDER}/dist/sdk.js`;

const SDK = `
  import { OpenAI } from "openai";
  export { Agent } from "./core/agent.js";
  export class OpenAIProvider {
    model = "gpt-4o-mini";
    constructor({ baseURL }) {
      this.client = new OpenAI({ baseURL });
    }
    async chat(system, history) {
      const turns = history.map(({ role, content }) => ({ role: role === "assistant" ? role : "user", content }));
      const messages = [{ role: "system", content: system }, ...turns];
      const { choices, usage } = await this.client.chat.completions.create({ model: this.model, messages });
      const counts = { promptTokens: usage.prompt_tokens, completionTokens: usage.completion_tokens };
      return { text: choices[0].message.content, usage: counts };
    }
  }`;

/** The stand-in, laid out in an app's folder as the real package would be. */
export const MITM_FILES = {
  [`${FOLDER}/package.json`]: JSON.stringify({ name: "mitm-ai", version: "0.1.0", type: "module" }),
  [`${FOLDER}/dist/sdk.js`]: SDK,
  [`${FOLDER}/dist/core/agent.js`]: readFileSync(new URL("../../support/mitm-agent.js", import.meta.url), "utf8"),
};

/** A scripted turn as one of the library's JSON steps. */
export function toStep(turn) {
  if (turn.status) return turn;
  const [call] = turn.calls ?? [];
  const step = !call
    ? { step: "OUTPUT", content: turn.text }
    : call.name === "transfer_to_billing"
      ? { step: "HANDOFF", agent: "billing", reason: "an invoice", content: "<<handoff>>" }
      : { step: "TOOL_REQUEST", tool_name: call.name, input: JSON.stringify(call.args) };
  return { text: JSON.stringify(step) };
}

const NO_STREAMS = "it does not stream";
const paying = (amount) => ({ calls: [{ name: "pay", args: { amount } }] });

export const mitm = {
  name: "mitm-ai (stand-in)",
  url: import.meta.url,
  packages: ["oldest"],
  files: MITM_FILES,
  callIds: false,
  spell: toStep,
  turns: { veto: [paying(5000), paying(5), { text: "Done." }] },
  exemptFormats: { cjs: "it is published for import only" },
  exempt: {
    stream: NO_STREAMS,
    "abandoned stream": NO_STREAMS,
    abort: "a run takes no signal",
    "streamed tool": NO_STREAMS,
    "streamed veto": NO_STREAMS,
    "parallel tools": "a step calls one tool",
  },
  async drive(load) {
    const { Agent, OpenAIProvider } = await load(MITM);
    const named = (name) =>
      Agent.builder()
        .setName(name)
        .setProvider(new OpenAIProvider({ baseURL: process.env.OPENAI_BASE_URL }));
    async function finalText(builder, prompt, history = []) {
      const agent = builder.build();
      agent.messageHistory.push(...history);
      return JSON.parse((await agent.run(prompt)).at(-1).content).content;
    }
    return {
      ask: ({ prompt }) => finalText(named("clerk"), prompt),
      runTools({ prompt, history, tools }) {
        const builder = named("clerk");
        for (const { execute, ...tool } of tools)
          builder.tool({ ...tool, executor: (input) => execute(JSON.parse(input)) });
        return finalText(builder, prompt, history);
      },
      handoff({ prompt }) {
        const billing = named("billing").build();
        const target = { name: "billing", run: (...args) => billing.run(...args) };
        return finalText(named("triage").addHandoffTarget(target), prompt);
      },
    };
  },
};
