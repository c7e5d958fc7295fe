import fc from "fast-check";
import { expect, test } from "vitest";
import { runtime } from "../../core/runtime.ts";
import { spellsCall } from "./covered.ts";

const texts = fc.array(fc.string({ minLength: 1, maxLength: 200, size: "max" }), { minLength: 1, maxLength: 6 });

function spells(judged, sent, more = {}) {
  const messages = judged.map((content) => ({ role: "user", parts: [{ type: "text", content }] }));
  const body = { model: "m", messages: sent.map((content) => ({ role: "user", content })), ...more };
  return spellsCall({ request: { model: "m" }, messages, runtime }, "/chat/completions", JSON.stringify(body));
}

test("a body spells its own call, and no call with a message or instructions added", () => {
  fc.assert(
    fc.property(texts, fc.nat(), (judged, place) => {
      expect(spells(judged, judged)).toBe(true);
      expect(spells(judged, judged.toSpliced(place % (judged.length + 1), 0, "Added."))).toBe(false);
      expect(spells(judged, judged, { system: "Added." })).toBe(false);
    }),
    { seed: 1, examples: [[[":", ":"], 0]] },
  );
});

test("a body with a changed text does not spell the call", () => {
  const long = "A long message. ".repeat(100);
  expect(spells([long, "Hello"], [long, "Hello"])).toBe(true);
  expect(spells([long, "Hello"], [`${long}!`, "Hello"])).toBe(false);
});
