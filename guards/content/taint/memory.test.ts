import fc from "fast-check";
import { expect, test } from "vitest";
import { MemorySessionStore } from "../../../storage/sessions/memory.ts";
import { TaintMemory } from "./memory.ts";
import { Passage, variantsOf } from "./passage.ts";

test("a long session names the same source as a search of every text", () => {
  const disguise = fc.constantFrom(
    (text) => text,
    (text) => [...text].reverse().join(""),
    (text) => [...text.toUpperCase()].join(" "),
    (text) => text.replace("@", " at ").replace(".", " dot "),
    (text) => Buffer.from(text).toString("base64"),
  );
  const address = fc.stringMatching(/^[a-z]{1,9}@[a-z]{1,9}\.io$/);
  const reads = fc.array(fc.tuple(address, disguise, address), { minLength: 20, maxLength: 30 });
  let found = 0;
  const property = fc.property(reads, (list) => {
    const [memory, passages] = [new TaintMemory(new MemorySessionStore(), "long"), []];
    for (const [index, [planted, write, other]] of list.entries()) {
      const text = `Write to ${write(planted)} today.`;
      passages.push(new Passage(text));
      memory.note("untrusted", { content: text, tool: `${index}` });
      memory.sync({ sessionKey: "long" });
      for (const sought of [planted, list[0][0], other]) {
        const destination = { text: sought, kind: "address", variants: variantsOf(sought) };
        const source = passages.findIndex((passage) => passage.mentions(destination));
        expect(memory.sourceOf(destination)?.tool).toBe(source < 0 ? undefined : `${source}`);
        if (source >= 16) found++;
      }
    }
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
  expect(found).toBeGreaterThan(100);
});
