import { setImmediate as nextTurn } from "node:timers/promises";
import type { Entry } from "./entry.ts";

type Append = (entries: readonly Entry[]) => Promise<Entry[]>;

interface Waiting {
  readonly entries: readonly Entry[];
  resolve(added: Entry[]): void;
  reject(error: unknown): void;
}

/** Runs one `commit` at a time. Requests that arrive together share it, until they have `maxSpans` between them. */
export function groupCommit(commit: Append, maxSpans: number): Append {
  const waiting: Waiting[] = [];
  let draining = false;

  function nextGroup(): Waiting[] {
    let spans = 0;
    const last = waiting.findIndex(({ entries }) => {
      spans += entries.length;
      return spans >= maxSpans;
    });
    return waiting.splice(0, last === -1 ? Infinity : last + 1);
  }

  async function drain(): Promise<void> {
    draining = true;
    while (waiting.length > 0) {
      await nextTurn();
      const group = nextGroup();
      try {
        const added = new Set(await commit(group.flatMap(({ entries }) => entries)));
        for (const { entries, resolve } of group) resolve(entries.filter((entry) => added.has(entry)));
      } catch (error) {
        for (const { reject } of group) reject(error);
      }
    }
    draining = false;
  }

  return (entries) =>
    new Promise((resolve, reject) => {
      waiting.push({ entries, resolve, reject });
      if (!draining) void drain();
    });
}
