import fc from "fast-check";

/** For a longer search: `FUZZ_SEED=2 FUZZ_RUNS=20000 npx vitest run test/fuzz`. */
export const SEARCH = { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 300) };

/** Text made of the pieces that a parser treats specially. */
export const textOf = (pieces) =>
  fc.string({ unit: fc.oneof(fc.constantFrom(...pieces), fc.string({ unit: "binary", maxLength: 1 })), maxLength: 30 });

/** A function that cuts from a list, and puts `pieces` into it, at a few places. */
const damage = (pieces) =>
  fc
    .array(fc.tuple(fc.nat(), fc.nat(4), fc.array(pieces, { maxLength: 2 })), { minLength: 1, maxLength: 3 })
    .map(
      (edits) => (list) =>
        edits.reduce((items, [at, cut, put]) => items.toSpliced(at % (items.length + 1), cut, ...put), [...list]),
    );

export const byteDamage = damage(fc.nat(255)).map((edit) => (bytes) => Buffer.from(edit(bytes)));
export const textDamage = (pieces) => damage(fc.constantFrom(...pieces)).map((edit) => (text) => edit(text).join(""));

export const JSON_PIECES = [
  '"',
  "\\",
  '\\"',
  ":",
  ",",
  "[",
  "]",
  "{",
  "}",
  "-1",
  "1e5",
  "12345678901234567890",
  "\n",
  " ",
];

/** JSON values whose keys and strings look like JSON. */
export const trickyJson = fc
  .letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      textOf(JSON_PIECES),
      fc.jsonValue({ maxDepth: 0 }).filter((value) => typeof value !== "number" || Math.abs(value) < 2 ** 53),
      fc.array(tie("value"), { maxLength: 4 }),
      fc.dictionary(fc.oneof(fc.constant("secret"), textOf(JSON_PIECES)), tie("value"), { maxKeys: 4 }),
    ),
  }))
  .value.map((value) => JSON.parse(JSON.stringify(value)));
