import type { ToolCallPart } from "../messages.ts";

/** What became of one tool call in a model's response. */
export interface Ruling {
  readonly call: ToolCallPart;
  /** Set if the call is withheld from the app: what the model is to read as its result. */
  refusal?: string;
  /** Set if a guard changed the arguments. */
  arguments?: unknown;
  /** Set by `applyTurn`: the call as the response spelt it, and what came before it there. */
  source?: { readonly item: unknown; readonly before: unknown };
}

/** For each message of a response, a ruling for each of its tool calls in order. */
export type Rulings = readonly (readonly Ruling[])[];

/** How to mend one API's history for a hand-written tool loop. Neither method may change what it is given. */
export interface LoopFormat {
  /** A history with the turn's withheld calls and their refusals put back. Item `at` holds a call that was not withheld. */
  restore(history: readonly unknown[], at: number, turn: readonly Ruling[]): readonly unknown[];
  /** A copy of a history item, with `text` as the result of the call that `part` numbers among the item's parts. */
  withResult(item: never, part: number, text: string): unknown;
}

export function isWithheld(ruling: Ruling | undefined): boolean {
  return ruling?.refusal !== undefined;
}

/** The text that the app gets in place of a turn's calls when none remains. */
export function noticeOf(turn: readonly Ruling[], afterText: boolean): string | undefined {
  if (turn.length === 0 || !turn.every(isWithheld)) return undefined;
  return (afterText ? "\n\n" : "") + turn.map(({ refusal }) => refusal).join("\n");
}

export function toText(value: unknown): string {
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
}

/** `items` without the withheld calls among them, and with changed arguments put in by `change`. */
export function applyTurn<Item>(
  items: readonly Item[],
  turn: readonly Ruling[],
  change: (item: Item, args: unknown) => Item,
  isCall: (item: Item) => boolean = () => true,
): Item[] {
  let next = 0;
  return items.flatMap((item, index) => {
    const ruling = isCall(item) ? turn[next++] : undefined;
    if (!ruling) return [item];
    ruling.source = { item, before: items[index - 1] };
    if (isWithheld(ruling)) return [];
    return [ruling.arguments === undefined ? item : change(item, ruling.arguments)];
  });
}

/** `items` with each withheld call, as `spell` writes it, back in its place among the calls that were kept. */
export function restoreTurn<Item>(
  items: readonly Item[],
  turn: readonly Ruling[],
  spell: (ruling: Ruling) => Item,
  isCall: (item: Item) => boolean = () => true,
): Item[] {
  const restored = [...items];
  let at = restored.findIndex(isCall);
  for (const ruling of turn) {
    if (isWithheld(ruling)) restored.splice(at, 0, spell(ruling));
    else while (at < restored.length && !isCall(restored[at] as Item)) at++;
    at = Math.min(at + 1, restored.length);
  }
  return restored;
}
