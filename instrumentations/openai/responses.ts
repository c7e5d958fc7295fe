import type { ToolDefinition } from "../../core/messages.ts";
import type { Endpoint } from "../stainless/create.ts";
import { providerAt } from "./provider.ts";
import { type ResponsesResult, responsesFormat, rewriteResult, toResponse } from "./responses-items.ts";
import { type ResponsesEvent, ResponsesStreamReader } from "./responses-stream.ts";

interface ResponsesBody {
  model?: string;
  input?: string | readonly unknown[];
  instructions?: string | null;
  conversation?: string | { id: string } | null;
  previous_response_id?: string | null;
  stream?: boolean | null;
  temperature?: number | null;
  top_p?: number | null;
  max_output_tokens?: number | null;
  text?: { format?: { type: string } };
  tools?: (Omit<ToolDefinition, "name"> & { name?: string })[];
}

/** Copies known fields only: a hosted tool's entry can hold headers and tokens. */
function toDefinitions(tools: NonNullable<ResponsesBody["tools"]>): ToolDefinition[] {
  return tools.map(({ type, name = type, description, parameters }) => ({ type, name, description, parameters }));
}

export const responsesEndpoint: Endpoint<ResponsesBody, ResponsesResult, ResponsesEvent> = {
  request(body, baseUrl) {
    const { input, tools, conversation } = body;
    const format = body.text?.format;
    return {
      operation: "chat",
      provider: providerAt(baseUrl),
      model: body.model,
      serverUrl: baseUrl,
      sessionId: typeof conversation === "string" ? conversation : conversation?.id,
      stream: Boolean(body.stream),
      outputType: format && (format.type === "text" ? "text" : "json"),
      temperature: body.temperature,
      topP: body.top_p,
      maxTokens: body.max_output_tokens,
      history: typeof input === "string" ? [{ role: "user", content: input }] : input,
      format: responsesFormat,
      continues: Boolean(conversation ?? body.previous_response_id),
      system: body.instructions ?? undefined,
      tools: tools && (() => toDefinitions(tools)),
    };
  },
  withHistory: (body, input) => ({ ...body, input }),
  response: toResponse,
  rewrite: rewriteResult,
  reader: () => new ResponsesStreamReader(),
};
