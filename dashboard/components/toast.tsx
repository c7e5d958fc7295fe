import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import type { Topic } from "../data/live.ts";
import { useAction } from "../data/use-action.ts";
import { Store, useStore } from "../store.ts";
import { IconButton } from "./icon.tsx";
import { Problem } from "./page.tsx";

const SHOWN_MS = 20_000;

interface Done {
  readonly text: string;
  readonly undo?: () => Promise<unknown>;
  readonly topics: Topic[];
}

const latest = new Store<Done | undefined>(undefined);

/** Says what was just done, with a button that takes it back. Queries on `topics` refresh after an undo. */
export function offerUndo(text: string, undo: () => Promise<unknown>, ...topics: Topic[]): void {
  latest.set({ text, undo, topics });
}

export function announce(text: string): void {
  latest.set({ text, topics: [] });
}

function Offer({ done }: { done: Done }): VNode {
  const { undo } = done;
  const { busy, error, run } = useAction(...done.topics);
  const dismiss = (): unknown => latest.value === done && latest.set(undefined);
  useEffect(() => {
    const timer = error || busy ? undefined : setTimeout(dismiss, SHOWN_MS);
    return () => clearTimeout(timer);
  }, [done, error, busy]);
  return (
    <div class="card toast">
      {done.text}
      <Problem message={error} />
      {undo && (
        <button type="button" class="button small" onClick={() => run(() => undo().then(dismiss))}>
          Undo
        </button>
      )}
      <IconButton icon="close" label="Dismiss" onClick={dismiss} />
    </div>
  );
}

export function Toast(): VNode {
  const done = useStore(latest);
  return <div role="status">{done && <Offer done={done} />}</div>;
}
