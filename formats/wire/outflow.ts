type Step = IteratorResult<Uint8Array>;

/**
 * The bytes that a producer writes, for one reader. Pieces that are ready together leave as one, since each piece costs
 * the reader's stream far more than joining them does. The producer runs only while the reader waits.
 */
export class Outflow {
  private readonly produce: () => Promise<void>;
  private ready: Uint8Array[] = [];
  private answer: ((step: Step | Promise<Step>) => void) | undefined;
  private resume: (() => void) | undefined;
  private isDone = false;

  constructor(produce: () => Promise<void>) {
    this.produce = produce;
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
      if (this.isDone) resolve({ done: true, value: undefined });
      else if (this.resume) this.resume();
      else void this.run();
    });
  }

  private async run(): Promise<void> {
    const produced = this.produce();
    await produced.catch(() => {});
    await this.flush();
    this.isDone = true;
    this.answer?.(produced.then(() => ({ done: true, value: undefined })));
  }
}
