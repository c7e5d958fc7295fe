/** Parses the JSON inside a span's attributes, within a bound on memory. */
import { parseArguments } from "../../core/messages.ts";
import { closes, endOfString, nextToken, opens, QUOTE } from "./json-scan.ts";

/** Two characters of JSON can stand for an object of 60 bytes. */
const MAX_CONTAINERS = 500_000;

export function isTooManyToParse(value: unknown): boolean {
  if (typeof value !== "string" || value.length < 2 * MAX_CONTAINERS) return false;
  let containers = 0;
  for (let at = 0; at !== -1 && containers <= MAX_CONTAINERS; ) {
    at = nextToken(value, at);
    const code = value.charCodeAt(at);
    if (code === QUOTE) at = endOfString(value, at);
    else if (!opens(code) && !closes(code)) break;
    else {
      if (opens(code)) containers++;
      at++;
    }
  }
  return containers > MAX_CONTAINERS;
}

/** What a JSON text holds. Any other value comes back as it is, and so does a text with too many lists and objects. */
export function structureIn(value: unknown): unknown {
  return isTooManyToParse(value) ? value : parseArguments(value);
}
