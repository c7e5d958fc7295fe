import { mayBeForModel, type Wire } from "./wire.ts";

/** Wraps the `fetch` of a global object. That does not load Node's own undici. */
export function hookFetch(wire: Wire, holder: { fetch?: typeof globalThis.fetch }): void {
  const original = holder.fetch;
  if (!original) return;
  const fetch: typeof original = (input, init) => {
    const method = init?.method ?? (input as Request | undefined)?.method ?? "GET";
    const url = (input as Request | undefined)?.url ?? String(input);
    return mayBeForModel(wire, method, url)
      ? wire.load().guardFetch(wire.runtime, original, method.toUpperCase(), url, input, init)
      : original(input, init);
  };
  // Bun's has `preconnect`, and another wrapper may have marked its own.
  holder.fetch = Object.setPrototypeOf(fetch, original);
}
