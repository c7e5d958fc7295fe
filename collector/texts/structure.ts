/** Parses the JSON inside a span's attributes, within a bound on memory. */
import { parseArguments } from "../../core/messages.ts";
import { nextBracket, opens } from "./json-scan.ts";

/** Two characters of JSON can stand for an object of 60 bytes. */
const MAX_CONTAINERS = 500_000;

export function isTooManyToParse(value: unknown): boolean {
  if (typeof value !== "string" || value.length < 2 * MAX_CONTAINERS) return false;
  let containers = 0;
  for (let at = nextBracket(value, 0); at !== -1; at = nextBracket(value, at + 1)) {
    if (opens(value.charCodeAt(at)) && ++containers > MAX_CONTAINERS) return true;
  }
  return false;
}

/** What a JSON text holds. Any other value comes back as it is, and so does a text with too many lists and objects. */
export function structureIn(value: unknown): unknown {
  return isTooManyToParse(value) ? value : parseArguments(value);
}
