type Step = IteratorResult<Uint8Array>;

export interface Producer {
  produce(): Promise<void>;
  /** The reader has left. */
  cancel(reason: unknown): Promise<void>;
}

/**
 * The bytes that a producer writes, for one reader. Pieces that are ready together leave as one, since each piece costs
 * the reader's stream far more than joining them does. The producer runs only while the reader waits.
 */
export class Outflow implements AsyncIterableIterator<Uint8Array> {
  /** Dropped at the end. A stream is kept until a full garbage collection, which must not keep the call. */
  private producer: Producer | undefined;
  private ready: Uint8Array[] = [];
  private answer: ((step: Step | Promise<Step>) => void) | undefined;
  private resume: (() => void) | undefined;

  constructor(producer: Producer) {
    this.producer = producer;
  }

  write(bytes: Uint8Array): void {
    this.ready.push(bytes);
  }

  /** For the producer to await before anything slow. Settles once the reader asks for more. */
  flush(): Promise<void> | undefined {
    const { ready } = this;
    if (ready.length === 0) return undefined;
    this.ready = [];
    this.answer?.({ done: false, value: ready.length === 1 ? (ready[0] as Uint8Array) : Buffer.concat(ready) });
    return new Promise((resolve) => {
      this.resume = resolve;
    });
  }

  next(): Promise<Step> {
    return new Promise((resolve) => {
      this.answer = resolve;
      if (!this.producer) resolve({ done: true, value: undefined });
      else if (this.resume) this.resume();
      else void this.run(this.producer);
    });
  }

  async return(reason?: unknown): Promise<Step> {
    const { producer } = this;
    this.producer = this.resume = undefined;
    await producer?.cancel(reason);
    return { done: true, value: undefined };
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  private async run(producer: Producer): Promise<void> {
    const produced = producer.produce();
    await produced.catch(() => {});
    await this.flush();
    this.producer = undefined;
    this.answer?.(produced.then(() => ({ done: true, value: undefined })));
  }
}
