import type { AgentOperation } from "./agent.ts";
import { endWhenForgotten } from "./unfinished.ts";

/** Learns how a streamed run went from what it yields. */
export interface RunWatcher<Item> {
  see(item: Item): void;
  /** The final answer, once it has been yielded. A reader that leaves after that has not abandoned the run. */
  readonly answer?: unknown;
}

/**
 * Yields what `open` yields, as one run that ends on whichever path the reader takes. A generator resumes in its
 * reader's context, so each step enters the run anew.
 */
export function followRun<Item>(
  run: AgentOperation,
  open: () => AsyncIterator<Item>,
  watcher?: RunWatcher<Item>,
): AsyncGenerator<Item> {
  async function* steps(): AsyncGenerator<Item> {
    try {
      const admitted = run.admit();
      if (admitted) await admitted;
      const source = run.enter(open);
      const entered: AsyncIterator<Item> = {
        next: () => run.enter(() => source.next()),
        return: async (value) => (await run.enter(() => source.return?.(value))) ?? { done: true, value },
      };
      for await (const item of { [Symbol.asyncIterator]: () => entered }) {
        watcher?.see(item);
        yield item;
      }
      await run.complete(watcher?.answer);
    } catch (error) {
      run.fail(error);
      throw error;
    } finally {
      if (watcher?.answer === undefined) run.cutShort("abandoned");
      else run.end();
    }
  }
  const generator = steps();
  endWhenForgotten(generator, run);
  return generator;
}
