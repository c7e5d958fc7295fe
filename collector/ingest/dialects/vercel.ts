import * as attr from "../../../core/attributes.ts";
import { type Attributes, objectsIn, stringOf } from "../../span.ts";
import {
  type Dialect,
  definitionOf,
  finishReason,
  jsonObject,
  type LooseMessage,
  messageOf,
  orNothing,
  partsOf,
  toolCall,
  wholeMessage,
} from "./fields.ts";

const SESSION_KEYS = ["sessionId", "conversationId", "threadId", "session_id"];

function answer(attributes: Attributes): LooseMessage[] | undefined {
  const reasoning = stringOf(attributes["ai.response.reasoning"]);
  const parts = [
    ...(reasoning ? [{ type: "reasoning", content: reasoning } as const] : []),
    ...partsOf(attributes["ai.response.text"] ?? attributes["ai.response.object"]),
    ...objectsIn(attributes["ai.response.toolCalls"]).map((call) =>
      toolCall(call.toolCallId, call.toolName, call.input ?? call.args),
    ),
  ];
  const finish_reason = finishReason(attributes["ai.response.finishReason"]);
  return parts.length > 0 ? [{ role: "assistant", parts, finish_reason }] : undefined;
}

function history(messages: unknown): LooseMessage[] | undefined {
  return orNothing(objectsIn(messages).map((message) => messageOf(message, "user")));
}

function modelCall(attributes: Attributes, operation: string): Attributes {
  const usage = (...keys: string[]): unknown =>
    keys.map((key) => attributes[`ai.usage.${key}`]).find((count) => count !== undefined);
  const tools = attributes["ai.prompt.tools"];
  const reason = finishReason(attributes["ai.response.finishReason"]);
  return {
    [attr.ATTR_OPERATION]: operation,
    [attr.ATTR_PROVIDER]: stringOf(attributes["ai.model.provider"])?.split(".")[0],
    [attr.ATTR_REQUEST_MODEL]: attributes["ai.model.id"],
    [attr.ATTR_RESPONSE_MODEL]: attributes["ai.response.model"],
    [attr.ATTR_REQUEST_TEMPERATURE]: attributes["ai.settings.temperature"],
    [attr.ATTR_REQUEST_MAX_TOKENS]: attributes["ai.settings.maxOutputTokens"] ?? attributes["ai.settings.maxTokens"],
    [attr.ATTR_INPUT_TOKENS]: usage("inputTokens", "promptTokens", "tokens"),
    [attr.ATTR_OUTPUT_TOKENS]: usage("outputTokens", "completionTokens"),
    [attr.ATTR_CACHE_READ_TOKENS]: usage("inputTokenDetails.cacheReadTokens", "cachedInputTokens"),
    [attr.ATTR_CACHE_WRITE_TOKENS]: usage("inputTokenDetails.cacheWriteTokens"),
    [attr.ATTR_REASONING_TOKENS]: usage("outputTokenDetails.reasoningTokens", "reasoningTokens"),
    [attr.ATTR_FINISH_REASONS]: reason && [reason],
    [attr.ATTR_INPUT_MESSAGES]: history(attributes["ai.prompt.messages"]),
    [attr.ATTR_OUTPUT_MESSAGES]: answer(attributes),
    [attr.ATTR_TOOL_DEFINITIONS]: Array.isArray(tools) ? tools.map(definitionOf) : undefined,
  };
}

function byOperation(id: string, attributes: Attributes): Attributes | undefined {
  if (/\.do(Generate|Stream)$/.test(id)) return modelCall(attributes, "chat");
  if (id.endsWith(".doEmbed")) return modelCall(attributes, "embeddings");
  if (id === "ai.toolCall") {
    return {
      [attr.ATTR_OPERATION]: "execute_tool",
      [attr.ATTR_TOOL_NAME]: attributes["ai.toolCall.name"],
      [attr.ATTR_TOOL_CALL_ID]: attributes["ai.toolCall.id"],
      [attr.ATTR_TOOL_ARGUMENTS]: attributes["ai.toolCall.args"],
      [attr.ATTR_TOOL_RESULT]: attributes["ai.toolCall.result"],
    };
  }
  if (!/^ai\.(generate|stream)(Text|Object)$/.test(id)) return undefined;
  const { prompt, messages } = jsonObject(attributes["ai.prompt"]);
  return {
    [attr.ATTR_OPERATION]: "invoke_agent",
    [attr.ATTR_AGENT_NAME]: attributes["ai.telemetry.functionId"],
    [attr.ATTR_INPUT_MESSAGES]: typeof prompt === "string" ? wholeMessage("user", prompt) : history(messages ?? prompt),
    [attr.ATTR_OUTPUT_MESSAGES]: answer(attributes),
  };
}

/** The AI SDK's own `ai.*` telemetry. */
export const vercel: Dialect = ({ attributes }) => {
  const id = stringOf(attributes["ai.operationId"]);
  if (!id) return undefined;
  const session = SESSION_KEYS.map((key) => attributes[`ai.telemetry.metadata.${key}`]).find(Boolean);
  return { ...byOperation(id, attributes), [attr.ATTR_CONVERSATION_ID]: session };
};
