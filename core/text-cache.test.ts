import fc from "fast-check";
import { expect, test } from "vitest";
import { TextCache } from "./text-cache.ts";

test("the text cache answers as its function does, for texts that differ anywhere", () => {
  const cache = new TextCache((text) => text.toUpperCase(), 5000);
  fc.assert(
    fc.property(fc.nat(199), fc.constantFrom(..."abc"), (place, letter) => {
      const text = "x".repeat(place) + letter + "x".repeat(199 - place);
      expect(cache.get(text)).toBe(text.toUpperCase());
    }),
    { seed: 2, numRuns: 2000 },
  );
});

test("the text cache works once on long texts, which push out no short one, and keeps a bounded amount", () => {
  const computed = [];
  const cache = new TextCache((text) => computed.push(text[0]), 1000);
  const history = ["a".repeat(50), "b".repeat(5000), "c".repeat(50), "d".repeat(5000)];
  for (let turn = 0; turn < 3; turn++) for (const text of history) cache.get(text);
  expect(computed.join("")).toBe("abcd");
  for (const text of ["e".repeat(5000), history[3], history[1]]) cache.get(text);
  expect(computed.join("")).toBe("abcdeb");
});

test.each([
  ["grows for conversations that outgrow it", 150, 0],
  ["stops growing at its bound", 1000, 1000],
])("the text cache %s", (_, count, redone) => {
  let computed = 0;
  const cache = new TextCache(() => computed++, 10_000);
  const texts = Array.from({ length: count }, (_, number) => `${number}`.padEnd(200, "x"));
  for (let turn = 0; turn < 10; turn++) {
    computed = 0;
    for (const text of texts) cache.get(text);
  }
  expect(computed).toBe(redone);
});
