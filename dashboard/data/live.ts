import type { LiveUpdate } from "../../collector/api-types.ts";
import { Store } from "../store.ts";
import { checkLogin } from "./api.ts";

export type Topic = "traces" | "findings" | "approvals" | "keys" | "rules" | "operators" | "audit" | "stops";

const RETRY_MS = 1000;
/** The collector speaks every three seconds, so one that is silent for this long has hung. */
const SILENCE_MS = 8000;

export const connected = new Store(true);
/** The topics that have just changed. */
export const changes = new Store<readonly string[]>([]);

function setConnected(now: boolean): void {
  if (connected.value !== now) connected.set(now);
}

/** Listens until the function that it returns is called. */
export function listen(): () => void {
  let source: EventSource | undefined;
  let timer: number | undefined;

  function close(): void {
    clearTimeout(timer);
    source?.close();
  }

  function expectMessage(): void {
    clearTimeout(timer);
    timer = window.setTimeout(() => {
      setConnected(false);
      open();
    }, SILENCE_MS);
  }

  function open(): void {
    close();
    // A browser allows six connections to a host, so tabs that nobody is looking at must not hold one each.
    if (document.hidden) return;
    let heard = false;
    source = new EventSource("/api/live");
    expectMessage();
    source.onmessage = ({ data }) => {
      heard = true;
      expectMessage();
      setConnected(true);
      changes.set((JSON.parse(data) as LiveUpdate).topics);
    };
    // A stream does not say why it ended, so ask whether the collector is there and the login still holds.
    source.onerror = () => {
      close();
      timer = window.setTimeout(open, RETRY_MS);
      if (!heard) setConnected(false);
      checkLogin().catch(() => setConnected(false));
    };
  }

  open();
  document.addEventListener("visibilitychange", open);
  return () => {
    close();
    document.removeEventListener("visibilitychange", open);
  };
}
