import * as traceloop from "@traceloop/node-server-sdk";
import { load, workload } from "../own-modules.mjs";

traceloop.initialize({
  baseUrl: process.env.OTEL_EXPORTER_OTLP_ENDPOINT,
  apiKey: "unused",
  traceloopSyncEnabled: false,
  silenceInitializationMessage: true,
  // It finds LangChain by itself, but an ES module's openai only when handed it.
  instrumentModules: workload === "langchain" ? undefined : { openAI: (await load("openai")).OpenAI },
});
globalThis.flushSpans = () => traceloop.forceFlush();
process.once("beforeExit", globalThis.flushSpans);
