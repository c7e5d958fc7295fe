/** Lists are in falling order of one number, and then of id. A cursor names the last row of a page. */
import { Refusal } from "../http.ts";
import type { Figures } from "./figures.ts";

export type Place<Id = string | number> = readonly [value: number, id: Id];

/** The number that each order goes by, as SQL that every back end reads. Time and duration depend on the list. */
const BY_FIGURE = { cost: "nano_usd", tokens: "(input_tokens + output_tokens)" };
export const TRACE_ORDERS = { ...BY_FIGURE, time: "start_ms", duration: "micros" };
/** For sessions and agents. A duration is the time that their runs took. */
export const GROUP_ORDERS = { ...BY_FIGURE, time: "end_ms", duration: "micros", runs: "runs" };
export const totalsOrders = (calls: keyof Figures) => ({ ...BY_FIGURE, duration: `(micros / ${calls})`, calls });

export const badCursor = (): Refusal =>
  new Refusal(400, "invalid_request", "cursor: use the last page's `next`, with the same sort.");

export function cursorOf([value, id]: Place, sort = "time"): string {
  return `${sort === "time" ? "" : `${sort}_`}${value}_${id}`;
}

/** `readId` answers NaN for an id that is not of this list. */
export function placeOf<Id>(
  cursor: string | undefined,
  readId: (text: string) => Id,
  sort = "time",
): Place<Id> | undefined {
  if (cursor === undefined) return undefined;
  const [, madeFor = "time", value, id = ""] =
    cursor.match(/^(?:([a-z]+)_)?(\d{1,21}(?:\.\d+)?(?:e[-+]\d\d?)?)_([\da-f-]+)$/) ?? [];
  const place = [Number(value), readId(id)] as const;
  if (madeFor !== sort || place.some(Number.isNaN)) throw badCursor();
  return place;
}

/** Cuts rows that were read with one to spare down to a page. */
export function pageOf<Row>(
  rows: Row[],
  limit: number,
  place: (row: Row) => Place,
  sort?: string,
): [Row[], string | null] {
  const page = rows.slice(0, limit);
  return [page, rows.length > limit ? cursorOf(place(page.at(-1) as Row), sort) : null];
}
