import type { ModelOperation } from "../../core/pipeline/model.ts";
import { ModelStream, type StreamReader } from "../../core/pipeline/model-stream.ts";
import { endWhenForgotten } from "../../core/pipeline/unfinished.ts";

export interface SdkStream {
  controller: AbortController;
  iterator(): AsyncIterator<unknown>;
  [Symbol.asyncIterator](): AsyncIterator<unknown>;
}

interface StreamedCall {
  readonly call: ModelOperation;
  readonly reader: StreamReader<unknown>;
}

const expected = new WeakMap<AbortController, StreamedCall>();
const followed = new WeakSet<SdkStream>();

/** Notes a response whose stream is yet to be made. Its controller lives as long as anything can still read it. */
export function expectStream(controller: AbortController, streamed: StreamedCall): void {
  expected.set(controller, streamed);
  endWhenForgotten(controller, streamed.call);
}

/** Routes the first reading of a stream through its call. */
export function followStream(stream: SdkStream, streamed = expected.get(stream.controller)): SdkStream {
  if (!streamed || followed.has(stream)) return stream;
  followed.add(stream);
  expected.delete(stream.controller);
  // The client keeps its streams until a full garbage collection, which must not keep the call.
  let unopened: ModelStream<unknown> | undefined = new ModelStream(
    streamed.call,
    streamed.reader,
    stream.controller.signal,
  );
  // openai 7 gives chat streams their own iterator, which bypasses `iterator`.
  const key = Object.hasOwn(stream, Symbol.asyncIterator) ? Symbol.asyncIterator : "iterator";
  const open = stream[key].bind(stream);
  stream[key] = () => {
    const modelStream = unopened;
    unopened = undefined;
    return modelStream ? modelStream.follow(open()) : open();
  };
  return stream;
}
