const CONTROLS = "a, button, input, summary";

/** A click may remove or replace its control. The second click of a double click must not land on what took its place. */
export function guardDoubleClicks(): void {
  let first: Element | null = null;
  function onClick(event: MouseEvent): void {
    const control = (event.target as Element).closest(CONTROLS);
    if (event.detail <= 1) first = control;
    else if (control && first && control !== first) {
      event.preventDefault();
      event.stopPropagation();
    }
  }
  addEventListener("click", onClick, { capture: true });
}
