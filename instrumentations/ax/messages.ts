import { type Message, mediaPart, type Part, type Usage } from "../../core/messages.ts";
import type { Rulings } from "../../core/pipeline/loop-format.ts";
import type { HistoryFormat, ModelResponse } from "../../core/pipeline/model.ts";
import type { StreamReader } from "../../core/pipeline/model-stream.ts";
import { applyRulings, axLoop } from "./loop.ts";

export interface FunctionCall {
  id: string;
  type: string;
  function: { name: string; params?: unknown };
}

export interface Result {
  index?: number;
  content?: string;
  thought?: string;
  functionCalls?: FunctionCall[];
  finishReason?: string;
}

interface Tokens {
  promptTokens: number;
  completionTokens: number;
  thoughtsTokens?: number;
  reasoningTokens?: number;
  cacheCreationTokens?: number;
  cacheReadTokens?: number;
}

export interface ChatResponse {
  remoteId?: string;
  results: Result[];
  modelUsage?: { tokens?: Tokens };
}

interface UserPart {
  type: string;
  text?: string;
  mimeType?: string;
  url?: string;
  fileUri?: string;
}

type PromptItem =
  | { role: "system" | "user"; content: string | UserPart[] }
  | ({ role: "assistant" } & Result)
  | { role: "function"; functionId: string; result: string };

function toUserPart({ type, text = "", mimeType, url, fileUri }: UserPart): Part {
  return type === "text" ? { type, content: text } : mediaPart(type, url ?? fileUri, mimeType);
}

function toChoice({ thought, content, functionCalls = [], finishReason }: Result): Message {
  const parts: Part[] = [];
  if (thought) parts.push({ type: "reasoning", content: thought });
  if (content) parts.push({ type: "text", content });
  for (const { id, function: called } of functionCalls) {
    parts.push({ type: "tool_call", id, name: called.name, arguments: called.params });
  }
  return { role: "assistant", parts, finish_reason: finishReason === "function_call" ? "tool_call" : finishReason };
}

function toMessage(item: PromptItem): Message {
  if (item.role === "assistant") return toChoice(item);
  if (item.role === "function") {
    return { role: "tool", parts: [{ type: "tool_call_response", id: item.functionId, response: item.result }] };
  }
  const { role, content } = item;
  return { role, parts: typeof content === "string" ? [{ type: "text", content }] : content.map(toUserPart) };
}

export const axFormat: HistoryFormat = { name: "ax", toMessage, loop: axLoop };

/** Ax counts cached tokens apart from the prompt, and Gemini's thoughts apart from the completion. */
function toUsage(tokens: Tokens): Usage {
  const { cacheReadTokens: cacheRead, cacheCreationTokens: cacheWrite, thoughtsTokens } = tokens;
  return {
    input: tokens.promptTokens + (cacheRead ?? 0) + (cacheWrite ?? 0),
    output: tokens.completionTokens + (thoughtsTokens ?? 0),
    cacheRead,
    cacheWrite,
    reasoning: tokens.reasoningTokens ?? thoughtsTokens,
  };
}

export function toResponse({ remoteId, results, modelUsage }: ChatResponse): ModelResponse {
  return { id: remoteId, messages: results.map(toChoice), usage: modelUsage?.tokens && toUsage(modelUsage.tokens) };
}

export function withTexts(response: ChatResponse, change: (text: string) => string): ChatResponse {
  const results = response.results.map((result) =>
    result.content ? { ...result, content: change(result.content) } : result,
  );
  return { ...response, results };
}

/** A call arrives in pieces under one id, or whole, with its parameters as an object. */
function appendCall(calls: FunctionCall[], { id, function: { name, params } }: FunctionCall): void {
  const known = calls.find((call) => call.id === id)?.function;
  if (!known) calls.push({ id, type: "function", function: { name, params } });
  else if (params) known.params = typeof params === "string" ? `${known.params ?? ""}${params}` : params;
}

export class AxStreamReader implements StreamReader<ChatResponse> {
  callsTools = false;
  private readonly whole: ChatResponse = { results: [] };

  read({ remoteId, modelUsage, results }: ChatResponse): string {
    this.whole.remoteId ??= remoteId;
    this.whole.modelUsage = modelUsage ?? this.whole.modelUsage;
    let added = "";
    for (const { index = 0, content, thought, functionCalls, finishReason } of results) {
      this.whole.results[index] ??= { content: "", thought: "", functionCalls: [] };
      const result = this.whole.results[index];
      result.content += content ?? "";
      result.thought += thought ?? "";
      result.finishReason = finishReason ?? result.finishReason;
      for (const call of functionCalls ?? []) {
        this.callsTools = true;
        appendCall(result.functionCalls as FunctionCall[], call);
      }
      added += content ?? "";
    }
    return added;
  }

  response(): ModelResponse {
    return toResponse(this.whole);
  }

  withRulings(chunks: readonly ChatResponse[], rulings: Rulings): ChatResponse[] {
    return applyRulings(chunks, rulings, this.whole);
  }

  withText(chunk: ChatResponse, text: string): ChatResponse {
    const unsent = [text];
    return withTexts(chunk, () => unsent.pop() ?? "");
  }
}
