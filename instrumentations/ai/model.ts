import type { ToolDefinition } from "../../core/messages.ts";
import { ModelOperation, type ModelRequest } from "../../core/pipeline/model.ts";
import { ModelStream } from "../../core/pipeline/model-stream.ts";
import type { Operation } from "../../core/pipeline/operation.ts";
import { endWhenForgotten } from "../../core/pipeline/unfinished.ts";
import { currentOperation } from "../../core/runtime.ts";
import { type Generation, promptFormat, toResponse } from "./messages.ts";
import { AiStreamReader, type StreamPart } from "./stream-reader.ts";

interface CallOptions
  extends Pick<
    ModelRequest,
    "temperature" | "topP" | "topK" | "seed" | "frequencyPenalty" | "presencePenalty" | "stopSequences"
  > {
  prompt: readonly unknown[];
  maxOutputTokens?: number;
  responseFormat?: { type: "text" | "json" };
  tools?: (ToolDefinition & { inputSchema?: unknown })[];
  abortSignal?: AbortSignal;
  providerOptions?: Record<string, { previousResponseId?: string; conversation?: string } | undefined>;
}

export interface Model {
  provider: string;
  modelId: string;
}

export interface LanguageModel extends Model {
  doGenerate(options: CallOptions): PromiseLike<Generation>;
  doStream(options: CallOptions): PromiseLike<{ stream: ReadableStream<StreamPart> }>;
}

export interface EmbeddingModel extends Model {
  doEmbed(options: unknown): PromiseLike<{ embeddings: number[][]; usage?: { tokens?: number } }>;
}

const PROVIDERS: Record<string, string> = {
  "amazon-bedrock": "aws.bedrock",
  azure: "azure.ai.openai",
  google: "gcp.gemini",
  mistral: "mistral_ai",
  xai: "x_ai",
};

const UNTRACED = Symbol("untraced model");

export function providerOf(model: Model): string {
  const name = String(model.provider).split(".", 1)[0] as string;
  return PROVIDERS[name] ?? name;
}

/** The SDK resumes its streams from the reader's context, which may lie outside the run. */
export function within<Result>(run: Operation | undefined, work: () => Result): Result {
  return !run || currentOperation() === run ? work() : run.enter(work);
}

/** A proxy, since providers' models keep private state that a copy would lose. */
function override<Target extends Model>(model: Target, methods: Partial<Target>): Target {
  return new Proxy(model, {
    get(target, key) {
      if (key === UNTRACED) return target;
      return Object.hasOwn(methods, key) ? methods[key as keyof Target] : target[key as keyof Target];
    },
  });
}

function toRequest(model: Model, options: CallOptions, stream: boolean): ModelRequest {
  const { tools } = options;
  return {
    operation: "chat",
    provider: providerOf(model),
    model: model.modelId,
    stream,
    outputType: options.responseFormat?.type,
    temperature: options.temperature,
    topP: options.topP,
    topK: options.topK,
    maxTokens: options.maxOutputTokens,
    seed: options.seed,
    frequencyPenalty: options.frequencyPenalty,
    presencePenalty: options.presencePenalty,
    stopSequences: options.stopSequences,
    history: options.prompt,
    format: promptFormat,
    continues: Object.values(options.providerOptions ?? {}).some((own) => own?.previousResponseId ?? own?.conversation),
    tools:
      tools &&
      (() =>
        tools.map(({ type, name, description, inputSchema }) => ({
          type,
          name,
          description,
          parameters: inputSchema,
        }))),
  };
}

async function send<Result>(
  call: ModelOperation,
  options: CallOptions,
  request: (options: CallOptions) => PromiseLike<Result>,
): Promise<Result> {
  try {
    const admitted = call.admit();
    if (admitted) await admitted;
    const prompt = call.history ?? options.prompt;
    return await call.enter(() => request(prompt === options.prompt ? options : { ...options, prompt }));
  } catch (error) {
    call.fail(error);
    throw error;
  }
}

function followStream(
  call: ModelOperation,
  source: ReadableStream<StreamPart>,
  signal: AbortSignal | undefined,
  run: Operation | undefined,
): ReadableStream<StreamPart> {
  const reader = source.getReader();
  const parts = new ModelStream(call, new AiStreamReader(), signal).follow({
    next: () => reader.read() as Promise<IteratorResult<StreamPart>>,
    return: (reason) => reader.cancel(reason).then(() => ({ done: true, value: undefined })),
  });
  const stream = new ReadableStream<StreamPart>(
    {
      pull: (controller) =>
        parts.next().then(
          (step) => (step.done ? controller.close() : controller.enqueue(step.value)),
          (error) => {
            // The SDK calls none of its callbacks when a body breaks, so nothing else would end the run.
            run?.fail(error);
            throw error;
          },
        ),
      cancel: async (reason) => void (await parts.return?.(reason)),
    },
    { highWaterMark: 0 },
  );
  endWhenForgotten(stream, call);
  return stream;
}

/** Traces each request of a language model as part of `run`. */
export function traceLanguageModel(given: LanguageModel, run?: Operation): LanguageModel {
  // `prepareStep` can hand back the traced model that it was given.
  const model = (given as { [UNTRACED]?: LanguageModel })[UNTRACED] ?? given;
  return override(model, {
    async doGenerate(options) {
      const call = within(run, () => new ModelOperation(toRequest(model, options, false)));
      const generation = await send(call, options, (sent) => model.doGenerate(sent));
      const rewrite = await call.complete(() => toResponse(generation));
      if (!rewrite) return generation;
      const content = generation.content.map((part) =>
        part.type === "text" ? { ...part, text: rewrite(part.text ?? "") } : part,
      );
      return { ...generation, content };
    },
    async doStream(options) {
      const call = within(run, () => new ModelOperation(toRequest(model, options, true)));
      const result = await send(call, options, (sent) => model.doStream(sent));
      return { ...result, stream: followStream(call, result.stream, options.abortSignal, run) };
    },
  });
}

export function traceEmbeddingModel(model: EmbeddingModel): EmbeddingModel {
  return override(model, {
    async doEmbed(options) {
      const call = new ModelOperation({ operation: "embeddings", provider: providerOf(model), model: model.modelId });
      const result = await send(call, options as CallOptions, (sent) => model.doEmbed(sent));
      const { embeddings, usage } = result;
      await call.complete(() => ({ messages: [], dimensions: embeddings[0]?.length, usage: { input: usage?.tokens } }));
      return result;
    },
  });
}
