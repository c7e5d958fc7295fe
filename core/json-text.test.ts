import fc from "fast-check";
import { expect, test } from "vitest";
import { isMappable } from "./json-text.ts";

const PADDING = JSON.stringify("x".repeat(1_000_000));

test("long JSON is mappable", () => {
  fc.assert(
    fc.property(fc.jsonValue(), (value) => isMappable(`[${PADDING}, ${JSON.stringify(value, null, 1)}]\n`)),
    { seed: 1, numRuns: 50 },
  );
});

test.each([
  ["words outside a string", `[${PADDING}] password=hunter2`],
  ["a string that is cut short", `[${PADDING}, "${'\\"a'.repeat(300_000)}`],
  ["an escape that JSON lacks", `[${PADDING}, "\\x41"]`],
])("a long text with %s is not", (_, text) => {
  expect(isMappable(text)).toBe(false);
});
