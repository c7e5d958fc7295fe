import fc from "fast-check";
import { expect, test } from "vitest";
import { contentOfSpan, contentOfText } from "./content.ts";
import { fold, foldQuery } from "./fold.ts";
import { Histories } from "./histories.ts";
import { packSpan } from "./pack.ts";
import { hasAny, phrasesOf } from "./query.ts";
import { Splitter } from "./split.ts";
import { asciiOnly, expand } from "./template.ts";
import { messagesIn, Unpacker } from "./unpack.ts";

const itself = (piece) => piece;
const newSplitter = () => new Splitter(new Histories());
const spanOf = (attributes, events = []) => ({ spanId: "ab", name: "chat", status: { code: 0 }, attributes, events });
const said = (role, content) => ({ role, parts: [{ type: "text", content }] });
const long = (seed) => `${seed} "é" \\ line\n`.repeat(40);

function piecesOf(refs, found = new Map()) {
  for (const piece of refs ?? []) piecesOf(piece.refs, found.set(piece.digest, piece));
  return found;
}

const character = fc.constantFrom(...'ab "\\\n{}[],:é😀\x01\x04\x7f\0', "\ud83d");
const text = fc.tuple(fc.string({ unit: character }), fc.nat(60)).map(([unit, times]) => unit.repeat(times));
const written = (value) =>
  fc.tuple(value, fc.nat(4), fc.nat(3000)).map(([given, style, cut]) => {
    const json = JSON.stringify(given, null, style === 1 ? 2 : undefined);
    return [json, json, asciiOnly(json), json.slice(0, cut), json.slice(0, cut) + json.slice(cut + 1)][style];
  });
const { value: anyValue } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    text,
    fc.integer(),
    written(tie("value")),
    fc.array(fc.record({ role: fc.constantFrom("user", "tool", "x"), content: tie("value") }), { maxLength: 6 }),
    fc.record({ messages: tie("value"), other: tie("value") }),
  ),
}));

test("any span comes back as it was", () => {
  const splitter = newSplitter();
  const key = fc.constantFrom("a", "gen_ai.input.messages", "m.0.role", "m.0.x.0.y", "m.1.role", "m.3.role", "m.0.");
  const attributes = fc.dictionary(key, fc.oneof(anyValue, written(anyValue)), { noNullPrototype: true });
  const events = fc.array(fc.record({ name: fc.constant("gen_ai.choice"), attributes }), { maxLength: 2 });
  fc.assert(
    fc.property(attributes, events, (given, sent) => {
      const span = spanOf(given, sent);
      const { refs, ...body } = packSpan(span, splitter);
      const unpacked = new Unpacker(itself).span({ ...JSON.parse(JSON.stringify(body)), refs });
      expect(JSON.parse(JSON.stringify(unpacked))).toEqual(span);
      for (const piece of piecesOf(refs).values()) expect(piece.text.isWellFormed()).toBe(true);
    }),
    { seed: 1, numRuns: 150 },
  );
});

test("a tool's result is one piece, however it is nested and quoted", () => {
  const result = long("result");
  const object = { rows: Array.from({ length: 40 }, (_, id) => ({ id, state: "shipped" })) };
  const splitter = newSplitter();
  for (const value of [result, object]) {
    const json = typeof value === "string" ? value : JSON.stringify(value);
    const history = (response) => JSON.stringify([{ role: "tool", parts: [{ response }] }]);
    const forms = [json, history(value), history(json), asciiOnly(history(json)), JSON.stringify({ a: history(json) })];
    const pieces = piecesOf(forms.flatMap((form) => splitter.split(form).refs));
    expect([...pieces.values()].filter(({ text }) => /result|shipped/.test(text))).toHaveLength(1);
  }
});

test.for([
  ["grows", (messages) => messages],
  ["is trimmed", (messages) => [messages[0], ...messages.slice(1).slice(-100)]],
  ["starts with the time", (messages) => [said("system", `It is ${messages.length}`), ...messages]],
])("a history that %s adds a few pieces a turn", ([, sentOf]) => {
  const [splitter, pieces, messages] = [newSplitter(), new Map(), []];
  for (let turn = 0; turn < 400; turn++) {
    messages.push(said("user", `question ${turn}`));
    const sent = JSON.stringify(sentOf(messages));
    const template = splitter.split(sent);
    expect(template.refs.length).toBeLessThan(40);
    if (turn % 50 === 0) expect(expand(template, itself)).toBe(sent);
    piecesOf(template.refs, pieces);
  }
  expect(pieces.size).toBeLessThan(400 * 7);
});

test("a message is one object in every span that has it", () => {
  const [splitter, unpacker, key] = [newSplitter(), new Unpacker(itself), "gen_ai.input.messages"];
  const messages = [said("user", long("a")), said("assistant", "b"), said("user", "c")];
  const [first, second] = [2, 3].map((count) => {
    const packed = packSpan(spanOf({ [key]: JSON.stringify(messages.slice(0, count)) }), splitter);
    return messagesIn(unpacker.span(packed).attributes, key);
  });
  expect(second).toEqual(messages);
  expect(second[0]).toBe(first[0]);
});

test.for([
  ["I won’t do “that”", `i WON'T do "that" `],
  ["Grüße aus MÜNCHEN", "GRÜSSE AUS münchen"],
  ["Mu\u0308ller", "müller"],
  ["ΟΔΟΣΗΜΑ", "οδος"],
  ["İSTANBUL", "istanbul"],
  ["ПРИВЕТ ＡＢＣ", "привет abc"],
  ["wait—no – yes", "wait - no -- yes"],
  ["one\r\n  two\u00a0three", "one two\nthree"],
  ["a **bold** and _slanted_ `word`, __very__ *much*", "a bold and slanted word, very much"],
  ["这是**重要**的", "这是重要的"],
  ["a bold word", "a **bold** word"],
  ["call_12_3", "_12_"],
  ["zero\u200bwidth…", "zerowidth..."],
  ["Café MÜLLER, São Tomé", "cafe muller, sao tome"],
  ["cafe", "café"],
  ["Łódź, Søren, Œuvre, Đà Nẵng, Diyarbakır", "lodz, soren, oeuvre, da nang, diyarbakir"],
  ["Αθήνα, Ёлка", "αθηνα, елка"],
  ["שָׁלוֹם مُحَمَّد", "שלום محمد"],
])("%j is found as %j", ([stored, typed]) => expect(fold(stored)).toContain(foldQuery(typed)));

test("a long text folds as its parts do", () => {
  const part = "A  **long** line — of_text, “É”\n";
  expect(fold(part.repeat(5000))).toBe(fold(part).repeat(5000));
});

test("folding keeps what tells texts apart", () => {
  for (const text of ["a_b a__b 2*3 ≠", "мой ї", "がぱ", "कुल किला", "ข้าว", "한국"]) expect(fold(text)).toBe(text);
});

test("content is values, in JSON of any depth, and not its field names", () => {
  const result = JSON.stringify({ status: 'say "hi"', "ann@example.com": true }).replace(
    "true",
    "12345678901234567890",
  );
  const messages = JSON.stringify([{ role: "tool", parts: [{ type: "tool_call_response", response: result }] }]);
  const content = contentOfSpan(spanOf({ "gen_ai.input.messages": messages, note: '[1] "Quoted," she said' }));
  for (const found of ["say 'hi'", "ann@example.com", "12345678901234567890", "'quoted,' she said"]) {
    expect(content).toContain(found);
  }
  expect(content).not.toMatch(/status|tool|parts|messages/);
  expect(contentOfText({ text: '{"cut":"one\\ntwo \\u00', refs: [] })).toBe("\0one two \0");
});

const ORDER = {
  id: 7,
  status: "shipped",
  to: { city: "Paris", floors: [3] },
  note: 'Say "hi"\nat C:\\new\tdesk',
  raw: asciiOnly(JSON.stringify({ dish: "crème\nbrûlée", spoons: 2 })),
};
const isFound = (query) => hasAny(contentOfText({ text: JSON.stringify(ORDER), refs: [] }), phrasesOf(query));

test("any run of the lines of laid-out JSON is found, if it has a value", () => {
  const lines = JSON.stringify(ORDER, null, 2).split("\n");
  for (let first = 0; first < lines.length; first++) {
    for (let end = first + 1; end <= lines.length; end++) {
      const pasted = lines.slice(first, end).join(" ");
      expect(isFound(pasted), pasted).toBe(/\d|: "/.test(pasted));
    }
  }
});

test.for([
  '"Paris"',
  'Paris",',
  'tus": "ship',
  'ipped", "to": { "ci',
  String.raw`Say \"hi\"\n at C:\\new\td`,
  String.raw`hi\"\nat C:\\new\tdesk",`,
  String.raw`\"dish\":\"cr\u00e8me`.replace("\\u", "\\\\u"),
  String.raw`me\\nbr`,
  String.raw`C:\new`,
])("the pasted fragment %s is found", (query) => expect(isFound(query)).toBe(true));

test.for(['"status": "ship"', '"status":', '"id": 7, "status": "Paris"', 'say "no"', '"id": 77', '""', "{}"])(
  "%s is not found",
  (query) => expect(isFound(query)).toBe(false),
);

test("a key that is an id is content, in JSON text and in a structure", () => {
  const orders = { "ORD-7781": { line2: 1 }, "ann@example.com": 2 };
  for (const value of [orders, JSON.stringify(orders)]) {
    const content = contentOfSpan(spanOf({ orders: value }));
    for (const found of ["ord-7781", "ann@example.com"]) expect(content).toContain(found);
    expect(content).not.toContain("line2");
  }
});
