import { runtime } from "../runtime.ts";
import type { Operation } from "./operation.ts";

const forgotten = new FinalizationRegistry<WeakRef<Operation>>((operation) => operation.deref()?.cutShort("abandoned"));

/** Ends the operation once the app can no longer reach `handle`, such as a stream that it never read. */
export function endWhenForgotten(handle: object, operation: Operation): void {
  forgotten.register(handle, new WeakRef(operation));
}

/** Ends whatever is still open, children first, because the process is about to end. */
export function endOpenOperations(why: "abandoned" | "interrupted"): void {
  for (const operation of [...runtime.openOperations].reverse()) operation.cutShort(why);
}
