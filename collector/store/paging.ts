import { type Expression, type SqlBool, sql } from "kysely";
import { Refusal } from "../http.ts";

/** A row's place in a list that is newest first: its time, then its id. */
export type Place<Id = string | number> = readonly [number, Id];

export function cursorOf([time, id]: Place): string {
  return `${time}_${id}`;
}

export function placeOf<Id>(cursor: string | undefined, readId: (text: string) => Id): Place<Id> | undefined {
  if (cursor === undefined) return undefined;
  const [, time, id = ""] = cursor.match(/^(\d+(?:\.\d+)?(?:e-\d+)?)_([\da-f-]+)$/) ?? [];
  const place = [Number(time), readId(id)] as const;
  if (place.some(Number.isNaN)) throw new Refusal(400, "invalid_request", "cursor: use the last page's `next`.");
  return place;
}

export function comparePlace(columns: [string, string], operator: "<" | ">=", [time, id]: Place): Expression<SqlBool> {
  return sql`(${sql.ref(columns[0])}, ${sql.ref(columns[1])}) ${sql.raw(operator)} (${time}, ${id})`;
}

/** Cuts rows that were read with one to spare down to a page. */
export function pageOf<Row>(rows: Row[], limit: number, place: (row: Row) => Place): [Row[], string | null] {
  const page = rows.slice(0, limit);
  return [page, rows.length > limit ? cursorOf(place(page.at(-1) as Row)) : null];
}
