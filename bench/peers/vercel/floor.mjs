/** The least that the OpenTelemetry SDK can do for a turn: four hand-written spans, with no context between them. */
import { trace } from "@opentelemetry/api";
import { NodeSDK } from "@opentelemetry/sdk-node";
import { startSdk } from "../node-sdk.mjs";
import { load } from "../own-modules.mjs";

startSdk(NodeSDK, trace);
const tracer = trace.getTracer("floor");
const open = [];
const start = (name, input) => void open.push(tracer.startSpan(name, { attributes: { input: JSON.stringify(input) } }));
const end = (output) => open.pop().setAttribute("output", JSON.stringify(output)).end();

(await load("ai")).registerTelemetry({
  onStart: () => start("invoke_agent"),
  onLanguageModelCallStart: ({ messages }) => start("chat", messages),
  onLanguageModelCallEnd: ({ content }) => end(content),
  onToolExecutionStart: ({ toolCall }) => start("execute_tool", toolCall.input),
  onToolExecutionEnd: ({ toolOutput }) => end(toolOutput.output),
  onEnd: () => end(),
});
