import fc from "fast-check";
import { expect, test } from "vitest";
import { transcriptOf } from "./transcript.ts";

const ROLES = { u: "user", a: "assistant", s: "system" };
/** Such as `u:yes a:Sure?`. */
const list = (lines) =>
  JSON.stringify(
    (lines.match(/\S+/g) ?? []).map((line) => ({
      role: ROLES[line[0]],
      parts: [{ type: "text", content: line.slice(2) }],
    })),
  );
const chat = ([input, output, { agent = "billing", run = "t" } = {}], id) => ({
  traceId: run,
  spanId: `s${id}`,
  parentSpanId: null,
  startMs: id,
  endMs: id + 1,
  status: { code: 0 },
  attributes: {
    "gen_ai.operation.name": "chat",
    "gen_ai.agent.name": agent,
    "gen_ai.input.messages": list(input),
    "gen_ai.output.messages": list(output),
  },
});
const read = (calls, uncounted = []) =>
  transcriptOf(calls.map(chat), uncounted)
    .map(({ turn }) => `${turn.role[0]}:${turn.parts[0].content}`)
    .join(" ");

const RELAYED = "the-invoice-matches-its-order";

test.for([
  [
    "the whole history is sent",
    [
      ["u:yes", "a:Sure?"],
      ["u:yes a:Sure? u:yes", "a:Sure?"],
    ],
    "u:yes a:Sure? u:yes a:Sure?",
  ],
  [
    "only the last exchange is sent",
    [
      ["u:yes", "a:Sure?"],
      ["a:Sure? u:yes", "a:Paid"],
    ],
    "u:yes a:Sure? u:yes a:Paid",
  ],
  [
    "only the last message is sent",
    [
      ["s:9:00 u:yes", "a:Sure?"],
      ["s:9:01 u:yes", "a:Paid"],
    ],
    "s:9:00 u:yes a:Sure? s:9:01 u:yes a:Paid",
  ],
  [
    "only the user's messages are sent",
    [
      ["u:yes", "a:Sure?"],
      ["u:yes u:yes", "a:Paid"],
    ],
    "u:yes a:Sure? u:yes a:Paid",
  ],
  [
    "examples stand before each message",
    [
      ["u:x a:y u:yes", "a:Sure?"],
      ["u:x a:y u:yes", "a:Paid"],
    ],
    "u:x a:y u:yes a:Sure? u:yes a:Paid",
  ],
  [
    "a call is tried again",
    [
      ["u:yes", ""],
      ["u:yes", "a:Paid"],
    ],
    "u:yes a:Paid",
  ],
  [
    "the user tries again in a new run",
    [
      ["u:yes", ""],
      ["u:yes", "a:Paid", { run: "2" }],
    ],
    "u:yes u:yes a:Paid",
  ],
  [
    "a router reads it first",
    [
      ["s:Route u:yes", "a:billing"],
      ["s:Pay u:yes", "a:Paid"],
    ],
    "s:Route u:yes a:billing s:Pay a:Paid",
  ],
  [
    "one agent's answer is another's input",
    [
      ["u:go", `a:${RELAYED}`],
      [`u:go u:${RELAYED}`, "a:Paid", { agent: "payer" }],
    ],
    `u:go a:${RELAYED} a:Paid`,
  ],
])("each message is shown once when %s", ([, calls, expected]) => expect(read(calls)).toBe(expected));

test("a span that repeats another's call adds nothing", () => {
  expect(
    read(
      [
        ["u:yes", "a:Sure?"],
        ["u:yes", "a:Sure?"],
      ],
      ["s0"],
    ),
  ).toBe("u:yes a:Sure?");
});

test("however a history is trimmed, the conversation is what was said", () => {
  const turn = fc.record({
    said: fc.constantFrom("u:yes", "u:no"),
    answer: fc.constantFrom("a:Sure?", "a:yes"),
    kept: fc.integer({ min: 1, max: 9 }),
    retried: fc.boolean(),
  });
  const property = fc.property(fc.array(turn, { maxLength: 12 }), fc.boolean(), (turns, oneRun) => {
    const [lines, calls] = [[], []];
    for (const [n, { said, answer, kept, retried }] of turns.entries()) {
      const [input, place] = [[...lines, said].slice(-kept).join(" "), { run: oneRun ? "t" : `t${n}` }];
      calls.push(...(retried ? [[input, "", place]] : []), [input, answer, place]);
      lines.push(said, answer);
    }
    expect(read(calls)).toBe(lines.join(" "));
  });
  fc.assert(property, { seed: 7, numRuns: 300 });
});
