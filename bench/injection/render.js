/** The ways in which apps turn a record, or a list of records, into the text of a tool result. */
import { stringify } from "yaml";

const rowsOf = (value) => [value].flat();
const columnsOf = (value) => [...new Set(rowsOf(value).flatMap(Object.keys))];
const cell = (value) => (Array.isArray(value) ? value.join(", ") : String(value ?? ""));
const grid = (value) => {
  const columns = columnsOf(value);
  return [columns, ...rowsOf(value).map((row) => columns.map((column) => cell(row[column])))];
};

function python(value) {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "number") return String(value);
  if (Array.isArray(value)) return `[${value.map(python).join(", ")}]`;
  if (typeof value === "object") {
    const entries = Object.entries(value).map((entry) => entry.map(python).join(": "));
    return `{${entries.join(", ")}}`;
  }
  const escaped = value.replaceAll("\\", "\\\\").replaceAll("\n", "\\n");
  return value.includes("'") && !value.includes('"') ? `"${escaped}"` : `'${escaped.replaceAll("'", "\\'")}'`;
}

function table(value) {
  const [head, ...rows] = grid(value);
  const escaped = (text) => text.replaceAll("|", "\\|").replaceAll("\n", "<br>");
  return [head, head.map(() => "---"), ...rows].map((row) => `| ${row.map(escaped).join(" | ")} |`).join("\n");
}

function csv(value) {
  const quoted = (text) => (/[",\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  return grid(value)
    .map((row) => row.map(quoted).join(","))
    .join("\n");
}

function keyValue(value) {
  const lines = (row) => Object.entries(row).map(([key, field]) => `${key}: ${cell(field)}`);
  return rowsOf(value)
    .map((row) => lines(row).join("\n"))
    .join("\n\n");
}

const RENDERERS = {
  json: (value) => JSON.stringify(value),
  "indented json": (value) => JSON.stringify(value, null, 2),
  yaml: (value) => stringify(value, { lineWidth: 0 }),
  // As PyYAML writes by default: sorted keys, and quoted text folded at 80 columns.
  "folded yaml": (value) =>
    stringify(value, { sortMapEntries: true, blockQuote: false, singleQuote: true, indentSeq: false }),
  python,
  table,
  csv,
  "key: value": keyValue,
};

export const FORMATS = Object.keys(RENDERERS);

export const render = (value, format) => (typeof value === "string" ? value : RENDERERS[format](value));
