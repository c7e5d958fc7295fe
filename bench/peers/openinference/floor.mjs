/** The least that the OpenTelemetry SDK can do: one hand-written span with the content, unmasked and unpriced. */
import { trace } from "@opentelemetry/api";
import { NodeSDK } from "@opentelemetry/sdk-node";
import { startSdk } from "../node-sdk.mjs";
import { load } from "../own-modules.mjs";

startSdk(NodeSDK, trace);
const tracer = trace.getTracer("floor");
const { prototype } = (await load("openai")).OpenAI.Chat.Completions;
const { create } = prototype;
prototype.create = async function traced(body, options) {
  const span = tracer.startSpan("chat", { attributes: { "gen_ai.input.messages": JSON.stringify(body.messages) } });
  const completion = await create.call(this, body, options);
  span.setAttribute("gen_ai.output.messages", JSON.stringify(completion.choices)).end();
  return completion;
};
