import type { Attributes } from "@opentelemetry/api";
import * as attr from "../attributes.ts";
import type { ContentRecorder } from "../capture/recorder.ts";
import { costOf, ownRates } from "../pricing/index.ts";
import type { ModelOperation, ModelRequest, ModelResponse } from "./model.ts";

let lastServer: { url: string; address?: string; port?: number } = { url: "" };

/** Only the host and port: the rest of an address can hold credentials. */
function serverOf(url: string): typeof lastServer {
  if (url === lastServer.url) return lastServer;
  if (!URL.canParse(url)) return { url };
  const { hostname, port, protocol } = new URL(url);
  lastServer = { url, address: hostname, port: Number(port || (protocol === "http:" ? 80 : 443)) };
  return lastServer;
}

/** Request parameters come from this allow-list, so that a credential passed as one is never recorded. */
export function requestAttributes(request: ModelRequest): Attributes {
  const attributes: Attributes = {
    [attr.ATTR_OPERATION]: request.operation,
    [attr.ATTR_PROVIDER]: request.provider,
    [attr.ATTR_REQUEST_MODEL]: request.model,
  };
  if (request.serverUrl) {
    const { address, port } = serverOf(request.serverUrl);
    attributes[attr.ATTR_SERVER_ADDRESS] = address;
    attributes[attr.ATTR_SERVER_PORT] = port;
  }
  if (request.stream) attributes[attr.ATTR_REQUEST_STREAM] = true;
  if (request.outputType) attributes[attr.ATTR_OUTPUT_TYPE] = request.outputType;
  if (request.temperature != null) attributes[attr.ATTR_REQUEST_TEMPERATURE] = request.temperature;
  if (request.topP != null) attributes[attr.ATTR_REQUEST_TOP_P] = request.topP;
  if (request.topK != null) attributes[attr.ATTR_REQUEST_TOP_K] = request.topK;
  if (request.maxTokens != null) attributes[attr.ATTR_REQUEST_MAX_TOKENS] = request.maxTokens;
  if (request.seed != null) attributes[attr.ATTR_REQUEST_SEED] = request.seed;
  if (request.frequencyPenalty != null) attributes[attr.ATTR_REQUEST_FREQUENCY_PENALTY] = request.frequencyPenalty;
  if (request.presencePenalty != null) attributes[attr.ATTR_REQUEST_PRESENCE_PENALTY] = request.presencePenalty;
  if (request.stopSequences) attributes[attr.ATTR_REQUEST_STOP_SEQUENCES] = request.stopSequences;
  if ((request.choiceCount ?? 1) !== 1) attributes[attr.ATTR_REQUEST_CHOICE_COUNT] = request.choiceCount as number;
  return request.attributes ? Object.assign(attributes, request.attributes) : attributes;
}

export function requestContent(call: ModelOperation, recorder: ContentRecorder): Attributes {
  const { system, tools } = call.request;
  const definitions = tools?.();
  return {
    [attr.ATTR_INPUT_MESSAGES]: call.history && recorder.messages(call.messages),
    [attr.ATTR_SYSTEM_INSTRUCTIONS]: system && recorder.parts([{ type: "text", content: system }]),
    [attr.ATTR_TOOL_DEFINITIONS]: definitions?.length ? recorder.definitions(definitions) : undefined,
  };
}

export function priceOf(
  { provider, model: requested }: ModelRequest,
  { usage, model }: ModelResponse,
): number | undefined {
  if (!usage) return undefined;
  // A deployment's own name is only in the request.
  if (requested && ownRates(requested)) return costOf(provider, requested, usage);
  const served = model ? costOf(provider, model, usage) : undefined;
  return served ?? (requested ? costOf(provider, requested, usage) : undefined);
}

export function responseAttributes(response: ModelResponse, costUsd: number | undefined): Attributes {
  const { usage, messages } = response;
  const finishReasons: string[] = [];
  for (const message of messages) if (message.finish_reason) finishReasons.push(message.finish_reason);
  return {
    [attr.ATTR_RESPONSE_ID]: response.id,
    [attr.ATTR_RESPONSE_MODEL]: response.model,
    [attr.ATTR_FINISH_REASONS]: finishReasons.length > 0 ? finishReasons : undefined,
    [attr.ATTR_INPUT_TOKENS]: usage?.input,
    [attr.ATTR_OUTPUT_TOKENS]: usage?.output,
    [attr.ATTR_CACHE_READ_TOKENS]: usage?.cacheRead,
    [attr.ATTR_CACHE_WRITE_TOKENS]: usage?.cacheWrite,
    [attr.ATTR_REASONING_TOKENS]: usage?.reasoning,
    [attr.ATTR_EMBEDDING_DIMENSIONS]: response.dimensions,
    [attr.ATTR_COST_USD]: costUsd,
  };
}
