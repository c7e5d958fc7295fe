import { runtime } from "../runtime.ts";
import type { OpenPlace } from "./open-operations.ts";
import type { Operation } from "./operation.ts";

const forgotten = new FinalizationRegistry<OpenPlace>(({ operation }) => operation?.cutShort("abandoned"));

/** Ends the operation once the app can no longer reach `handle`, such as a stream that it never read. */
export function endWhenForgotten(handle: object, operation: Operation): void {
  if (operation.place) forgotten.register(handle, operation.place);
}

/** Ends whatever is still open, children first, because the process is about to end. */
export function endOpenOperations(why: "abandoned" | "interrupted"): void {
  for (const operation of runtime.openOperations.latestFirst()) operation.cutShort(why);
}
