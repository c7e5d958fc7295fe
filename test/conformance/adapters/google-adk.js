import { toContent } from "./google-genai.js";

export const googleAdk = {
  name: "@google/adk",
  url: import.meta.url,
  packages: ["toolkits-oldest", "toolkits-newest"],
  turns: {
    handoff: [
      { calls: [{ id: "call_transfer", name: "transfer_to_agent", args: { agentName: "billing" } }] },
      { text: "Done." },
    ],
  },
  async drive(load) {
    const { createEvent, FunctionTool, InMemoryRunner, LlmAgent, LogLevel, StreamingMode, setLogLevel } =
      await load("@google/adk");
    const { z } = await load("zod");
    setLogLevel(LogLevel.ERROR);
    const agentWith = (options) => new LlmAgent({ name: "triage", model: "gemini-2.5-flash", ...options });
    const textOf = (event) => event.content?.parts.map((part) => part.text ?? "").join("") ?? "";

    async function* events(agent, { prompt, history = [], stream, signal }) {
      const runner = new InMemoryRunner({ agent });
      const session = await runner.sessionService.createSession({ appName: runner.appName, userId: "ann" });
      for (const message of history) {
        const event = createEvent({
          author: message.role === "user" ? "user" : agent.name,
          content: toContent(message),
        });
        await runner.sessionService.appendEvent({ session, event });
      }
      for await (const event of runner.runAsync({
        userId: "ann",
        sessionId: session.id,
        newMessage: { role: "user", parts: [{ text: prompt }] },
        runConfig: stream ? { streamingMode: StreamingMode.SSE } : undefined,
        abortSignal: signal,
      })) {
        if (event.errorCode) throw new Error(event.errorMessage);
        yield event;
      }
    }

    async function finalText(agent, options) {
      let text;
      for await (const event of events(agent, options)) if (!event.partial) text = textOf(event) || text;
      return text;
    }

    return {
      ask: (options) => finalText(agentWith(), options),
      async *stream(options) {
        for await (const event of events(agentWith(), { ...options, stream: true }))
          if (event.partial) yield textOf(event);
      },
      runTools({ tools, ...options }) {
        const parameters = z.object({ amount: z.number() });
        return finalText(agentWith({ tools: tools.map((tool) => new FunctionTool({ ...tool, parameters })) }), options);
      },
      handoff: (options) => finalText(agentWith({ subAgents: [agentWith({ name: "billing" })] }), options),
    };
  },
};
