import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** Longer than it takes to stop a click that is already on its way. */
const STEADY_MS = 700;

/**
 * Whether an element has stood in its place on the page long enough that a click on it was meant for it. `hasMoved`
 * measures now, since something above may have moved the element without a render.
 */
export function useSteady(element: RefObject<HTMLElement | null>): { steady: boolean; hasMoved(): boolean } {
  const [steady, setSteady] = useState(false);
  const last = useRef({ top: -Infinity, timer: 0 });
  function hasMoved(): boolean {
    const top = (element.current?.getBoundingClientRect().top ?? 0) + scrollY;
    if (!element.current || Math.abs(top - last.current.top) < 2) return false;
    clearTimeout(last.current.timer);
    last.current = { top, timer: window.setTimeout(() => setSteady(true), STEADY_MS) };
    setSteady(false);
    return true;
  }
  useLayoutEffect(() => void hasMoved());
  return { steady, hasMoved };
}
