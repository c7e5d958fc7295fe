import type { ToolDefinition } from "../../core/messages.ts";
import type { HistoryFormat } from "../../core/pipeline/model.ts";
import type { Format } from "../format.ts";
import { providerAt } from "../openai-chat/provider.ts";
import { BackgroundStreamReader, chargedOnce } from "./background.ts";
import type { ResponsesEvent } from "./events.ts";
import { mapResultTexts, type ResponsesResult, toMessage, toResponse } from "./items.ts";
import { applyTurnToResult, responsesLoop } from "./loop.ts";
import { ResponsesStreamReader } from "./stream.ts";

interface ResponsesBody {
  model?: string;
  input?: string | readonly unknown[];
  instructions?: string | null;
  conversation?: string | { id: string } | null;
  previous_response_id?: string | null;
  stream?: boolean | null;
  store?: boolean | null;
  background?: boolean | null;
  temperature?: number | null;
  top_p?: number | null;
  max_output_tokens?: number | null;
  text?: { format?: { type: string } };
  tools?: (Omit<ToolDefinition, "name"> & { name?: string })[];
}

const responsesHistory: HistoryFormat = { name: "openai-responses", toMessage, loop: responsesLoop };

function historyOf({ input }: ResponsesBody): readonly unknown[] | undefined {
  return typeof input === "string" ? [{ role: "user", content: input }] : input;
}

function conversationOf({ conversation }: ResponsesBody): string | undefined {
  return typeof conversation === "string" ? conversation : conversation?.id;
}

/** An item of the input may change the format from there on. */
function outputTypeOf(body: ResponsesBody): "text" | "json" | undefined {
  const items = (Array.isArray(body.input) ? body.input : []) as (Pick<ResponsesBody, "text"> & { type?: string })[];
  const update = items.findLast((item) => item?.type === "configuration_update" && item.text?.format);
  const format = (update ?? body).text?.format;
  return format && (format.type === "text" ? "text" : "json");
}

/** Copies known fields only: a hosted tool's entry can hold headers and tokens. */
function toDefinitions(tools: NonNullable<ResponsesBody["tools"]>): ToolDefinition[] {
  return tools.map(({ type, name = type, description, parameters }) => ({ type, name, description, parameters }));
}

export const responsesFormat: Format<ResponsesBody, ResponsesResult, ResponsesEvent> = {
  request(body, baseUrl) {
    const { tools } = body;
    return {
      operation: "chat",
      provider: providerAt(baseUrl),
      model: body.model,
      serverUrl: baseUrl,
      sessionId: conversationOf(body),
      stream: Boolean(body.stream),
      outputType: outputTypeOf(body),
      temperature: body.temperature,
      topP: body.top_p,
      maxTokens: body.max_output_tokens,
      history: historyOf(body),
      format: responsesHistory,
      continues: Boolean(body.conversation ?? body.previous_response_id),
      isStored: body.store !== false,
      previousId: body.previous_response_id ?? conversationOf(body),
      conversationId: conversationOf(body),
      system: body.instructions ?? undefined,
      tools: tools && (() => toDefinitions(tools)),
    };
  },
  withHistory: (body, input) => ({ ...body, input }),
  response: (result) => (result.background ? chargedOnce(toResponse(result)) : toResponse(result)),
  apply(result, { rewrite, rulings }, body) {
    const rewritten = rewrite ? mapResultTexts(result, rewrite) : result;
    return applyTurnToResult(rewritten, rulings?.[0] ?? [], outputTypeOf(body) === "json");
  },
  reader: (body) =>
    new (body.background ? BackgroundStreamReader : ResponsesStreamReader)(outputTypeOf(body) === "json"),
};
