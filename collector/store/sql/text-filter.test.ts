import fc from "fast-check";
import { expect, test } from "vitest";
import { filterOf, mayContain, offsetOf, partOf, runsOf } from "./text-filter.ts";

const mayHold = (parts, phrase) =>
  runsOf(phrase)
    .flat()
    .every((run) => mayContain(parts[partOf(run, parts.length)].subarray(offsetOf(run)), run));

test("a filter holds every piece of its text, in either case", () => {
  const letters = fc.array(fc.constantFrom(..."aAbz  09_{[é東😀"), { maxLength: 20_000, size: "max" });
  const property = fc.property(letters, fc.nat(), fc.nat(30), (text, from, length) => {
    const parts = filterOf(["before", text.join("")]);
    const pieces = [
      text.slice(0, length),
      text.slice(-length - 1),
      text.slice(from % (text.length + 1)).slice(0, length),
    ];
    return pieces.every((piece) =>
      mayHold(
        parts,
        piece.join("").replace(/[a-z]/g, (letter) => letter.toUpperCase()),
      ),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test("a filter rules out other numbers, and its own words in another order", () => {
  const numbers = Array.from({ length: 5000 }, (_, n) => 100_000 + n * 74);
  const parts = filterOf(numbers.map((number) => `The order was sent, and it was not lost: ${number}. `));
  expect(numbers.filter((number) => mayHold(parts, String(number + 1))).length).toBeLessThan(numbers.length / 20);
  expect(mayHold(parts, "the order was sent")).toBe(true);
  expect(mayHold(parts, "the order was not lost")).toBe(false);
});
