import { setTimeout as sleep } from "node:timers/promises";
import { errorMessage, warnOnce } from "../core/log.ts";

/** Runs `step` until the collector stops: again at once while it answers true, and else after `pauseMs`. */
export async function repeat(
  doing: string,
  pauseMs: number,
  stopping: AbortSignal,
  step: () => Promise<boolean>,
): Promise<void> {
  while (!stopping.aborted) {
    const more = await step().catch((error: unknown) => warnOnce(`could not ${doing}: ${errorMessage(error)}`));
    await sleep(more ? 0 : pauseMs, undefined, { signal: stopping }).catch(() => {});
  }
}
