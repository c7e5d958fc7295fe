/** Plain search over a small table, such as the approvals or the log. */
import { type Expression, type SqlBool, sql } from "kysely";
import { foldLetters } from "./texts/fold.ts";

/** Text as it is compared. SQLite lowers only ASCII letters, so a row stores its text in this form. */
export function searchText(...parts: readonly (string | null | undefined)[]): string {
  return foldLetters(parts.join(" ").replaceAll("\0", ""));
}

/** Whether `text` holds each word of `query`. */
export function hasWords(text: Expression<unknown>, query: string): Expression<SqlBool> {
  const patterns = searchText(query)
    .split(/\s+/)
    .map((word) => `%${word.replace(/[!%_]/g, "!$&")}%`);
  return sql`(${sql.join(
    patterns.map((pattern) => sql`${text} LIKE ${pattern} ESCAPE '!'`),
    sql` AND `,
  )})`;
}
