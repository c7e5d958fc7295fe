import { useRef, useState } from "preact/hooks";
import { changes, type Topic } from "./live.ts";

export const errorText = (thrown: unknown): string => (thrown instanceof Error ? thrown.message : String(thrown));

export interface Action {
  readonly busy: boolean;
  readonly error: string | undefined;
  run(work: () => Promise<unknown>): Promise<void>;
}

/** Something that the user asks the collector to do. Queries on `topics` refresh once it is done. */
export function useAction(...topics: Topic[]): Action {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<string | undefined>(undefined);
  // State changes only with the next render, which a second click or Enter may beat.
  const running = useRef(false);
  async function run(work: () => Promise<unknown>): Promise<void> {
    if (running.current) return;
    running.current = true;
    setBusy(true);
    setError(undefined);
    await work().catch((thrown) => setError(errorText(thrown)));
    running.current = false;
    setBusy(false);
    changes.set(topics);
  }
  return { busy, error, run };
}
