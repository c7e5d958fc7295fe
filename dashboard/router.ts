/** The address holds all of a page's state, so that every view can be linked to. */
import { Store, useStore } from "./store.ts";

export type Params = Record<string, string | number | null | undefined>;

/** Browsers refuse history changes that come faster than this, as they would from a held arrow key. */
const REPLACE_DELAY_MS = 100;
const RETURN_WITHIN_MS = 10_000;

export const address = new Store(new URL(location.href));
let replacing: number | undefined;

/** Where the reader was on a page that they left. */
interface Place {
  readonly top: number;
  readonly link: string | null | undefined;
}

function writeAddress(place?: Place): void {
  clearTimeout(replacing);
  history.replaceState(place, "", address.value);
}

/** The browser restores a place at once, when the list that it lies in has yet to load. */
function returnTo({ top, link }: Place): void {
  const [page, deadline] = [address.value, performance.now() + RETURN_WITHIN_MS];
  function attempt(): void {
    if (address.value !== page || performance.now() > deadline) return;
    if (document.querySelector("[aria-busy=true]")) return void requestAnimationFrame(attempt);
    scrollTo(0, top);
    if (link) document.querySelector<HTMLElement>(`main a[href="${CSS.escape(link)}"]`)?.focus({ preventScroll: true });
  }
  requestAnimationFrame(attempt);
}

/** A path with its query changed. An empty value removes the parameter. */
export function withParams(path: string, params: Params): string {
  const url = new URL(path, location.origin);
  for (const [name, value] of Object.entries(params)) {
    if ((value ?? "") === "") url.searchParams.delete(name);
    else url.searchParams.set(name, String(value));
  }
  return url.pathname + url.search;
}

export function navigate(path: string): void {
  writeAddress({ top: scrollY, link: document.activeElement?.getAttribute("href") });
  history.pushState(null, "", path);
  address.set(new URL(location.href));
  scrollTo(0, 0);
}

export function here(params: Params): string {
  return withParams(address.value.href, params);
}

/** Changes the view without adding to the browser's history. A list goes back to its first page. */
export function setParams(params: Params): void {
  address.set(new URL(here({ cursor: null, ...params }), location.origin));
  clearTimeout(replacing);
  replacing = window.setTimeout(() => writeAddress(), REPLACE_DELAY_MS);
}

export function useParams(): Record<string, string | undefined> {
  return Object.fromEntries(useStore(address).searchParams);
}

export function followLinks(): void {
  addEventListener("popstate", ({ state }) => {
    clearTimeout(replacing);
    address.set(new URL(location.href));
    if (state) returnTo(state);
  });
  addEventListener("click", (event) => {
    const link = (event.target as Element).closest("a");
    const modified = event.metaKey || event.ctrlKey || event.shiftKey || event.altKey;
    if (!link || modified || link.hash || link.hasAttribute("download")) return;
    event.preventDefault();
    navigate(link.href);
  });
}
