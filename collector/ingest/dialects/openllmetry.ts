import * as attr from "../../../core/attributes.ts";
import { type Attributes, isObject, type SpanRecord } from "../../span.ts";
import { type Dialect, definitionOf, indexed, jsonObject, orNothing, wholeMessage } from "./fields.ts";

const REQUEST_TYPES = new Map<unknown, string>([
  ["chat", "chat"],
  ["completion", "text_completion"],
  ["embedding", "embeddings"],
]);
const SESSION_KEYS = ["session_id", "conversation_id", "thread_id", "chat_id"];

/** Its decorators record a call as `{args, kwargs}`, and its LangChain handler as `{inputs}`. */
function toolArguments(input: unknown): unknown {
  const { args, kwargs, inputs } = jsonObject(input);
  if (isObject(inputs)) return inputs;
  return Array.isArray(args) && args.length === 0 && isObject(kwargs) ? kwargs : input;
}

function byKind({ attributes, name }: SpanRecord): Attributes | undefined {
  const kind = attributes["traceloop.span.kind"];
  const [entity, input, output] = ["name", "input", "output"].map((key) => attributes[`traceloop.entity.${key}`]);
  const operation = REQUEST_TYPES.get(attributes["llm.request.type"]);
  if (operation) {
    return {
      [attr.ATTR_OPERATION]: operation,
      [attr.ATTR_REQUEST_TOP_K]: attributes["llm.top_k"],
      [attr.ATTR_REQUEST_STOP_SEQUENCES]: attributes["llm.chat.stop_sequences"],
      [attr.ATTR_TOOL_DEFINITIONS]: orNothing(indexed(attributes, "llm.request.functions").map(definitionOf)),
    };
  }
  if (kind === "tool") {
    return {
      [attr.ATTR_OPERATION]: "execute_tool",
      [attr.ATTR_TOOL_NAME]: entity ?? name,
      [attr.ATTR_TOOL_ARGUMENTS]: toolArguments(input),
      [attr.ATTR_TOOL_RESULT]: output,
    };
  }
  if (kind === "agent" || kind === "workflow") {
    return {
      [attr.ATTR_OPERATION]: `invoke_${kind}`,
      [attr.ATTR_AGENT_NAME]: kind === "agent" ? entity : (attributes["traceloop.workflow.name"] ?? entity),
      [attr.ATTR_INPUT_MESSAGES]: wholeMessage("user", input),
      [attr.ATTR_OUTPUT_MESSAGES]: wholeMessage("assistant", output),
    };
  }
  return attributes["db.vector.query.top_k"] ? { [attr.ATTR_OPERATION]: "retrieval" } : undefined;
}

/** Traceloop's OpenLLMetry. Its messages and token counts are in the older `gen_ai` form. */
export const openLlmetry: Dialect = (span) => {
  const { attributes } = span;
  if (!(attributes["traceloop.span.kind"] ?? attributes["llm.request.type"] ?? attributes["db.vector.query.top_k"])) {
    return undefined;
  }
  const session = SESSION_KEYS.map((key) => attributes[`traceloop.association.properties.${key}`]).find(Boolean);
  return { ...byKind(span), [attr.ATTR_CONVERSATION_ID]: session };
};
