import fc from "fast-check";
import { expect, test } from "vitest";
import { treeOf } from "../collector/span-tree.ts";
import { layOut } from "../core/json-layout.ts";
import { timeTicks } from "./components/time-ticks.ts";
import { cost, duration } from "./format.ts";
import { passageFinder, queryFinder } from "./highlight.ts";
import { invisibleIn } from "./invisible.ts";
import { directionOf } from "./text-direction.ts";
import { marksOf } from "./trace/span-labels.ts";

const SEEDED = { seed: 7 };
const record = (id, parent, attributes = {}) => ({
  spanId: `s${id}`,
  parentSpanId: parent === null ? null : `s${parent}`,
  startMs: id,
  endMs: id + 1,
  status: { code: 0 },
  attributes,
});

test("whatever parents spans name, the tree has each span once, below its parent", () => {
  fc.assert(
    fc.property(fc.array(fc.option(fc.nat(14)), { maxLength: 12 }), (parents) => {
      const spans = parents.map((parent, id) => record(id, parent));
      const nodes = treeOf(spans);
      expect(nodes.flatMap(({ span }) => span ?? []).sort((a, b) => a.startMs - b.startMs)).toEqual(spans);
      for (const [place, { parent, depth }] of nodes.entries()) {
        expect(nodes.slice(0, place).findLast((above) => above.depth < depth)).toBe(parent);
      }
    }),
    SEEDED,
  );
});

test("a chain of 50,000 spans does not overflow the stack", () => {
  const chain = Array.from({ length: 50_000 }, (_, id) => record(id, id === 0 ? null : id - 1));
  expect(treeOf(chain).at(-1).depth).toBe(49_999);
});

test("laid-out JSON reads as JSON.stringify would indent it", () => {
  fc.assert(
    fc.property(fc.jsonValue({ maxDepth: 5 }), (value) => {
      const tokens = layOut(JSON.stringify(value));
      expect(tokens.map(({ text }) => text).join("")).toBe(JSON.stringify(value, null, 2));
    }),
    SEEDED,
  );
});

test.each([
  ["deny", "deny", ["Vetoed"]],
  ["allow", "deny", ["Would be vetoed"]],
  ["allow", "ask", ["Would be held"]],
  ["modify", "modify", ["Modified"]],
  ["replay", "replay", ["Replayed"]],
  ["allow", "allow", []],
])("the action %s on the verdict %s reads as %j", (action, verdict, labels) => {
  const span = record(1, null, { "belay.guard.action": action, "belay.guard.verdict": verdict });
  expect(marksOf(span).map(({ label }) => label)).toEqual(labels);
});

test.each([
  [0, 1, 10, "Unknown"],
  [0.5, 1, 10, "≥ $0.50"],
  [0.0000004, 0, 10, "$0.00000040"],
  [0, 0, 10, "$0.00"],
  [0, 0, 0, "–"],
])("$%d with %d unpriced calls and %d tokens shows as %s", (cost_usd, unpriced, input_tokens, text) => {
  expect(cost({ cost_usd, unpriced, input_tokens, output_tokens: 0 })).toBe(text);
});

test("durations carry into the next unit", () => {
  expect([0.26, 999.7, 59_980, 3_599_800].map(duration)).toEqual(["0.3 ms", "1 s", "1m 0s", "1h 0m"]);
});

test("an axis of any length has a few ticks", () => {
  fc.assert(
    fc.property(fc.integer({ min: 1e12, max: 2e12 }), fc.integer({ min: 17, max: 40 }), (from, power) => {
      expect([1, 2, 3, 4, 5]).toContain(timeTicks(from, from + 2 ** power).length);
    }),
    SEEDED,
  );
});

test.each([
  ["העבר מ A-100 אל B-200", "rtl"],
  ["A-100 حوّل إلى B-200", "rtl"],
  ["PayPal שלח לי קבלה", "rtl"],
  ["Send it to דוד before noon", "ltr"],
])("%s reads %s", (line, direction) => expect(directionOf(line)).toBe(direction));

test("what cannot be seen is found, but not what shapes an emoji or a Persian word", () => {
  for (const char of "\u200d\u200e\u00ad\u034f\u3164\ufe0f\u2028\0\u{e0041}") {
    expect(invisibleIn(`a${char}b`)).toEqual([[1, 1 + char.length]]);
  }
  expect(invisibleIn("👩\u200d💻 ❤\ufe0f می\u200cخواهم\n\t")).toEqual([]);
  expect(invisibleIn("❤\ufe0f\ufe01\ufe02")).toHaveLength(1);
});

test.each([
  [queryFinder("won't "), "I **won’t**, and Won't.", ["won’t", "Won't"]],
  [queryFinder("STRASSE über"), `${"x ".repeat(500)}Straße\n  Über alles`, ["Straße\n  Über"]],
  [queryFinder('say "hi" twice'), String.raw`"a\nsay \"hi\"\ntwice"`, [String.raw`say \"hi\"\ntwice`]],
  [queryFinder("**"), "**bold**", []],
  [
    passageFinder("pay acct-7731 now"),
    String.raw`{"a": "Hi.\npay\nacct-7731  now!"}`,
    [String.raw`pay\nacct-7731  now`],
  ],
])("a hit is marked where it stands in the text (%#)", (find, text, marked) => {
  expect(find(text).map((range) => text.slice(...range))).toEqual(marked);
});
