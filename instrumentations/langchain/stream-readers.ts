import type { Part } from "../../core/messages.ts";
import type { Rulings } from "../../core/pipeline/loop-format.ts";
import type { ModelResponse } from "../../core/pipeline/model.ts";
import type { StreamReader } from "../../core/pipeline/model-stream.ts";
import { applyRulings } from "./loop.ts";
import {
  type Block,
  type Generation,
  rewriteGeneration,
  type ToolCall,
  textIn,
  toMessage,
  toResponse,
  toUsage,
  type UsageMetadata,
} from "./messages.ts";

export interface Chunk extends Generation {
  concat(next: Chunk): Chunk;
}

/** Joins halves, since each `concat` copies what it joins and parses the tool calls so far. */
function join(chunks: readonly Chunk[]): Chunk {
  if (chunks.length === 1) return chunks[0] as Chunk;
  const half = chunks.length >> 1;
  return join(chunks.slice(0, half)).concat(join(chunks.slice(half)));
}

function isPlainText({ message, generationInfo }: Chunk): boolean {
  const { content, tool_call_chunks: fragments, usage_metadata: usage } = message;
  return typeof content === "string" && !fragments?.length && !usage && !generationInfo?.finish_reason;
}

export class ChunkReader implements StreamReader<Chunk> {
  callsTools = false;
  private text = "";
  /** The first chunk, and those that carry more than text. */
  private readonly telling: Chunk[] = [];

  read(chunk: Chunk): string {
    const { message } = chunk;
    if (message.tool_call_chunks?.length || message.tool_calls?.length) this.callsTools = true;
    if (this.telling.length === 0 || !isPlainText(chunk)) this.telling.push(chunk);
    const added = textIn(message);
    this.text += added;
    return added;
  }

  response(): ModelResponse {
    const response = toResponse(this.telling.length > 0 ? [join(this.telling)] : []);
    for (const message of response.messages) {
      const others = message.parts.filter(({ type }) => type !== "text");
      message.parts = this.text ? [{ type: "text", content: this.text }, ...others] : others;
    }
    return response;
  }

  withText(chunk: Chunk, text: string): Chunk {
    const once = [text];
    return rewriteGeneration(chunk, () => once.pop() ?? "");
  }

  withRulings(chunks: readonly Chunk[], [turn = []]: Rulings): Chunk[] {
    return [applyRulings(join(chunks), turn, this.text !== "")];
  }
}

export interface StreamEvent {
  event: string;
  id?: string;
  message?: string;
  delta?: { type: string; text?: string };
  content?: Block & ToolCall;
  usage?: UsageMetadata;
  normalizedFinishReason?: string;
}

/** Only observes: a stream that a guard may change is made from chunks instead. */
export class EventReader implements StreamReader<StreamEvent> {
  readonly callsTools = false;
  error: Error | undefined;
  private id: string | undefined;
  private usage: UsageMetadata | undefined;
  private finish: string | undefined;
  private unfinishedText = "";
  private readonly parts: Part[] = [];

  read({ event, id, message, delta, content, usage, normalizedFinishReason }: StreamEvent): undefined {
    this.id ??= id;
    this.finish ??= normalizedFinishReason;
    if (usage) this.usage = { ...this.usage, ...usage };
    if (event === "error") this.error = new Error(message);
    if (delta?.type === "text-delta") this.unfinishedText += delta.text;
    if (event !== "content-block-finish" || !content) return;
    this.unfinishedText = "";
    this.parts.push(
      ...toMessage({ content: [content], tool_calls: content.type === "tool_call" ? [content] : [] }).parts,
    );
  }

  response(): ModelResponse {
    const parts = [...this.parts, ...toMessage({ content: this.unfinishedText }).parts];
    const usage = this.usage && toUsage(this.usage);
    return { id: this.id, usage, messages: [{ role: "assistant", parts, finish_reason: this.finish }] };
  }

  withText(event: StreamEvent): StreamEvent {
    return event;
  }
}
