import { stringifyExact } from "../../core/exact-json.ts";

/** Traced text must not move the cursor or recolour the terminal. */
export function printable(text: unknown): string {
  return String(text).replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, " ");
}

export function duration(ms: number): string {
  return ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

export function utcTime(epochMs: number): string {
  return new Date(epochMs).toISOString().slice(0, 19);
}

export function dollars(usd: number): string {
  return `$${usd.toFixed(usd < 0.01 ? 6 : 4)}`;
}

export function table(rows: readonly (readonly unknown[])[]): string {
  const cells = rows.map((row) => row.map(printable));
  const widths = (cells[0] ?? []).map((_, column) =>
    cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
  );
  const line = (row: string[]): string => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ");
  return cells.map((row) => line(row).trimEnd()).join("\n");
}

export function printJson(value: unknown): void {
  console.log(stringifyExact(value, 2));
}
