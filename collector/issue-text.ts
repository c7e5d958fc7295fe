import type { z } from "zod";

const KINDS: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "an object",
  record: "an object",
};
const UNITS: Record<string, string> = { string: "characters", array: "items" };

function bound(word: string, limit: unknown, origin: string): string {
  const amount = Number(limit).toLocaleString("en-US");
  return origin in UNITS ? `must have ${word} ${amount} ${UNITS[origin]}.` : `must be ${word} ${amount}.`;
}

/** What is wrong with a value, in words for the person who gave it. A schema's own message comes first. */
export function issueText(issue: z.core.$ZodRawIssue): string {
  switch (issue.code) {
    case "invalid_type":
      return issue.input === undefined ? "is missing." : `must be ${KINDS[issue.expected] ?? issue.expected}.`;
    case "invalid_value":
      return `must be one of: ${issue.values.join(", ")}.`;
    case "too_big":
      return bound(issue.inclusive ? "at most" : "under", issue.maximum, issue.origin);
    case "too_small":
      if (issue.origin in UNITS && issue.minimum === 1) return "must not be empty.";
      return bound(issue.inclusive ? "at least" : "over", issue.minimum, issue.origin);
    case "unrecognized_keys":
      return `cannot have ${issue.keys.map((key) => `"${key}"`).join(" or ")}.`;
    default:
      return "is not in a form that the collector can read.";
  }
}
