import type { Rulings } from "../../core/pipeline/loop-format.ts";
import type { ModelResponse } from "../../core/pipeline/model.ts";
import type { StreamReader } from "../../core/pipeline/model-stream.ts";
import { ruledParts } from "./loop.ts";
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
  private readonly holdsInput: boolean;

  /** The SDK acts on whole calls only, so a call's input may stream ahead unless the call can still be withheld. */
  constructor(holdsInput: boolean) {
    this.holdsInput = holdsInput;
  }

  read(part: StreamPart): string | undefined {
    switch (part.type) {
      case "text-delta":
        this.append("text", part.delta);
        return part.delta;
      case "reasoning-delta":
        this.append("reasoning", part.delta);
        break;
      case "tool-input-start":
        this.callsTools ||= this.holdsInput && !part.providerExecuted;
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

  withRulings(parts: readonly StreamPart[], [turn = []]: Rulings): StreamPart[] {
    return ruledParts(parts, this.generation, turn);
  }

  private append(type: string, delta = ""): void {
    const last = this.generation.content.at(-1);
    if (last?.type === type) last.text += delta;
    else this.generation.content.push({ type, text: delta });
  }
}
