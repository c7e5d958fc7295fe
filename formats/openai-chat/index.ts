import type { ToolDefinition } from "../../core/messages.ts";
import type { HistoryFormat } from "../../core/pipeline/model.ts";
import type { Format } from "../format.ts";
import { mapTexts } from "../texts.ts";
import { applyTurnToChoice, chatLoop } from "./loop.ts";
import { type ChatCompletion, sourcesOf, toChatResponse, toMessage } from "./messages.ts";
import { providerAt } from "./provider.ts";
import { type ChatChunk, ChatStreamReader } from "./stream.ts";

type Declared = Omit<ToolDefinition, "type">;

interface ChatBody {
  model: string;
  messages: readonly unknown[];
  stream?: boolean | null;
  store?: boolean | null;
  temperature?: number | null;
  top_p?: number | null;
  max_tokens?: number | null;
  max_completion_tokens?: number | null;
  seed?: number | null;
  frequency_penalty?: number | null;
  presence_penalty?: number | null;
  stop?: string | string[] | null;
  n?: number | null;
  response_format?: { type: string };
  tools?: { type: string; function?: Declared; custom?: Declared }[];
  /** The older way to offer tools. */
  functions?: Declared[];
}

const chatHistory: HistoryFormat = { name: "openai-chat", toMessage, loop: chatLoop };

function wantsJson({ response_format: format }: ChatBody): boolean {
  return (format?.type ?? "text") !== "text";
}

function toDefinitions(tools: NonNullable<ChatBody["tools"]>): ToolDefinition[] {
  return tools.map(({ type, function: declared, custom }) => {
    const { name, description, parameters } = declared ?? custom ?? { name: type };
    return { type, name, description, parameters };
  });
}

export const chatFormat: Format<ChatBody, ChatCompletion, ChatChunk> = {
  request(body, baseUrl) {
    const { stop, response_format: format } = body;
    const tools = body.tools ?? body.functions?.map((declared) => ({ type: "function", function: declared }));
    return {
      operation: "chat",
      provider: providerAt(baseUrl),
      model: body.model,
      serverUrl: baseUrl,
      stream: Boolean(body.stream),
      outputType: format && (wantsJson(body) ? "json" : "text"),
      temperature: body.temperature,
      topP: body.top_p,
      maxTokens: body.max_completion_tokens ?? body.max_tokens,
      seed: body.seed,
      frequencyPenalty: body.frequency_penalty,
      presencePenalty: body.presence_penalty,
      stopSequences: typeof stop === "string" ? [stop] : (stop ?? undefined),
      choiceCount: body.n,
      history: body.messages,
      format: chatHistory,
      isStored: body.store === true,
      tools: tools && (() => toDefinitions(tools)),
    };
  },
  withHistory: (body, messages) => ({ ...body, messages }),
  response: toChatResponse,
  apply(completion, { rewrite, rulings }, body) {
    const choices = completion.choices?.map((choice, index) =>
      applyTurnToChoice(rewrite ? mapTexts(choice, rewrite) : choice, rulings?.[index] ?? [], wantsJson(body)),
    );
    return { ...completion, ...(rewrite && mapTexts(sourcesOf(completion), rewrite)), choices };
  },
  reader: (body) => new ChatStreamReader(wantsJson(body)),
};
