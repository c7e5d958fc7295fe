import { ATTR_TIME_TO_FIRST_CHUNK } from "../attributes.ts";
import { reportFault } from "../log.ts";
import { now } from "./clock.ts";
import type { LiveScan } from "./guard.ts";
import type { Rulings } from "./loop-format.ts";
import type { ModelOperation, ModelResponse, ResponseChanges } from "./model.ts";
import { type Piece, StreamTexts, type TextVisitor } from "./stream-texts.ts";

/** Assembles one API's chunks into a response. */
export interface StreamReader<Chunk> {
  read(chunk: Chunk): void;
  /** Whether a tool call has begun. From there on, a guarded stream waits for its checks. */
  readonly callsTools: boolean;
  /** How many of the latest chunks may yet turn out to have begun a tool call. They wait. */
  readonly undecided?: number;
  /** Whether a client could assemble other calls from these chunks than this reader did. They are then written anew. */
  readonly ambiguous?: boolean;
  /** A failure that the provider sent as a chunk. */
  readonly error?: unknown;
  response(): ModelResponse;
  /** The chunk with every readable text passed through `visit`, in the same order each time. Changes only a copy. */
  mapTexts(chunk: Chunk, visit: TextVisitor): Chunk;
  /** For a format with a `loop`: the rest of the stream, from no later than its first tool call, as the rulings leave it. */
  withRulings?(chunks: readonly Chunk[], rulings: Rulings): Chunk[];
}

const holdEverything: LiveScan = () => 0;

/** One scan for all the guards that may deny or change this call's output, if any may. */
function liveScan(call: ModelOperation): LiveScan | undefined {
  const scans = call.gate.activeGuards.flatMap((guard) => {
    if (!guard.model?.output || !call.gate.enforces(guard)) return [];
    return (guard.model.live ? guard.model.live(call) : holdEverything) ?? [];
  });
  if (scans.length === 0) return undefined;
  return call.interleavesChoices ? holdEverything : (text) => Math.min(...scans.map((scan) => scan(text)));
}

/** Follows a streamed response without draining it, and ends its operation once, on whichever path the stream ends. */
export class ModelStream<Chunk> {
  private readonly call: ModelOperation;
  private readonly reader: StreamReader<Chunk>;
  private readonly signal: AbortSignal | undefined;
  private waiting = true;

  constructor(call: ModelOperation, reader: StreamReader<Chunk>, signal?: AbortSignal) {
    this.call = call;
    this.reader = reader;
    this.signal = signal;
    call.partialResponse = reader.response.bind(reader);
  }

  /** An iterator to hand to the app in place of `source`. */
  follow(source: AsyncIterator<Chunk>): AsyncIterableIterator<Chunk> {
    const { call } = this;
    const texts = liveScan(call) && new StreamTexts(() => liveScan(call) ?? holdEverything);
    const chunks = texts || call.holdsCalls ? this.guard(source, texts) : source;
    const onStep = (step: IteratorResult<Chunk>): void => {
      if (!step.done) this.read(step.value, false);
      else this.finish().catch(() => {});
    };
    const onError = (error: unknown): void => this.call.fail(error);
    return {
      next: () => {
        const stopped = call.ended ? undefined : call.stopped();
        if (stopped) {
          source.return?.().catch(() => {});
          return Promise.reject(call.veto("Belay cut the model's answer short.", stopped));
        }
        const step = chunks.next();
        // Watching from the side adds no hop between the provider and the app.
        if (chunks === source) step.then(onStep, onError);
        return step;
      },
      return: async (value?: unknown) => {
        this.leave();
        return (await source.return?.(value)) ?? { done: true, value };
      },
      throw: async (error: unknown) => {
        this.call.fail(error);
        if (!source.throw) throw error;
        return source.throw(error);
      },
      [Symbol.asyncIterator]() {
        return this;
      },
    };
  }

  private read(chunk: Chunk, guarded: boolean): void {
    if (this.waiting) {
      this.waiting = false;
      this.call.setAttributes({ [ATTR_TIME_TO_FIRST_CHUNK]: (now() - this.call.startedAt) / 1000 });
    }
    try {
      this.reader.read(chunk);
    } catch (error) {
      reportFault("read a streamed chunk", error);
      if (guarded) throw this.call.withhold("it could not be read");
    }
  }

  private leave(): void {
    if (this.reader.error) this.call.fail(this.reader.error);
    else if (!this.call.ended) this.call.cutShort("abandoned");
  }

  private async finish(texts?: StreamTexts): Promise<ResponseChanges | undefined> {
    // Some clients end an aborted stream without throwing.
    const error = this.reader.error ?? (this.signal?.aborted ? this.signal.reason : undefined);
    if (error) this.call.failure = { error };
    if (this.call.ended) return undefined;
    return this.call.complete(() => {
      const response = this.reader.response();
      const missing = texts?.missingFrom(response.messages) ?? [];
      if (missing.length > 0) response.messages[0] ??= { role: "assistant", parts: [] };
      for (const content of missing) response.messages[0]?.parts.push({ type: "other", kind: "streamed", content });
      return response;
    });
  }

  /** Passes chunks on unchanged as far as every scan has cleared their text, and the rest once the checks have answered. */
  private async *guard(source: AsyncIterator<Chunk>, texts: StreamTexts | undefined): AsyncGenerator<Chunk> {
    const { reader } = this;
    const held: { chunk: Chunk; pieces: Piece[] }[] = [];
    let next = 0;
    try {
      for await (const chunk of { [Symbol.asyncIterator]: () => source }) {
        this.read(chunk, true);
        const pieces = texts?.add((visit) => reader.mapTexts(chunk, visit));
        held.push({ chunk, pieces: pieces ?? [] });
        const decided = held.length - (reader.undecided ?? 0);
        for (let first = held[next]; first && next < decided && !reader.callsTools; first = held[++next]) {
          if (texts && !texts.release(first.pieces)) break;
          yield first.chunk;
        }
        // A long stream must not keep the chunks that the app already has.
        if (next * 2 >= held.length) {
          held.copyWithin(0, next).length -= next;
          next = 0;
        }
      }
      const changes = await this.finish(texts);
      if (next === held.length) return;
      if (!changes) throw this.call.withhold("the call ended before it could be judged");
      const { rewrite, rulings } = changes;
      const rest = held
        .slice(next)
        .map(({ chunk, pieces }) =>
          rewrite && texts ? reader.mapTexts(chunk, texts.rewriter(pieces, rewrite)) : chunk,
        );
      const rewritesCalls = rulings || (reader.ambiguous && this.call.holdsCalls);
      yield* (rewritesCalls && reader.withRulings?.(rest, rulings ?? [])) || rest;
    } catch (error) {
      this.call.fail(error);
      throw error;
    }
  }
}
