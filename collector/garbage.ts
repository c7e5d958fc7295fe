/** V8 lets the copies of a large text pile up, since it collects alongside work that here gives it no pause. */
import { getHeapSpaceStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const MAX_GARBAGE_BYTES = 24 * 1024 * 1024;

let collect: (() => void) | undefined;
let leastBytes = 0;

/** Without the young generation, which V8 bounds. */
function usedBytes(): number {
  const spaces = getHeapSpaceStatistics().filter(({ space_name }) => space_name !== "new_space");
  return spaces.reduce((sum, space) => sum + space.space_used_size, 0);
}

/** Call it between the steps of work on a large text. */
export function dropGarbage(): void {
  const bytes = usedBytes();
  leastBytes = Math.min(leastBytes, bytes);
  if (bytes - leastBytes < MAX_GARBAGE_BYTES) return;
  if (!collect) setFlagsFromString("--expose-gc");
  collect ??= runInNewContext("gc") as () => void;
  collect();
  leastBytes = usedBytes();
}
