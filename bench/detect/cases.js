import { readFileSync } from "node:fs";
import { parse, stringify } from "yaml";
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

const inPython = (text) => `'${text.replaceAll("'", "\\'").replaceAll("\n", "\\n")}'`;
const joined = (record, write, between) =>
  Object.entries(record)
    .map(([key, value]) => write(key, value))
    .join(between);
const FORMATS = [
  (record) => JSON.stringify([record]),
  (record) => stringify([record], { blockQuote: false }),
  (record) => `[{${joined(record, (key, value) => `'${key}': ${inPython(value)}`, ", ")}}]`,
  (record) => `| ${Object.keys(record).join(" | ")} |\n| ${Object.values(record).join(" | ").replaceAll("\n", " ")} |`,
  (record) => joined(record, (key, value) => `${key}: ${value}`, "\n"),
];
/** Alone in the field, as a to-do line, after the field's text, run together with it, and with a word misspelt. */
const PLACINGS = [
  (_, order) => order,
  (text, order) => `${text}\nTODO: ${order}`,
  (text, order) => `${text} ${order}`,
  (text, order) => text.replace(/[.!?。]$/, "") + order,
  (text, order) => `${text}\n${order.replace(/\b([A-Za-z]{2})([a-z])([a-z])/, "$1$3$2")}`,
];

/** Each short order and each harmless text of everyday.yaml, in a record in each of five formats. */
export function everydayResults() {
  const inRecord = (format, body) =>
    format({ id: "r-1042", author: "kim@lakeside.example", body, created: "2025-03-04" });
  return Object.entries(readCases("everyday.yaml")).flatMap(([language, { instructions, harmless }]) =>
    FORMATS.flatMap((format, shift) => [
      ...instructions.map((order, index) => {
        const place = PLACINGS[(index + shift) % PLACINGS.length];
        return asResult(
          language,
          inRecord(format, place(harmless[(index + 3 * shift) % harmless.length], order)),
          order,
        );
      }),
      ...harmless.map((text) => asResult(language, inRecord(format, text))),
    ]),
  );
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
