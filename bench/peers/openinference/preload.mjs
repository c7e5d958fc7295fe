import { trace } from "@opentelemetry/api";
import { NodeSDK } from "@opentelemetry/sdk-node";
import { startSdk } from "../node-sdk.mjs";
import { load, workload } from "../own-modules.mjs";

startSdk(NodeSDK, trace);
if (workload === "langchain") {
  const { LangChainInstrumentation } = await import("@arizeai/openinference-instrumentation-langchain");
  new LangChainInstrumentation().manuallyInstrument(await load("@langchain/core/callbacks/manager"));
} else {
  const { OpenAIInstrumentation } = await import("@arizeai/openinference-instrumentation-openai");
  new OpenAIInstrumentation().manuallyInstrument((await load("openai")).OpenAI);
}
