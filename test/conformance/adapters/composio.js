import { startComposio } from "../../support/composio-service.js";
import { conversation } from "./hand-written.js";

const NO_MODEL = "it only runs tools";

export const composio = {
  name: "Composio",
  url: import.meta.url,
  packages: ["toolkits-newest"],
  node: 22,
  handWritten: true,
  // The service is never told the model's call ids.
  callIds: false,
  exempt: Object.fromEntries(
    ["plain call", "stream", "abandoned stream", "abort", "provider error", "handoff"].map((name) => [name, NO_MODEL]),
  ),
  async drive(load) {
    const { Composio } = await load("@composio/core");
    const { OpenAI } = await load("openai");
    const { completions } = new OpenAI({ maxRetries: 0 }).chat;
    return {
      async runTools({ prompt, history, tools, stream }) {
        const names = tools.map(({ name }) => name);
        const service = await startComposio((slug, args) => tools[names.indexOf(slug)].execute(args), names);
        const client = new Composio(service.options);
        const messages = conversation(prompt, history);
        const body = { model: "gpt-4o-mini", messages, tools: await client.tools.get("ann", { tools: names }) };
        for (;;) {
          const completion = stream
            ? await completions.stream({ ...body, stream_options: { include_usage: true } }).finalChatCompletion()
            : await completions.create(body);
          const { message } = completion.choices[0];
          if (!message.tool_calls?.length) return message.content;
          messages.push(message, ...(await client.provider.handleToolCalls("ann", completion)));
        }
      },
    };
  },
};
