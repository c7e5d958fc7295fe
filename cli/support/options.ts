import { InvalidArgumentError } from "commander";

export function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("Use a whole number.");
  return Number(text);
}

export function httpAddress(text: string): URL {
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text))
    throw new InvalidArgumentError("Use an http or https address.");
  return new URL(text);
}

export function examples(...lines: string[]): string {
  return `\nExample${lines.length > 1 ? "s" : ""}:\n${lines.map((line) => `  ${line}`).join("\n")}`;
}

/** An unset shell variable gives an empty id, and a second one would silently replace the first. */
export function identifier(text: string, earlier: string | undefined): string {
  if (text.trim() === "") throw new InvalidArgumentError("It is empty.");
  if (earlier !== undefined) throw new InvalidArgumentError("Give one at a time.");
  return text;
}
