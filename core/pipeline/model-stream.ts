import { ATTR_TIME_TO_FIRST_CHUNK } from "../attributes.ts";
import { reportFault } from "../log.ts";
import { now } from "./clock.ts";
import type { LiveScan } from "./guard.ts";
import type { Rulings } from "./loop-format.ts";
import type { ModelOperation, ModelResponse, TextRewrite } from "./model.ts";

/** Assembles one API's chunks into a response. */
export interface StreamReader<Chunk> {
  /** Takes a chunk in, and answers with the answer text that it adds. */
  read(chunk: Chunk): string | undefined;
  /** Whether a tool call has begun. From there on, a guarded stream waits for its checks. */
  readonly callsTools: boolean;
  /** A failure that the provider sent as a chunk. */
  readonly error?: unknown;
  response(): ModelResponse;
  /** A copy of the chunk that adds `text` in place of its own, with `rewrite` applied to any whole text it repeats. */
  withText(chunk: Chunk, text: string, rewrite: TextRewrite): Chunk;
  /** For a format with a `loop`: the rest of the stream, from no later than its first tool call, as the rulings leave it. */
  withRulings?(chunks: readonly Chunk[], rulings: Rulings): Chunk[];
}

const holdEverything: LiveScan = () => 0;

/** The scans of the guards that may deny or change this call's output. */
function liveScans(call: ModelOperation): LiveScan[] {
  return call.gate.holds.flatMap((guard) => {
    if (!guard.model?.output || !call.gate.enforces(guard)) return [];
    const scan = guard.model.live ? guard.model.live(call) : holdEverything;
    if (!scan) return [];
    return call.interleavesChoices ? holdEverything : scan;
  });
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
    const scans = liveScans(this.call);
    const chunks = scans.length > 0 || this.call.holdsCalls ? this.guard(source, scans) : source;
    const onStep = (step: IteratorResult<Chunk>): void => {
      if (!step.done) this.read(step.value);
      else this.finish().catch(() => {});
    };
    const onError = (error: unknown): void => this.call.fail(error);
    return {
      next: () => {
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

  private read(chunk: Chunk): string {
    if (this.waiting) {
      this.waiting = false;
      this.call.setAttributes({ [ATTR_TIME_TO_FIRST_CHUNK]: (now() - this.call.startedAt) / 1000 });
    }
    try {
      return this.reader.read(chunk) ?? "";
    } catch (error) {
      reportFault("read a streamed chunk", error);
      return "";
    }
  }

  private leave(): void {
    if (this.reader.error) this.call.fail(this.reader.error);
    else if (!this.call.ended) this.call.cutShort("abandoned");
  }

  private async finish(): Promise<TextRewrite | undefined> {
    // Some clients end an aborted stream without throwing.
    const error = this.reader.error ?? (this.signal?.aborted ? this.signal.reason : undefined);
    if (error) this.call.failure = { error };
    return this.call.ended ? undefined : this.call.complete(() => this.reader.response());
  }

  /** Passes chunks on unchanged as far as every scan has cleared their text, and the rest once the checks have answered. */
  private async *guard(source: AsyncIterator<Chunk>, scans: LiveScan[]): AsyncGenerator<Chunk> {
    const held: { chunk: Chunk; end: number; addsText: boolean }[] = [];
    let next = 0;
    let text = "";
    let cleared = 0;
    let sent = 0;
    try {
      for await (const chunk of { [Symbol.asyncIterator]: () => source }) {
        const added = this.read(chunk);
        text += added;
        if (added) cleared = Math.min(...scans.map((scan) => scan(added)));
        held.push({ chunk, end: text.length, addsText: added !== "" });
        for (let first = held[next]; first && first.end <= cleared && !this.reader.callsTools; first = held[++next]) {
          sent = first.end;
          yield first.chunk;
        }
      }
      const rewrite = await this.finish();
      let unsent = rewrite ? rewrite(text).slice(sent) : "";
      const rest = held.slice(next).map(({ chunk, addsText }) => {
        const passed = rewrite ? this.reader.withText(chunk, addsText ? unsent : "", rewrite) : chunk;
        if (addsText) unsent = "";
        return passed;
      });
      const { rulings } = this.call;
      yield* (rulings && this.reader.withRulings?.(rest, rulings)) ?? rest;
    } catch (error) {
      this.call.fail(error);
      throw error;
    }
  }
}
