export interface Token {
  readonly kind: "key" | "string" | "literal" | "plain";
  readonly text: string;
}

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"(?:\s*:)?|\{\s*\}|\[\s*\]|[{}[\],]|[^\s{}[\],"]+/g;
const MAX_INDENT = 16;

/** Python writes every character outside ASCII as an escape. */
function unescaped(text: string): string {
  return text.replace(/\\(?:u(?!00[0-7])([\da-f]{4})|.)/gi, (written, code) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : written,
  );
}

/** Indents JSON text without parsing it, so that a long number or a repeated key shows as it was sent. */
export function layOut(json: string, oneLine = false): Token[] {
  const tokens: Token[] = [];
  let depth = 0;
  const newLine = (step: number): string => {
    if (oneLine) return " ";
    depth += step;
    return `\n${"  ".repeat(Math.max(0, Math.min(depth, MAX_INDENT)))}`;
  };
  for (const [text] of json.matchAll(TOKEN)) {
    if (text === "{" || text === "[") tokens.push({ kind: "plain", text: text + newLine(1) });
    else if (text === "}" || text === "]") tokens.push({ kind: "plain", text: newLine(-1) + text });
    else if (text === ",") tokens.push({ kind: "plain", text: text + newLine(0) });
    else if (!text.startsWith('"')) tokens.push({ kind: "literal", text });
    else if (!text.endsWith(":")) tokens.push({ kind: "string", text: unescaped(text) });
    else tokens.push({ kind: "key", text: unescaped(text.slice(0, -1).trimEnd()) }, { kind: "plain", text: ": " });
  }
  return tokens;
}
