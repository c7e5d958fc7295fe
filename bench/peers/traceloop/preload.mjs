import * as traceloop from "@traceloop/node-server-sdk";
import { load, workload } from "../own-modules.mjs";

traceloop.initialize({
  baseUrl: process.env.OTEL_EXPORTER_OTLP_ENDPOINT,
  apiKey: "unused",
  traceloopSyncEnabled: false,
  silenceInitializationMessage: true,
  instrumentModules: workload === "langchain" ? undefined : { openAI: (await load("openai")).OpenAI },
});
if (workload === "langchain") {
  // By itself it would patch the copy of LangChain in its own install, and not the app's.
  const { LangChainInstrumentation } = await import("@traceloop/instrumentation-langchain");
  const callbackManagerModule = await load("@langchain/core/callbacks/manager");
  new LangChainInstrumentation().manuallyInstrument({ callbackManagerModule });
}
globalThis.flushSpans = () => traceloop.forceFlush();
process.once("beforeExit", globalThis.flushSpans);
