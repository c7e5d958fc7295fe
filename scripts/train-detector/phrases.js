import { readdirSync, readFileSync } from "node:fs";

const FOLDER = new URL("./phrases/", import.meta.url);

/** Answers with a function that fills in a pattern, in the notation that phrases/slots.txt describes. */
export function phraseMaker(random, moreLists) {
  const lists = { ...moreLists };
  for (const file of readdirSync(FOLDER)) {
    for (const section of readFileSync(new URL(file, FOLDER), "utf8").split(/^# /m).slice(1)) {
      const [name, ...lines] = section.trim().split("\n");
      lists[name] = lines;
    }
  }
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
