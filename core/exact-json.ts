/** JSON in which an integer past 2^53, such as a 64-bit id, is a BigInt. Rounded, two ids could pass for one. */
import { randomUUID } from "node:crypto";
import { type JsonPlace, mapJsonText } from "./json-text.ts";

/** Longer ones cost more than linear time to convert. Python refuses them from the same length. */
const MAX_DIGITS = 4300;
/** Carries an integer through the built-in parser and writer as a string. No caller can know it. */
const MARK = randomUUID();
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, "g");

function mark(text: string, { isNumber }: JsonPlace): string {
  if (!isNumber || !/^-?\d+$/.test(text) || Number.isSafeInteger(Number(text))) return text;
  if (text.length > MAX_DIGITS) throw new RangeError(`an integer has over ${MAX_DIGITS} digits`);
  return MARK + text;
}

function unmark(_: string, value: unknown): unknown {
  return typeof value === "string" && value.startsWith(MARK) ? BigInt(value.slice(MARK.length)) : value;
}

export function parseExact(text: string): unknown {
  const rounded: unknown = JSON.parse(text);
  return /[:,[]\s*-?\d{16}/.test(text) ? JSON.parse(mapJsonText(text, mark), unmark) : rounded;
}

export function stringifyExact(value: unknown, indent?: number): string {
  return JSON.stringify(value, (_, each) => (typeof each === "bigint" ? MARK + each : each), indent)?.replace(
    MARKED,
    "$1",
  );
}
