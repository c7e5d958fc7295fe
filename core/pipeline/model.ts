import { type Context, SpanKind } from "@opentelemetry/api";
import { isJsonText } from "../json-text.ts";
import { mapList } from "../lists.ts";
import { reportFault } from "../log.ts";
import type { Message, ToolCallPart, ToolDefinition, Usage } from "../messages.ts";
import { scopes } from "../runtime.ts";
import type { CheckPicker } from "./gate.ts";
import { handedOverIn } from "./handed-over.ts";
import { judgeCalls } from "./loop-calls.ts";
import type { LoopFormat, Rulings } from "./loop-format.ts";
import { mendHistory } from "./loop-history.ts";
import { holdsCalls, mustJudge } from "./loop-scope.ts";
import { captureRequest, captureResponse, describeResponse, priceOf, requestAttributes } from "./model-attributes.ts";
import { Operation, type OperationOptions, spanName } from "./operation.ts";
import { isSameRequest, repeatsUsage } from "./same-request.ts";
import { andThen, type Decision, deny, type MaybePromise } from "./verdict.ts";

/** How one API spells a conversation. */
export interface HistoryFormat {
  /** Such as `openai-chat`, `openai-responses` or `anthropic`. */
  readonly name: string;
  readonly toMessage: (item: never) => Message;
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
  /** The provider keeps the response, so that a later request may continue it. */
  readonly isStored?: boolean;
  /** The app only fetches an answer that the provider has stored. Nothing goes to a model. */
  readonly isFetched?: boolean;
  /** The stored response or conversation that this request continues. */
  readonly previousId?: string;
  /** The stored conversation to which the provider adds the response. */
  readonly conversationId?: string;
  /** Instructions that the API takes apart from the history. */
  readonly system?: string;
  readonly tools?: () => ToolDefinition[];
  /** Whether the framework that made this request is sure to run a tool through its own gate. */
  readonly gatesTool?: (name: string) => boolean;
}

export interface ModelResponse {
  id?: string;
  model?: string;
  /** One a choice. */
  messages: Message[];
  usage?: Usage;
  dimensions?: number;
  /** The tool calls of one message as the API spelt them, for a `loop` that puts withheld ones back as they were. */
  callSources?: (choice: number) => readonly unknown[];
}

export type TextRewrite = (text: string) => string;

/** What the guards want changed in a response before the app gets it. */
export interface ResponseChanges {
  /** To apply to every readable text. */
  readonly rewrite?: TextRewrite;
  /** Set where tool calls must be withheld or changed. */
  readonly rulings?: Rulings;
}

const WITHHELD = "Belay withheld the model's answer.";
const NO_CHANGES: ResponseChanges = {};

const reportUnnoted = (error: unknown): void => reportFault("remember a model's answer", error);
const checkShape: CheckPicker<ModelOperation> = (guard) => guard.model?.shape;
const checkInput: CheckPicker<ModelOperation> = (guard) => guard.model?.input;
/** A guard still opens its account for the answer, but there is no request for it to refuse. */
const noteInput: CheckPicker<ModelOperation> = ({ model }) =>
  model?.input && ((call) => andThen(model.input?.(call), () => undefined));
const checkOutput: CheckPicker<ModelOperation> = (guard) => guard.model?.output;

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
  /** The context in which the app made the request. */
  readonly callerContext: Context;
  /** The same call as the client beneath this framework sees it. */
  inner: ModelOperation | undefined;
  /** The same call as a framework above this client sees it. That one has the span; this one only informs it. */
  private readonly outer: ModelOperation | undefined;
  /** Whether the framework that made this request is sure to run a tool through its own gate. */
  readonly gatesTool: ((name: string) => boolean) | undefined;
  /** The tool calls that a request inside this one has judged and let through. */
  judgedInside: ToolCallPart[] | undefined;
  /** The app's own signal for the request. It ends the wait of a tool call that is held in the response. */
  signal: AbortSignal | undefined;
  /** The usage of the requests inside this one that were counted as calls of their own. */
  private usageInside: Usage[] | undefined;
  private mapped: Message[] | undefined;

  constructor(request: ModelRequest) {
    const { operation, model, sessionId, user, tenant, context, runtime, anonymousKey } = request;
    super("model", spanName(operation, model), {
      sessionId,
      user,
      tenant,
      context,
      runtime,
      anonymousKey,
      spanKind: SpanKind.CLIENT,
    });
    this.request = request;
    this.history = request.history;
    this.callerContext = this.context;
    this.gatesTool = request.gatesTool ?? scopes.getStore()?.gatesTool;
    const enclosing = this.parent?.kind === "model" && !this.parent.ended ? (this.parent as ModelOperation) : undefined;
    if (enclosing && isSameRequest(enclosing, this)) {
      this.outer = enclosing;
      enclosing.inner = this;
      enclosing.outermost.setAttributes(requestAttributes(request));
    } else {
      this.start(requestAttributes(request));
    }
  }

  get messages(): readonly Message[] {
    const { format } = this.request;
    this.mapped ??= format && this.history ? mapList(this.history as never[], format.toMessage) : [];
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
    return this.gate.activeGuards.some((guard) => guard.model?.output && this.gate.enforces(guard)) || this.holdsCalls;
  }

  /** A stream of several answers at once is no single text, so it can be neither scanned live nor rewritten. */
  get interleavesChoices(): boolean {
    const { stream, choiceCount } = this.inner?.request ?? this.request;
    return stream === true && (choiceCount ?? 1) > 1;
  }

  /** Passes the input checks, which may replace `history`. Throws a VetoError if the request may not be sent. */
  admit(): MaybePromise<void> {
    const firstList = this.runtime.stops?.firstList;
    if (firstList) return firstList().then(() => this.admit());
    const loop = this.request.format?.loop;
    // Two layers of one format would each put a withheld call back.
    if (!loop || loop === this.outer?.request.format?.loop) return this.checkInput();
    const handedOver = handedOverIn(this.runtime);
    try {
      const resumed = this.history && loop.resume?.(this.history, this.request.previousId, handedOver.refusedTurns);
      if (resumed && resumed !== this.history) this.replaceHistory(resumed);
      // Mapped first, so that a history too malformed to read gets the provider's own error.
      if (handedOver.size > 0) this.messages;
    } catch (error) {
      reportFault("read a request's history", error);
      return this.checkInput();
    }
    if (handedOver.size === 0) return this.checkInput();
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
    const { gate, outermost } = this;
    const { isFetched } = this.request;
    const stoppedNow = (): Decision | undefined => (isFetched ? undefined : this.stopped(outermost.gate));
    const stopped = stoppedNow();
    if (stopped || outermost.gate.activeGuards.length === 0) return this.admitUnless(stopped);
    const replace = (history: readonly unknown[]): void => this.replaceHistory(history);
    const stop = andThen(
      outermost.gate.pass(this, checkShape, replace),
      (misshapen) => misshapen ?? gate.pass(this, isFetched ? noteInput : checkInput, replace),
    );
    return andThen(stop, (decision) => this.admitUnless(decision ?? stoppedNow()));
  }

  private admitUnless(stop: Decision | undefined): void {
    this.capture(captureRequest);
    if (stop) throw this.veto("Belay blocked this request to the model.", stop);
  }

  /**
   * Passes the output checks and ends the operation. Answers with the changes that the caller must make to the
   * response. Throws a VetoError if the response is withheld.
   */
  complete(read: () => ModelResponse): MaybePromise<ResponseChanges> {
    let response: ModelResponse = { messages: [] };
    try {
      response = read();
    } catch (error) {
      reportFault("read a model's response", error);
      // Where no guard waits for it, a response that the mapping cannot read is still the app's to have.
      if (this.holdsResponse && this.request.operation !== "embeddings") throw this.withhold("it could not be read");
    }
    this.response = response;
    if (this.gate.activeGuards.length === 0) return this.release(response, undefined);
    let rewrite: TextRewrite | undefined;
    let obstacle: string | undefined;
    const replace = (next: TextRewrite): void => {
      const earlier = rewrite;
      rewrite = earlier ? (text) => next(earlier(text)) : next;
      obstacle = this.rewriteParts(response, next) ?? obstacle;
    };
    return andThen(this.gate.pass(this, checkOutput, this.interleavesChoices ? undefined : replace), (stop) => {
      if (stop) throw this.veto(WITHHELD, stop);
      if (obstacle) throw this.withhold(obstacle);
      return this.release(response, rewrite);
    });
  }

  /** Fails the call for a reason of the pipeline's own, in the name of the guard that stepped in, if one did. */
  withhold(reason: string): Error {
    return this.veto(
      WITHHELD,
      this.gate.enforce({ guard: this.gate.enforced?.guard ?? "belay", verdict: deny(reason) }),
    );
  }

  /** Answers with the reason, if the app's copy of the response cannot take the same change. */
  private rewriteParts({ messages }: ModelResponse, rewrite: TextRewrite): string | undefined {
    let obstacle: string | undefined;
    for (const part of messages.flatMap(({ parts }) => parts)) {
      if (!("content" in part) || !part.content) continue;
      const given = part.content;
      part.content = rewrite(given);
      if (part.content === given) continue;
      const isJson = part.type === "text" && this.request.outputType === "json" && isJsonText(given);
      if (part.immutable) obstacle = "the text to replace is signed by the provider or spoken in audio";
      else if (isJson && !isJsonText(part.content)) obstacle = "replacing the text would leave invalid JSON";
    }
    return obstacle;
  }

  private release(response: ModelResponse, rewrite: TextRewrite | undefined): MaybePromise<ResponseChanges> {
    this.end();
    if (!mustJudge(this, response.messages)) return this.answerWith(rewrite ? { rewrite } : NO_CHANGES);
    return judgeCalls(this, response).then((rulings) => this.answerWith({ rewrite, rulings }));
  }

  private answerWith(changes: ResponseChanges, from = 0): MaybePromise<ResponseChanges> {
    const { activeGuards } = this.gate;
    for (let index = from; index < activeGuards.length; index++) {
      try {
        const noted = activeGuards[index]?.model?.answered?.(this, changes.rulings);
        if (noted) return noted.catch(reportUnnoted).then(() => this.answerWith(changes, index + 1));
      } catch (error) {
        reportUnnoted(error);
      }
    }
    return changes;
  }

  protected override describeOutcome(): void {
    if (this.scope) {
      // A client's sockets and timers keep the scope for long after, and would keep the whole conversation with it.
      this.scope.operation = this.parent;
      this.scope.context = this.callerContext;
    }
    this.response ??= this.partialResponse?.();
    this.partialResponse = undefined;
    this.inner?.end();
    // The client's figures are the provider's own, where a framework's may be estimates.
    const reported = this.inner?.response;
    if (reported?.usage) this.response = { ...reported, messages: this.response?.messages ?? reported.messages };
    const countedInside = this.usageInside && !reported?.usage && repeatsUsage(this.response?.usage, this.usageInside);
    if (countedInside) this.response = { messages: [], ...this.response, usage: { input: 0, output: 0 } };
    const { response, fields, parent } = this;
    if (!response || !fields) return;
    if (response.usage && parent?.kind === "model" && !parent.ended) {
      const enclosing = parent as ModelOperation;
      enclosing.usageInside = [...(enclosing.usageInside ?? []), ...(this.usageInside ?? []), response.usage];
    }
    this.costUsd = countedInside ? 0 : priceOf((this.inner ?? this).request, response, this.prices);
    describeResponse(fields, response, this.costUsd);
    this.capture(captureResponse);
  }
}
