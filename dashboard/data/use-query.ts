import { useLayoutEffect, useState } from "preact/hooks";
import { RequestError, request } from "./api.ts";
import { changes, connected, type Topic } from "./live.ts";
import { errorText } from "./use-action.ts";

/** After a refresh, wait this many times its length, so that an open tab takes little of a busy collector's time. */
const REST_FACTOR = 4;
const LEAST_REST_MS = 250;
const RETRY_MS = 2000;

export interface Query<Data> {
  readonly data?: Data;
  readonly error?: string;
  /** The status with which the collector refused. */
  readonly status?: number;
  /** While true, `data` is that of the previous key. */
  readonly loading: boolean;
}

/** `previous` is the last result for the same key. */
type Loader<Data> = (signal: AbortSignal, previous: Data | undefined) => Promise<Data>;

/**
 * Loads when `key` changes, and again when the collector announces one of `topics`. Loads never overlap. One that
 * fails for want of a working collector is tried again.
 */
export function useLoad<Data>(key: string, topics: readonly Topic[], load: Loader<Data>): Query<Data> {
  const [result, setResult] = useState<Omit<Query<Data>, "loading"> & { key?: string }>({});
  useLayoutEffect(() => {
    const stop = new AbortController();
    let data: Data | undefined;
    let running = false;
    let stale = false;

    async function refresh(): Promise<void> {
      stale = true;
      if (running) return;
      running = true;
      while (stale && !stop.signal.aborted) {
        stale = false;
        const started = performance.now();
        let failure: { error: string; status?: number } | undefined;
        try {
          data = await load(stop.signal, data);
        } catch (thrown) {
          failure = { error: errorText(thrown), status: thrown instanceof RequestError ? thrown.status : undefined };
          // What has been erased must not stay on the page.
          if (failure.status === 404) data = undefined;
          stale ||= thrown instanceof RequestError && (thrown.status ?? 500) >= 500;
        }
        if (!stop.signal.aborted) setResult({ key, data, ...failure });
        const busyMs = (performance.now() - started) * REST_FACTOR;
        const rest = failure && failure.status !== 404 ? RETRY_MS : Math.max(LEAST_REST_MS, busyMs);
        await new Promise((resolve) => setTimeout(resolve, rest));
      }
      running = false;
    }

    void refresh();
    const unsubscribe = changes.subscribe((changed) => topics.some((topic) => changed.includes(topic)) && refresh());
    const stopWatching = connected.subscribe((isBack) => isBack && refresh());
    return () => {
      stop.abort();
      unsubscribe();
      stopWatching();
    };
  }, [key]);
  return { ...result, loading: result.key !== key };
}

export function useQuery<Data>(path: string, ...topics: Topic[]): Query<Data> {
  return useLoad(path, topics, (signal) => request<Data>(path, { signal }));
}
