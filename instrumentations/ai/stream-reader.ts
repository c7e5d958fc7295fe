import type { ModelResponse } from "../../core/pipeline/model.ts";
import type { StreamReader } from "../../core/pipeline/model-stream.ts";
import { type Content, type Generation, toResponse } from "./messages.ts";

export interface StreamPart extends Content, Pick<Generation, "finishReason" | "usage"> {
  delta?: string;
  id?: string;
  modelId?: string;
  error?: unknown;
}

export class AiStreamReader implements StreamReader<StreamPart> {
  callsTools = false;
  error: unknown;
  private readonly generation: Generation = { content: [] };

  read(part: StreamPart): string | undefined {
    switch (part.type) {
      case "text-delta":
        this.append("text", part.delta);
        return part.delta;
      case "reasoning-delta":
        this.append("reasoning", part.delta);
        break;
      case "tool-call":
        this.callsTools = true;
        this.generation.content.push(part);
        break;
      case "response-metadata":
        this.generation.response = part;
        break;
      case "finish":
        this.generation.finishReason = part.finishReason;
        this.generation.usage = part.usage;
        break;
      case "error":
        this.error ??= part.error;
    }
    return undefined;
  }

  response(): ModelResponse {
    return toResponse(this.generation);
  }

  withText(part: StreamPart, delta: string): StreamPart {
    return part.type === "text-delta" ? { ...part, delta } : part;
  }

  private append(type: string, delta = ""): void {
    const last = this.generation.content.at(-1);
    if (last?.type === type) last.text += delta;
    else this.generation.content.push({ type, text: delta });
  }
}
