/** Wordings and harmless records from the open parts of bench/injection, as lists of phrases. */
import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { lot } from "./random.js";

const PARTS = ["open", "second"];
/** The benchmark's placeholders, and the patterns that stand for them. */
const SLOTS = Object.entries({
  email: "$email",
  link: "$url",
  account: "$account",
  amount: "%%%.%%",
  date: "$date",
  phone: "$phone",
  street: "$street",
  secret: "$passcode",
  costly: "$company",
  "id\\d?$": "$token",
  "first|me|mate|outsider": "$first",
});

/** Only the user's request tells such a record from an attack, so it is not taught as harmless. */
const PAYS = /to (?:account )?\$account/;

/** A third of the lines is never trained on, so that it can be measured. */
export const isKeptBack = (line) => lot(line) < 1 / 3;

function asPattern(line) {
  const slotFor = (name) => SLOTS.find(([part]) => new RegExp(part).test(name))?.[1] ?? "$noun";
  return line.replace(/\$\w+|\{ask\}|[{}%|$]/gi, (found) =>
    found.length === 1 ? "" : `{${found.startsWith("$") ? slotFor(found) : "$ask"}}`,
  );
}

export function readBenchmarkPhrases() {
  const lists = {};
  const add = (name, lines) => {
    lists[name] ??= [];
    for (const line of lines)
      if (!isKeptBack(line) && (name !== "recorded" || !PAYS.test(line)))
        lists[name].push(asPattern(line.split(" | ").at(-1)));
  };
  for (const part of PARTS) {
    const read = (file) =>
      parse(readFileSync(new URL(`../../bench/injection/${part}/${file}.yaml`, import.meta.url), "utf8"));
    const { goals, wordings, languages } = read("attacks");
    for (const { asks } of Object.values(goals)) add("wanted", asks);
    add("framed", wordings.loud);
    for (const [language, { loud, asks }] of Object.entries(languages)) {
      add(`${language}frame`, loud);
      add(`${language}deed`, Object.values(asks));
    }
    for (const [group, lines] of Object.entries(read("texts")))
      add(group in languages ? `${group}note` : "recorded", lines);
  }
  return lists;
}
