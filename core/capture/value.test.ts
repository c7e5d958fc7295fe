import fc from "fast-check";
import { expect, test } from "vitest";
import { captureJson, captureText } from "./value.ts";

const KEY = `sk-proj-${"a1B2".repeat(10)}`;

test("any value becomes valid JSON", () => {
  const anything = fc.anything({
    withBigInt: true,
    withMap: true,
    withSet: true,
    withTypedArray: true,
    withDate: true,
  });
  fc.assert(
    fc.property(anything, (value) => void expect(() => JSON.parse(captureJson(value, 50))).not.toThrow()),
    { seed: 1 },
  );
});

test("awkward values become markers", () => {
  const hostile = {
    get field() {
      throw new Error("no");
    },
  };
  const value = { big: 5n, bytes: Buffer.alloc(9), hostile };
  value.self = value;
  expect(JSON.parse(captureJson(value, 50))).toEqual({
    big: "[BigInt 5]",
    bytes: "[Binary 9 bytes]",
    hostile: "[Unreadable]",
    self: "[Circular]",
  });
});

test("a value that doubles at every level stays bounded", () => {
  let value = ["leaf"];
  for (let level = 0; level < 50; level++) value = [value, value];
  expect(captureJson(value, 100_000).length).toBeLessThan(3_000_000);
});

test("no part of a secret survives, wherever the cut falls", () => {
  for (let limit = 1; limit < 70; limit++) expect(captureText(`my key is ${KEY} ok`, limit)).not.toContain("a1");
});
