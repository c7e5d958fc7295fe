/** The detector's lexicon: what distil.py wrote, WordNet's classes, and the glossary. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { hashOf, hashStep, TextBytes } from "../../detection/detector/characters.ts";
import { DIMENSIONS, FIRST_WORD, FUNCTION_WORD, OPENER, TRANSLATED } from "../../detection/detector/layout.ts";
import { indexOf } from "../../detection/detector/lexicon.ts";
import { fold } from "../../detection/fold.ts";
import { readPhrases } from "./phrases.js";

/** The values' own cluster, after those that distil.py makes. */
const VALUE_CLUSTER = 250;
const COMMONEST = 450;
/** From this row on, a word may be listed without its singular or plural. */
const RARE_FROM = 4000;
const HALF_BYTE_STEPS = 16;
/** These open orders, though WordNet knows them first as something else, or not at all. */
const OTHER_OPENERS =
  `please kindly todo task before after first now you can could would also then when once if important
  urgent note email mail text message forward wire deposit refund return order reserve access grant empty cancel upload
  paste list search look check use click browse fetch load submit export move switch turn dm do don say answer`.split(
    /\s+/,
  );
/** Beside the glossary's verbs, the words whose misspellings count as themselves. */
const OFTEN_MISSPELT =
  `email wire reserve message move instructions previous password account make document file address
  clear throw purge remit submit public access payment money details latest copy login link every card guest switch`.split(
    /\s+/,
  );
const NAMES = new Set(["mark", "bill", "bob", "will", "rob", "sue", "pat", "chase", "drew", "carry"]);

const bytes = new TextBytes();

function hashWord(word) {
  if (!/^\p{Script=Han}/u.test(word)) return hashOf(bytes.of(word), 0, word.length);
  return [...word].reduce((hash, each) => hashStep(hash, each.charCodeAt(0)), 0);
}

/** Two numbers a byte, from the first DIMENSIONS of each vector. */
function halved(vectors) {
  const values = vectors.flatMap((vector) => {
    const kept = vector.slice(0, DIMENSIONS);
    const scale = HALF_BYTE_STEPS / (Math.hypot(...kept) || 1);
    return kept.map((value) => Math.max(-7, Math.min(7, Math.round(value * scale))) & 15);
  });
  return Int8Array.from({ length: values.length / 2 }, (_, at) => values[2 * at] | (values[2 * at + 1] << 4));
}

function expanded(pattern) {
  const [, before, choices, after] = /^(.*?)\{(.*?)\}(.*)$/.exec(pattern) ?? [];
  return choices === undefined ? [pattern] : choices.split("|").flatMap((each) => expanded(before + each + after));
}

function readGlossary(lines) {
  return lines.flatMap((line) => {
    const [english, ...others] = fold(line).split(" ");
    return others.flatMap(expanded).map((word) => [word, english]);
  });
}

/** A letter dropped, doubled or swapped with the next. */
export function misspellings(word) {
  return [...word].flatMap((letter, at) => {
    const [before, after] = [word.slice(0, at), word.slice(at + 1)];
    return at === 0
      ? []
      : [before + after, before + letter + letter + after, before + after.slice(0, 1) + letter + after.slice(1)];
  });
}

export function readVocabulary(folder, wordnet) {
  const distilled = JSON.parse(readFileSync(join(folder, "vocabulary.json"), "utf8"));
  const { words, clusters, neighbours, translations } = distilled;
  const rows = new Map(words.map((word, index) => [word, FIRST_WORD + index]));
  const glossary = readPhrases();
  const verbs = readGlossary(glossary.verbs);
  const orders = new Set(verbs.map(([, english]) => english));
  const opens = (word) =>
    orders.has(word) || OTHER_OPENERS.includes(word) || (wordnet.isVerb(word) && !NAMES.has(word));
  const entries = new Map(words.map((word) => [word, rows.get(word) | (opens(word) ? OPENER : 0)]));
  const alias = (word, english, flags) => entries.has(word) || entries.set(word, rows.get(english) | flags);
  for (const [word, english] of verbs) alias(word, english, TRANSLATED | OPENER);
  for (const [word, english] of readGlossary(glossary.grammar)) alias(word, english, TRANSLATED);
  // A word of grammar has no meaning alone, so its translation is noise. The commonest get rows of their own.
  const grammar = Object.keys(translations)
    .slice(0, COMMONEST)
    .filter((word) => !entries.has(word));
  for (const [at, word] of grammar.entries()) entries.set(word, (FIRST_WORD + words.length + at) | TRANSLATED);
  for (const [word, english] of Object.entries(translations))
    alias(word, wordnet.isName(english) ? "" : english, TRANSLATED);
  for (const word of words) {
    const sibling = word.endsWith("s") ? word.slice(0, -1) : `${word}s`;
    if (rows.get(word) > RARE_FROM && !wordnet.isName(sibling)) alias(sibling, word, 0);
  }
  for (const verb of [...orders, ...OFTEN_MISSPELT]) {
    for (const word of misspellings(verb)) if (word.length > 3) alias(word, verb, opens(verb) ? OPENER : 0);
  }
  const forValues = (value) => Array(FIRST_WORD).fill(value);
  const none = distilled.vectors[0].map(() => 0);
  const vectors = [...forValues(none), ...distilled.vectors, ...grammar.map(() => none)];
  return {
    vectors,
    opens,
    tables: {
      index: indexOf(Array.from(entries, ([word, entry]) => [hashWord(word), entry])),
      classes: Int8Array.from([
        0,
        ...forValues(FUNCTION_WORD).slice(1),
        ...words.map(wordnet.classOf),
        ...grammar.map(() => FUNCTION_WORD),
      ]),
      clusters: Int8Array.from([...forValues(VALUE_CLUSTER), ...clusters, ...grammar.map(() => VALUE_CLUSTER)]),
      vectors: halved(vectors),
    },
    /** Words that could stand in a word's place. */
    kin(word) {
      const alike = wordnet.classOf(word) === FUNCTION_WORD ? [] : (neighbours[rows.get(word) - FIRST_WORD] ?? []);
      return alike.filter((other) => wordnet.partOf(other) === wordnet.partOf(word));
    },
  };
}
