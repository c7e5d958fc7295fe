import * as attr from "../../../core/attributes.ts";
import { type Attributes, type SpanRecord, stringOf } from "../../span.ts";
import {
  type Dialect,
  definitionOf,
  finishReason,
  indexed,
  jsonObject,
  type LooseMessage,
  messageOf,
  orNothing,
  wholeMessage,
} from "./fields.ts";
import { KIND, unwrapped } from "./openinference-python.ts";

function messages(attributes: Attributes, prefix: string, role: string): LooseMessage[] | undefined {
  const read = (item: Attributes): LooseMessage => {
    const blocks = indexed(item, "message.contents").map((block) => ({
      type: block["message_content.type"],
      text: block["message_content.text"],
      image: block["message_content.image.image.url"],
    }));
    const tool_calls = indexed(item, "message.tool_calls").map((call) => ({
      id: call["tool_call.id"],
      name: call["tool_call.function.name"],
      arguments: call["tool_call.function.arguments"],
    }));
    const content = item["message.content"] ?? orNothing(blocks);
    return messageOf(
      { role: item["message.role"], tool_call_id: item["message.tool_call_id"], content, tool_calls },
      role,
    );
  };
  return orNothing(indexed(attributes, prefix).map(read));
}

function modelCall(attributes: Attributes, operation: string): Attributes {
  const parameters = jsonObject(attributes["llm.invocation_parameters"]);
  const model = attributes["llm.model_name"] ?? attributes["embedding.model_name"];
  const reason = finishReason(attributes["llm.finish_reason"]);
  return {
    [attr.ATTR_OPERATION]: operation,
    [attr.ATTR_PROVIDER]: attributes["llm.provider"] ?? attributes["llm.system"],
    [attr.ATTR_REQUEST_MODEL]: attributes["llm.request.model_name"] ?? stringOf(parameters.model) ?? model,
    [attr.ATTR_RESPONSE_MODEL]: attributes["llm.response.model_name"] ?? model,
    [attr.ATTR_REQUEST_TEMPERATURE]: parameters.temperature,
    [attr.ATTR_REQUEST_TOP_P]: parameters.top_p,
    [attr.ATTR_REQUEST_MAX_TOKENS]: parameters.max_tokens ?? parameters.max_completion_tokens,
    [attr.ATTR_FINISH_REASONS]: reason && [reason],
    [attr.ATTR_INPUT_MESSAGES]:
      messages(attributes, "llm.input_messages", "user") ?? wholeMessage("user", attributes["input.value"]),
    [attr.ATTR_OUTPUT_MESSAGES]:
      operation === "embeddings"
        ? undefined
        : (messages(attributes, "llm.output_messages", "assistant") ??
          wholeMessage("assistant", attributes["output.value"])),
    [attr.ATTR_TOOL_DEFINITIONS]: orNothing(
      indexed(attributes, "llm.tools").map((tool) => definitionOf(tool["tool.json_schema"])),
    ),
  };
}

function run(attributes: Attributes, operation: string, name: unknown): Attributes {
  return {
    [attr.ATTR_OPERATION]: operation,
    [attr.ATTR_AGENT_NAME]: name,
    [attr.ATTR_INPUT_MESSAGES]: wholeMessage("user", attributes["input.value"]),
    [attr.ATTR_OUTPUT_MESSAGES]: wholeMessage("assistant", attributes["output.value"]),
  };
}

function byKind(kind: string, { attributes, name, parentSpanId }: SpanRecord): Attributes | undefined {
  switch (kind) {
    case "LLM":
      return modelCall(attributes, "chat");
    case "EMBEDDING":
      return modelCall(attributes, "embeddings");
    case "TOOL":
      return {
        [attr.ATTR_OPERATION]: "execute_tool",
        [attr.ATTR_TOOL_NAME]: attributes["tool.name"] ?? name,
        [attr.ATTR_TOOL_CALL_ID]: attributes["tool.id"],
        [attr.ATTR_TOOL_ARGUMENTS]: attributes["input.value"],
        [attr.ATTR_TOOL_RESULT]: attributes["output.value"],
      };
    case "RETRIEVER":
      return {
        [attr.ATTR_OPERATION]: "retrieval",
        [attr.ATTR_RETRIEVAL_QUERY]: attributes["input.value"],
        [attr.ATTR_RETRIEVAL_DOCUMENTS]: orNothing(
          indexed(attributes, "retrieval.documents").map((item) => ({
            id: item["document.id"],
            score: item["document.score"],
            content: item["document.content"],
          })),
        ),
      };
    case "AGENT":
      return run(attributes, "invoke_agent", attributes["agent.name"]);
    default:
      return kind === "CHAIN" && parentSpanId === null ? run(attributes, "invoke_workflow", undefined) : undefined;
  }
}

/** Arize's OpenInference. */
export const openInference: Dialect = (sent) => {
  const span = unwrapped(sent);
  const kind = stringOf(span.attributes[KIND])?.toUpperCase();
  return kind ? { ...byKind(kind, span), [attr.ATTR_CONVERSATION_ID]: span.attributes["session.id"] } : undefined;
};
