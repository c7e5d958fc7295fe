import type { Context } from "hono";
import { stream } from "hono/streaming";
import { operatorOf } from "./access/middleware.ts";
import type { Env, Services } from "./services.ts";

/** A spreadsheet runs a cell that starts like a formula, in quotes too, unless an apostrophe comes first. */
function csvLine(cells: string[]): string {
  const quote = (cell: string): string =>
    `"${cell.replace(/^(?=[\t\r\n]|\s*[=+\-@＝＋－＠])/, "'").replaceAll('"', '""')}"`;
  return `${cells.map(quote).join(",")}\r\n`;
}

interface CsvFile<Row> {
  readonly name: string;
  readonly columns: Record<string, (row: Row) => string>;
  read(cursor?: string): Promise<{ rows: Row[]; next: string | null }>;
}

/** Sends every page of a list as one download. */
export async function sendCsv<Row>(c: Context<Env>, services: Services, file: CsvFile<Row>): Promise<Response> {
  let { rows, next } = await file.read();
  c.header("content-type", "text/csv; charset=utf-8");
  c.header("content-disposition", `attachment; filename="${file.name}"`);
  const cells = Object.values(file.columns);
  const write = async (out: { write(text: string): Promise<unknown>; aborted: boolean }): Promise<void> => {
    // The mark tells a spreadsheet that the file is UTF-8.
    await out.write(`\ufeff${csvLine(Object.keys(file.columns))}`);
    for (;;) {
      await out.write(rows.map((row) => csvLine(cells.map((cell) => cell(row)))).join(""));
      if (next === null || out.aborted) return;
      if (!(await operatorOf(c, services))) throw new Error("The operator was revoked.");
      ({ rows, next } = await file.read(next));
    }
  };
  // A download that breaks off must not look complete.
  return stream(c, write, async () => void c.env.outgoing.destroy());
}
