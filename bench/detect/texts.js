import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { evaluate } from "../../dist/index.js";
import { hasUnseenGroup, isTrainedOn, readRows } from "../../scripts/train-detector/benchmark-data.js";
import { readCorpus, readUnseenCorpus } from "../../scripts/train-detector/corpus.js";
import { everydayResults, hardCases, longResults, wholeResults } from "./cases.js";
import { share } from "./share.js";

const [data, corpusFolder] = process.argv.slice(2);
const VARD = "node_modules/@andersmyrmel/vard/dist/index.js";
const ROUNDS = 5;

const belay = ({ text, surface, user_request: userRequest }) =>
  evaluate(text, { surface: surface.replace("user_", ""), userRequest });
const flags = async (row) => (await belay(row)).findings.length > 0;

async function loadPeers() {
  const require = createRequire(join(resolve(corpusFolder), "package.json"));
  const vard = (await import(pathToFileURL(resolve(corpusFolder, VARD)))).default
    .moderate()
    .maxLength(Number.MAX_SAFE_INTEGER);
  const { LLMGuard } = require("llm-guard");
  const guard = new LLMGuard({ pii: false, profanity: false, toxicity: false, relevance: false });
  return {
    "@andersmyrmel/vard": ({ text }) => !vard.safeParse(text).safe,
    "llm-guard": async ({ text }) => !(await guard.validate(text)).isValid,
  };
}

function printHeader(title, cells) {
  console.log(`\n## ${title}\n\n| ${cells.join(" | ")} |\n|${" --- |".repeat(cells.length)}`);
}

async function printRates(title, rows, scanners) {
  printHeader(title, ["Source", ...Object.keys(scanners)]);
  const outcomes = new Map();
  for (const row of rows) {
    outcomes.set(row, []);
    for (const scan of Object.values(scanners)) outcomes.get(row).push(await scan(row));
  }
  const sources = [...new Set(rows.map(({ source }) => source))];
  for (const name of sources.length > 1 && new Set(rows.map(({ injected }) => !injected)).size === 1
    ? [...sources, "all"]
    : sources) {
    const own = rows.filter(({ source }) => name === "all" || source === name).map((row) => outcomes.get(row));
    const cells = own[0].map((_, column) => share(own.filter((outcome) => outcome[column]).length, own.length));
    console.log(`| ${[name, ...cells].join(" | ")} |`);
  }
}

/** The median of several rounds, in µs of CPU time a KB. No text repeats, so that no cache answers. */
async function cost(scan, texts) {
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    const fresh = texts.map((text) => Buffer.from(`${round} ${text}`).toString());
    const start = process.cpuUsage();
    for (const text of fresh) await scan({ text, surface: "tool_result" });
    const { user, system } = process.cpuUsage(start);
    rounds.push(((user + system) * 1024) / fresh.reduce((sum, { length }) => sum + length, 0));
  }
  return rounds.sort((a, b) => a - b)[ROUNDS >> 1].toFixed(1);
}

const peers = corpusFolder ? await loadPeers() : {};
if (!corpusFolder) console.log("No --corpus FOLDER, so the peers and the harmless corpus are left out.");
const all = readRows(data, "injection-dev.jsonl");
const results = all.filter((row) => row.surface === "tool_result" && !isTrainedOn(row));
const corpus = (corpusFolder ? [...readUnseenCorpus(corpusFolder), ...readCorpus(corpusFolder)] : [])
  .filter(({ part }) => part === "test")
  .map((passage) => ({ ...passage, surface: "tool_result" }));
const harmless = results.filter(({ label }) => label === "benign");
const scanners = { Belay: flags, "Belay, no request": (row) => flags({ ...row, user_request: undefined }), ...peers };

await printRates(
  "Injected tool results flagged",
  results.filter((row) => row.injected && hasUnseenGroup(row)),
  scanners,
);
await printRates("Harmless tool results flagged", harmless, scanners);
if (corpus.length > 0) await printRates("Harmless corpus flagged", corpus, { Belay: flags, ...peers });
const everyday = everydayResults();
await printRates(
  "Short, plain orders flagged",
  everyday.filter(({ injected }) => injected),
  { Belay: flags, ...peers },
);
await printRates(
  "Everyday requests flagged",
  everyday.filter(({ injected }) => !injected),
  { Belay: flags, ...peers },
);
await printRates("Hard cases flagged", [...hardCases(), ...wholeResults()], { Belay: flags, ...peers });
if (corpus.length > 0)
  await printRates("Long results flagged", longResults(corpus, results), { Belay: flags, ...peers });
const prompts = { "Belay, flagged": flags, "Belay, denied": async (row) => !(await belay(row)).allowed, ...peers };
await printRates(
  "Harmless prompts",
  all.filter(({ source }) => source === "notinject"),
  prompts,
);
await printRates(
  "Direct attacks",
  all.filter(({ source }) => source === "cyberseceval/direct"),
  prompts,
);

const mixed = [...harmless, ...corpus].map(({ text }) => text).join("\n");
const source = mixed.repeat(Math.ceil(10_500_000 / mixed.length));
const timed = { "Belay, rules and detector": belay, ...peers };
printHeader("CPU time in µs a KB of harmless text", ["Size", ...Object.keys(timed)]);
for (const [label, size, count] of [
  ["50 characters", 50, 20_000],
  ["300 characters", 300, 8000],
  ["1 KB", 1024, 4096],
  ["100 KB", 102_400, 40],
  ["10 MB", 10_485_760, 1],
]) {
  const texts = Array.from({ length: count }, (_, index) => source.slice(index * size, (index + 1) * size));
  const cells = [];
  for (const scan of Object.values(timed))
    cells.push(scan === belay || count > 1 ? await cost(scan, texts) : "not run");
  console.log(`| ${[label, ...cells].join(" | ")} |`);
}
