/** The least that the OpenTelemetry SDK can do: one hand-written span with the content, unmasked and unpriced. */
import { trace } from "@opentelemetry/api";
import { NodeSDK } from "@opentelemetry/sdk-node";
import { startSdk } from "../node-sdk.mjs";
import { load } from "../own-modules.mjs";

startSdk(NodeSDK, trace);
const tracer = trace.getTracer("floor");

/** Watches the chunks from the side, with no error handling. */
function follow(stream, end) {
  const chunks = stream[Symbol.asyncIterator]();
  let text = "";
  const read = ({ done, value }) => {
    if (done) end(text);
    else text += value.choices[0]?.delta.content ?? "";
  };
  const next = () => {
    const step = chunks.next();
    step.then(read);
    return step;
  };
  return { [Symbol.asyncIterator]: () => ({ next }) };
}

const { prototype } = (await load("openai")).OpenAI.Chat.Completions;
const { create } = prototype;
prototype.create = async function traced(body, options) {
  const span = tracer.startSpan("chat", { attributes: { "gen_ai.input.messages": JSON.stringify(body.messages) } });
  const end = (answer) => span.setAttribute("gen_ai.output.messages", JSON.stringify(answer)).end();
  const result = await create.call(this, body, options);
  if (body.stream) return follow(result, end);
  end(result.choices);
  return result;
};
