import { Readable } from "node:stream";
import type { Options, Query, SdkMessage } from "./types.ts";

/** Whether the app would get this message without the options that Belay turns on. */
export function wasAskedFor(message: SdkMessage, options: Options): boolean {
  if (message.type === "stream_event" || (message.type === "system" && message.status === "requesting"))
    return options.includePartialMessages === true;
  if (message.type === "system" && message.hook_event && message.subtype.startsWith("hook_"))
    return options.includeHookEvents === true || ["SessionStart", "Setup"].includes(message.hook_event);
  if (message.type !== "assistant" || !message.parent_tool_use_id || options.forwardSubagentText) return true;
  return message.message.content.some(({ type }) => type === "tool_use");
}

/**
 * Makes a query yield what `read` passes on. The SDK's process works on whether or not the app reads, so `read`
 * takes each message as it comes, and a budget never waits for a slow reader.
 */
export function relay(
  query: Query,
  read: (source: AsyncIterable<SdkMessage>, pass: (message: SdkMessage) => void) => Promise<void>,
): void {
  const source = query[Symbol.asyncIterator]();
  const close = query.return.bind(query);
  const queue = new Readable({ objectMode: true, read() {} });
  const finished = read({ [Symbol.asyncIterator]: () => source }, (message) => queue.push(message));
  finished.catch(() => {}).then(() => queue.push(null));
  async function* messages(): AsyncGenerator<SdkMessage, void> {
    try {
      yield* queue;
      await finished;
    } finally {
      await close();
    }
  }
  const relayed = messages();
  const methods = {
    next: () => relayed.next(),
    return: () => close().then(() => relayed.return()),
    throw: (error: unknown) => close().then(() => relayed.throw(error)),
    [Symbol.asyncIterator]: () => relayed,
  };
  for (const key of Reflect.ownKeys(methods))
    Object.defineProperty(query, key, { value: Reflect.get(methods, key), writable: true, configurable: true });
}
