import type { ModelResponse } from "../../core/pipeline/model.ts";
import type { StreamReader } from "../../core/pipeline/model-stream.ts";
import { type ChatToolCall, type ChatUsage, toChatResponse } from "./chat-messages.ts";

interface Delta {
  content?: string | null;
  refusal?: string | null;
  tool_calls?: (ChatToolCall & { index?: number })[];
}

export interface ChatChunk {
  id?: string;
  model?: string;
  choices?: { index?: number; delta?: Delta; finish_reason?: string | null }[];
  usage?: ChatUsage | null;
}

interface Choice {
  text: string;
  calls: Map<number, { id?: string; function: { name: string; arguments: string } }>;
  finish?: string;
}

export class ChatStreamReader implements StreamReader<ChatChunk> {
  callsTools = false;
  private readonly choices: Choice[] = [];
  private id: string | undefined;
  private model: string | undefined;
  private usage: ChatUsage | undefined;

  read(chunk: ChatChunk): string | undefined {
    this.id ||= chunk.id;
    this.model ||= chunk.model;
    if (chunk.usage) this.usage = chunk.usage;
    let added: string | undefined;
    for (const { index = 0, delta, finish_reason: finish } of chunk.choices ?? []) {
      this.choices[index] ??= { text: "", calls: new Map() };
      const choice = this.choices[index];
      const text = delta?.content || delta?.refusal;
      if (text) {
        choice.text += text;
        added = added ? added + text : text;
      }
      if (finish) choice.finish = finish;
      if (delta?.tool_calls?.length) this.readCalls(choice, delta.tool_calls);
    }
    return added;
  }

  response(): ModelResponse {
    const choices = this.choices.flatMap(({ text, calls, finish }) => ({
      message: { content: text || null, tool_calls: [...calls.values()] },
      finish_reason: finish,
    }));
    return toChatResponse({ id: this.id, model: this.model, usage: this.usage, choices });
  }

  withText(chunk: ChatChunk, content: string): ChatChunk {
    const choices = chunk.choices?.map((choice) =>
      choice.delta?.content ? { ...choice, delta: { ...choice.delta, content } } : choice,
    );
    return { ...chunk, choices };
  }

  private readCalls(choice: Choice, fragments: NonNullable<Delta["tool_calls"]>): void {
    this.callsTools = true;
    for (const { index = choice.calls.size, id, function: fragment } of fragments) {
      const call = choice.calls.get(index) ?? { id, function: { name: "", arguments: "" } };
      choice.calls.set(index, call);
      call.function.name = fragment?.name || call.function.name;
      call.function.arguments += fragment?.arguments ?? "";
    }
  }
}
