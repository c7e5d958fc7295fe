import type { ModelOperation } from "./model.ts";
import { ModelStream, type StreamReader } from "./model-stream.ts";
import { endWhenForgotten } from "./unfinished.ts";

/** Passes the input checks, then sends the request. `send` is given a history only if a guard replaced it. */
export async function sendRequest<Result>(
  call: ModelOperation,
  send: (history: readonly unknown[] | undefined) => PromiseLike<Result>,
): Promise<Result> {
  try {
    const admitted = call.admit();
    if (admitted) await admitted;
    return await call.enter(() => send(call.history === call.request.history ? undefined : call.history));
  } catch (error) {
    call.fail(error);
    throw error;
  }
}

/** A stream to hand to the app in place of `source`. It reads no further ahead than the app does. */
export function followReadable<Chunk>(
  call: ModelOperation,
  source: ReadableStream<Chunk>,
  reader: StreamReader<Chunk>,
  signal?: AbortSignal,
  onError?: (error: unknown) => void,
): ReadableStream<Chunk> {
  const body = source.getReader();
  const chunks = new ModelStream(call, reader, signal).follow({
    next: () => body.read() as Promise<IteratorResult<Chunk>>,
    return: (reason) => body.cancel(reason).then(() => ({ done: true, value: undefined })),
  });
  const stream = new ReadableStream<Chunk>(
    {
      pull: (controller) =>
        chunks.next().then(
          (step) => (step.done ? controller.close() : controller.enqueue(step.value)),
          (error) => {
            onError?.(error);
            throw error;
          },
        ),
      cancel: async (reason) => void (await chunks.return?.(reason)),
    },
    { highWaterMark: 0 },
  );
  endWhenForgotten(stream, call);
  return stream;
}

/** An iterator to hand to the app in place of a generator that sends its request on its first step. */
export function followGenerator<Chunk>(
  call: ModelOperation,
  open: (history: readonly unknown[] | undefined) => AsyncIterable<Chunk>,
  reader: StreamReader<Chunk>,
  signal?: AbortSignal,
): AsyncIterableIterator<Chunk> {
  let source: AsyncIterator<Chunk> | undefined;
  const first = (history: readonly unknown[] | undefined): Promise<IteratorResult<Chunk>> => {
    source = open(history)[Symbol.asyncIterator]();
    return source.next();
  };
  const chunks = new ModelStream(call, reader, signal).follow({
    next: () => (source ? call.enter(() => (source as AsyncIterator<Chunk>).next()) : sendRequest(call, first)),
    return: async (value) => (await source?.return?.(value)) ?? { done: true, value },
  });
  endWhenForgotten(chunks, call);
  return chunks;
}
