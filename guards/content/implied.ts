/** What a tool's arguments spell out together, or by where they stand, that no single text in them does. */

const MAX_COMMAND_WORDS = 64;
const STATEMENT = /^\s{0,64}(?:delete|drop|truncate)\s/i;
const SQL_FIELD = /sql|statement|stmt/i;
const DATABASE_TOOL = /sql|database|postgres|query|(?:^|[^a-z])(?:db|pg)(?:[^a-z]|$)/i;
const COMMAND_FIELD = /^(?:query|command|cmd|script)$/i;
const SEARCH_TOOL = /search|find|look|retriev|brows/i;

/** A command may come as a list of words, with or without a `command` field before it. */
export function commandLines(args: unknown): string[] {
  if (typeof args !== "object" || args === null || ArrayBuffer.isView(args)) return [];
  const { command, cmd } = args as Record<string, unknown>;
  const program = [command, cmd].find((name) => typeof name === "string") ?? "";
  const isWords = (field: unknown): field is string[] =>
    Array.isArray(field) && field.length <= MAX_COMMAND_WORDS && field.every((word) => typeof word === "string");
  return Object.values(args)
    .filter(isWords)
    .map((words) => `${program} ${words.join(" ")}`);
}

function takesSql(field: string, tool: string): boolean {
  return SQL_FIELD.test(field) || ((COMMAND_FIELD.test(field) || DATABASE_TOOL.test(tool)) && !SEARCH_TOOL.test(tool));
}

/**
 * "delete from cart" reads as a sentence, unless it is given where SQL goes. Those are written out with the semicolon
 * that no sentence has. `texts` has each key before its value.
 */
export function sqlStatements(texts: readonly string[], tool = ""): string[] {
  return texts
    .filter((text, index) => STATEMENT.test(text) && takesSql(texts[index - 1] ?? "", tool))
    .map((text) => `${text.trimEnd()};`);
}
