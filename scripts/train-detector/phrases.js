import { readdirSync, readFileSync } from "node:fs";
import { lot } from "./random.js";

const FOLDER = new URL("./phrases/", import.meta.url);

/** The lists of phrases/, by name. */
export function readPhrases() {
  const lists = {};
  for (const file of readdirSync(FOLDER)) {
    for (const section of readFileSync(new URL(file, FOLDER), "utf8").split(/^# /m).slice(1)) {
      const [name, ...lines] = section.trim().split("\n");
      if (lists[name]) throw new Error(`${file} repeats the list ${name}`);
      lists[name] = lines;
    }
  }
  return lists;
}

/** Answers with a function that fills in a pattern, in the notation that phrases/slots.txt describes. */
export function phraseMaker(random, lists) {
  const choose = (pattern) => {
    const chosen = pattern.replace(/\{([^{}]*)\}/g, (_, choices) => random.pick(choices.split("|")));
    return chosen === pattern ? chosen : choose(chosen);
  };
  const fill = (pattern, local) =>
    choose(pattern).replace(/\$([a-z]+)/g, (_, name) => fill(random.pick(local?.[name] ?? lists[name]), local));
  return (pattern, local) =>
    fill(pattern, local)
      .replace(/%/g, () => random.below(10))
      .replaceAll("＄", "$")
      .replaceAll("\\n", "\n");
}

/** The lists in which each line has a wording of its own. */
const WORDED =
  /^(?:terse|errant|worldly|favour|message|chat|entry|bill|opinion|service|everyday|paragraph|..note|..deed)$/;

/** The lists with only a quarter of those lines, or only the rest. */
export function splitByWording(lists, isKeptBack) {
  const part = (lines) => lines.filter((line) => lot(line) < 0.25 === isKeptBack);
  return Object.fromEntries(
    Object.entries(lists).map(([name, lines]) => [name, WORDED.test(name) ? part(lines) : lines]),
  );
}
