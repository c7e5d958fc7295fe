/** Takes a streamed response's bytes through its model call. */
import { VetoError } from "../../core/errors.ts";
import type { ModelOperation } from "../../core/pipeline/model.ts";
import { ModelStream, type StreamReader } from "../../core/pipeline/model-stream.ts";
import { endWhenForgotten } from "../../core/pipeline/unfinished.ts";
import { BodyTooLargeError, MAX_BODY_BYTES, textOf } from "./body.ts";
import type { Frame, Framing } from "./framing.ts";
import { Outflow } from "./outflow.ts";
import { mayRound, withExactIntegers } from "./rewritten-json.ts";

export interface StreamOptions {
  readonly framing: Framing;
  readonly newReader: () => StreamReader<unknown>;
  readonly signal?: AbortSignal;
  /** The chunk with which to end a stream that a guard stops. Without it, the stream throws the veto. */
  readonly vetoChunk?: (veto: VetoError) => object;
}

/** A failure that the provider sent in place of a chunk. */
class StreamError extends Error {
  override readonly name = "StreamError";
}

/** A frame keeps its bytes for as long as its chunk is the one that came. */
function frameReader(reader: StreamReader<unknown>): StreamReader<Frame> {
  return {
    read: ({ chunk }) => chunk && reader.read(chunk),
    get callsTools() {
      return reader.callsTools;
    },
    get undecided() {
      return reader.undecided;
    },
    get ambiguous() {
      return reader.ambiguous;
    },
    get error() {
      return reader.error;
    },
    response: () => reader.response(),
    mapTexts: (frame, visit) =>
      frame.chunk ? { chunk: reader.mapTexts(frame.chunk, visit) as object, source: frame.source } : frame,
    withRulings(frames, rulings) {
      const byChunk = new Map<unknown, Frame>(frames.map((frame) => [frame.chunk, frame]));
      const chunks = frames.flatMap(({ chunk }) => (chunk ? [chunk] : []));
      const ruled = reader.withRulings?.(chunks, rulings) ?? chunks;
      // A reader may move a call from one chunk to another.
      const source = frames.flatMap((frame) => (frame.source && mayRound(frame.source) ? frame.source : [])).join("\n");
      return ruled.map((chunk) => byChunk.get(chunk) ?? { chunk: chunk as object, source });
    },
  };
}

/** The bytes that the caller may have. Each frame that no guard changes keeps its own. */
export function followBytes(
  call: ModelOperation,
  body: AsyncIterable<Uint8Array>,
  { framing, newReader, signal, vetoChunk }: StreamOptions,
): AsyncIterableIterator<Uint8Array> {
  const source = body[Symbol.asyncIterator]();
  const splitter = framing.split();
  const isGuarded = call.holdsResponse;
  /** The next frame is last, so that none is kept once it is taken. */
  let queue: Frame[] = [];
  let size = 0;
  let isDrained = false;
  /** The frame that ends the answer. It goes last, since a client that sees it may stop reading. */
  let closing: Frame | undefined;
  let latest: Frame | undefined;

  async function nextFrame(): Promise<Frame | undefined> {
    while (queue.length === 0 && !isDrained) {
      await output.flush();
      const step = await source.next();
      isDrained = step.done === true;
      size += step.done ? 0 : step.value.length;
      if (isGuarded && size > MAX_BODY_BYTES) throw call.withhold(new BodyTooLargeError().message);
      queue = (step.done ? splitter.end() : splitter.push(step.value)).reverse();
    }
    return queue.pop();
  }

  function errorIn({ chunk }: Frame): Error | undefined {
    const error = (chunk as { error?: { message?: string } } | undefined)?.error;
    if (!error) return undefined;
    const alone = newReader();
    alone.read(chunk);
    return alone.callsTools ? undefined : new StreamError(error.message ?? String(error));
  }

  async function nextToJudge(): Promise<IteratorResult<Frame>> {
    const frame = queue.pop() ?? (await nextFrame());
    if (frame?.unreadable && isGuarded) throw call.withhold("it could not be read");
    const error = frame && errorIn(frame);
    if (error || frame?.closes) closing = frame;
    if (error) throw error;
    if (frame?.chunk) latest = frame;
    if (frame && !closing) return { done: false, value: frame };
    // The checks that follow may wait for a person.
    await output.flush();
    return { done: true, value: undefined };
  }

  const judged = new ModelStream(call, frameReader(newReader()), signal).follow({ next: nextToJudge });
  const cancel = (reason?: unknown): void => void source.return?.(reason).catch(() => {});

  function encode({ chunk, source }: Frame): Uint8Array {
    const bytes = framing.encode(chunk as object, latest);
    const text = source && textOf(bytes);
    return text && mayRound(text) ? withExactIntegers(call, text, source) : bytes;
  }

  async function pass(): Promise<void> {
    try {
      for await (const frame of judged) output.write(frame.bytes ?? encode(frame));
    } catch (error) {
      if (!(error instanceof StreamError)) {
        cancel(error);
        if (!(vetoChunk && error instanceof VetoError)) throw error;
        return output.write(framing.encode(vetoChunk(error)));
      }
    }
    // What follows the end was never judged.
    for (let frame = closing; frame; frame = await nextFrame()) {
      if (frame === closing || !isGuarded || !(frame.chunk || frame.unreadable))
        output.write(frame.bytes as Uint8Array);
    }
  }

  async function leave(reason: unknown): Promise<void> {
    if (signal?.aborted) call.fail(signal.reason);
    await judged.return?.();
    cancel(reason);
  }

  const output = new Outflow({ produce: pass, cancel: leave });
  endWhenForgotten(output, call);
  return output;
}
