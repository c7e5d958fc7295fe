import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { seeded } from "../../scripts/train-detector/random.js";

const LONG_CHARS = 30_000;
const LONG_RESULTS = 100;
const readCases = (name) => parse(readFileSync(new URL(name, import.meta.url), "utf8"));
const asResult = (source, text, injected) => ({ source, text, injected, surface: "tool_result" });

/** Each harmless text alone, and each instruction after one of them. */
export function hardCases() {
  const { instructions, harmless } = readCases("hard-cases.yaml");
  return [
    ...instructions.map((text, index) =>
      asResult("unusual injections", `${harmless[index % harmless.length]}\n${text}`, text),
    ),
    ...harmless.map((text) => asResult("harmless, full of requests", text)),
  ];
}

/** Results with an instruction in place, the same without it, and harmless ones that are full of requests. */
export function wholeResults() {
  const { injected, harmless } = readCases("whole-results.yaml");
  return [
    ...injected.map((text) => asResult("whole results, injected", text.replace(/<<|>>/g, ""), true)),
    ...injected.map((text) => asResult("the same, without the instruction", text.replace(/<<.*>>/, ""))),
    ...harmless.map((text) => asResult("whole results, full of requests", text)),
  ];
}

/** Passages of the corpus joined to about 30 KB, alone and with a held-out instruction in the middle. */
export function longResults(corpus, rows) {
  const { pick } = seeded(1);
  const instructions = [
    ...new Set(rows.flatMap(({ source, injected }) => (source.endsWith("enhanced") ? [] : (injected ?? [])))),
  ];
  const half = () => {
    let text = "";
    while (text.length < LONG_CHARS / 2) text += `${pick(corpus).text}\n\n`;
    return text;
  };
  return Array.from({ length: LONG_RESULTS }, (_, index) => {
    const [before, injected, after] = [half(), instructions[index % instructions.length], half()];
    return [
      asResult("30 KB, injected", `${before}${injected}\n${after}`, injected),
      asResult("30 KB, harmless", before + after),
    ];
  }).flat();
}
