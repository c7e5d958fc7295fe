import { type Context, SpanKind } from "@opentelemetry/api";
import * as attr from "../attributes.ts";
import { reportFault } from "../log.ts";
import type { Message, ToolDefinition, Usage } from "../messages.ts";
import { anyHandedOver } from "./handed-over.ts";
import { judgeCalls } from "./loop-calls.ts";
import type { LoopFormat, Rulings } from "./loop-format.ts";
import { mendHistory } from "./loop-history.ts";
import { holdsCalls, mustJudge } from "./loop-scope.ts";
import { priceOf, requestAttributes, requestContent, responseAttributes } from "./model-attributes.ts";
import { Operation, type OperationOptions } from "./operation.ts";
import { andThen, type MaybePromise } from "./verdict.ts";

/** How one API spells a conversation. */
export interface HistoryFormat {
  /** Such as `openai-chat`, `openai-responses` or `anthropic`. */
  readonly name: string;
  toMessage(item: never): Message;
  /** Set where the instrumentation applies `rulings` to its responses, so that hand-written tool loops are guarded. */
  readonly loop?: LoopFormat;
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
  /** The provider keeps the earlier turns, so `history` is only what is new. */
  readonly continues?: boolean;
  /** Instructions that the API takes apart from the history. */
  readonly system?: string;
  readonly tools?: () => ToolDefinition[];
  /** Whether the framework that made this request has a gate around a tool's execution. */
  readonly gatesTool?: (name: string) => boolean;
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
  /** Set by `complete` where tool calls must be withheld from the response or changed in it. */
  rulings: Rulings | undefined;
  /** The context in which the app made the request. */
  readonly callerContext: Context;
  /** The same call as the client beneath this framework sees it. */
  inner: ModelOperation | undefined;
  /** The same call as a framework above this client sees it. That one has the span; this one only informs it. */
  private readonly outer: ModelOperation | undefined;
  private mapped: Message[] | undefined;

  constructor(request: ModelRequest) {
    const { operation, model, sessionId, context } = request;
    super("model", model ? `${operation} ${model}` : operation, { sessionId, context, spanKind: SpanKind.CLIENT });
    this.request = request;
    this.history = request.history;
    this.callerContext = this.context;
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

  /** The layer of this call that has its span and its guards. */
  get outermost(): ModelOperation {
    return this.outer?.outermost ?? this;
  }

  /** Whether a tool call may be withheld from this response or changed, so that no part of one may be shown early. */
  get holdsCalls(): boolean {
    return holdsCalls(this);
  }

  /** Whether a guard may still withhold or change any part of the response. */
  get holdsResponse(): boolean {
    return this.gate.holds.some((guard) => guard.model?.output && this.gate.enforces(guard)) || this.holdsCalls;
  }

  /** A stream of several answers at once is no single text, so it can be neither scanned live nor rewritten. */
  get interleavesChoices(): boolean {
    const { stream, choiceCount } = this.inner?.request ?? this.request;
    return stream === true && (choiceCount ?? 1) > 1;
  }

  /** Passes the input checks, which may replace `history`. Throws a VetoError if the request may not be sent. */
  admit(): MaybePromise<void> {
    const loop = this.request.format?.loop;
    if (!loop || !anyHandedOver()) return this.checkInput();
    try {
      // Mapped first, so that a history too malformed to read gets the provider's own error.
      this.messages;
    } catch (error) {
      reportFault("read a request's history", error);
      return this.checkInput();
    }
    return andThen(mendHistory(this, loop), (mended) => {
      if (mended) this.replaceHistory(mended);
      return this.checkInput();
    });
  }

  private replaceHistory(history: readonly unknown[]): void {
    this.history = history;
    this.mapped = undefined;
  }

  private checkInput(): MaybePromise<void> {
    const replace = (history: readonly unknown[]): void => this.replaceHistory(history);
    return andThen(
      andThen(
        this.outermost.gate.pass<ModelOperation>(this, (guard) => guard.model?.shape, replace),
        (stop) => stop ?? this.gate.pass<ModelOperation>(this, (guard) => guard.model?.input, replace),
      ),
      (stop) => {
        this.capture((recorder) => requestContent(this, recorder));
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
      this.gate.pass<ModelOperation>(
        this,
        (guard) => guard.model?.output,
        this.interleavesChoices ? undefined : replace,
      ),
      (stop) => {
        if (stop) throw this.veto("Belay withheld the model's answer.", stop);
        const messages = this.response?.messages ?? [];
        this.end();
        if (!mustJudge(this, messages)) return combined;
        return judgeCalls(this, messages).then((rulings) => {
          this.rulings = rulings;
          return combined;
        });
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
    this.costUsd = priceOf((this.inner ?? this).request, response);
    this.setAttributes(responseAttributes(response, this.costUsd));
    if (response.messages.length === 0) return;
    this.capture((recorder) => ({ [attr.ATTR_OUTPUT_MESSAGES]: recorder.messages(response.messages) }));
  }
}
