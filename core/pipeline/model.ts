import { SpanKind } from "@opentelemetry/api";
import * as attr from "../attributes.ts";
import { reportFault } from "../log.ts";
import type { Message, ToolDefinition, Usage } from "../messages.ts";
import { costOf } from "../pricing/index.ts";
import { requestAttributes, responseAttributes } from "./model-attributes.ts";
import { Operation, type OperationOptions } from "./operation.ts";
import { andThen, type MaybePromise } from "./verdict.ts";

/** How one API spells a conversation. */
export interface HistoryFormat {
  /** Such as `openai-chat`, `openai-responses` or `anthropic`. */
  readonly name: string;
  toMessage(item: never): Message;
}

export interface ModelRequest extends OperationOptions {
  readonly operation: "chat" | "generate_content" | "text_completion" | "embeddings";
  readonly provider: string;
  readonly model: string | undefined;
  readonly serverUrl?: string;
  readonly stream?: boolean;
  readonly outputType?: "text" | "json";
  readonly temperature?: number | null;
  readonly topP?: number | null;
  readonly topK?: number | null;
  readonly maxTokens?: number | null;
  readonly seed?: number | null;
  readonly frequencyPenalty?: number | null;
  readonly presencePenalty?: number | null;
  readonly stopSequences?: string[];
  readonly choiceCount?: number | null;
  /** The conversation as the app wrote it. It is mapped only if capture or a guard reads it. */
  readonly history?: readonly unknown[];
  readonly format?: HistoryFormat;
  /** Instructions that the API takes apart from the history. */
  readonly system?: string;
  readonly tools?: () => ToolDefinition[];
}

export interface ModelResponse {
  id?: string;
  model?: string;
  /** One a choice. */
  messages: Message[];
  usage?: Usage;
  dimensions?: number;
}

export type TextRewrite = (text: string) => string;

/** One request to a model. */
export class ModelOperation extends Operation {
  readonly request: ModelRequest;
  /** The history to send: the request's own unless a guard replaced it. */
  history: readonly unknown[] | undefined;
  response: ModelResponse | undefined;
  /** Gives what has arrived so far, for a stream that may end on any path. */
  partialResponse: (() => ModelResponse) | undefined;
  /** Known once the operation ends, if the model has a price. */
  costUsd: number | undefined;
  /** The same call as a framework above this client sees it. That one has the span; this one only informs it. */
  private readonly outer: ModelOperation | undefined;
  private inner: ModelOperation | undefined;
  private mapped: Message[] | undefined;

  constructor(request: ModelRequest) {
    const { operation, model, sessionId, context } = request;
    super("model", model ? `${operation} ${model}` : operation, { sessionId, context, spanKind: SpanKind.CLIENT });
    this.request = request;
    this.history = request.history;
    if (this.parent?.kind === "model" && !this.parent.ended) {
      this.outer = this.parent as ModelOperation;
      this.outer.inner = this;
      this.outer.setAttributes(requestAttributes(request));
    } else {
      this.start(requestAttributes(request));
    }
  }

  get messages(): readonly Message[] {
    const { format } = this.request;
    this.mapped ??= format && this.history ? this.history.map((item) => format.toMessage(item as never)) : [];
    return this.mapped;
  }

  /** Passes the input checks, which may replace `history`. Throws a VetoError if the request may not be sent. */
  admit(): MaybePromise<void> {
    const replace = (history: readonly unknown[]): void => {
      this.history = history;
      this.mapped = undefined;
    };
    return andThen(
      this.gate.pass<ModelOperation>(this, (guard) => guard.model?.input, replace),
      (stop) => {
        this.captureRequest();
        if (stop) throw this.veto("Belay blocked this request to the model.", stop);
      },
    );
  }

  /**
   * Passes the output checks and ends the operation. Answers with the change that the caller must make to each text
   * of the response, if any. Throws a VetoError if the response is withheld.
   */
  complete(read: () => ModelResponse): MaybePromise<TextRewrite | undefined> {
    try {
      this.response = read();
    } catch (error) {
      // A response that the mapping cannot read is still the app's to have.
      reportFault("read a model's response", error);
      this.response = { messages: [] };
    }
    let combined: TextRewrite | undefined;
    const replace = (rewrite: TextRewrite): void => {
      const earlier = combined;
      combined = earlier ? (text) => rewrite(earlier(text)) : rewrite;
      for (const { parts } of this.response?.messages ?? []) {
        for (const part of parts) if (part.type === "text") part.content = rewrite(part.content);
      }
    };
    return andThen(
      this.gate.pass<ModelOperation>(this, (guard) => guard.model?.output, replace),
      (stop) => {
        if (stop) throw this.veto("Belay withheld the model's answer.", stop);
        this.end();
        return combined;
      },
    );
  }

  protected override describeOutcome(): void {
    this.response ??= this.partialResponse?.();
    this.partialResponse = undefined;
    this.inner?.end();
    // The client's figures are the provider's own, where a framework's may be estimates.
    const reported = this.inner?.response;
    if (reported?.usage) this.response = { ...reported, messages: this.response?.messages ?? reported.messages };
    const { response } = this;
    if (!response || this.outer) return;
    this.costUsd = this.price(response);
    this.setAttributes(responseAttributes(response, this.costUsd));
    if (response.messages.length === 0) return;
    this.capture((recorder) => ({ [attr.ATTR_OUTPUT_MESSAGES]: recorder.messages(response.messages) }));
  }

  private price({ usage, model }: ModelResponse): number | undefined {
    if (!usage) return undefined;
    const { provider, model: requested } = this.inner?.request ?? this.request;
    const served = model ? costOf(provider, model, usage) : undefined;
    return served ?? (requested ? costOf(provider, requested, usage) : undefined);
  }

  private captureRequest(): void {
    this.capture((recorder) => {
      const { system, tools } = this.request;
      const definitions = tools?.();
      return {
        [attr.ATTR_INPUT_MESSAGES]: this.history && recorder.messages(this.messages),
        [attr.ATTR_SYSTEM_INSTRUCTIONS]: system && recorder.parts([{ type: "text", content: system }]),
        [attr.ATTR_TOOL_DEFINITIONS]: definitions?.length ? recorder.value(definitions) : undefined,
      };
    });
  }
}
