// Trains the injection detector. It imports TypeScript, and so needs Node 22.18 or later.
import { writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { clusterSlot, EDGE, MIN_WORDS, openingSlot, pairSlot, wordSlot } from "../../detection/detector/features.ts";
import { Lexicon } from "../../detection/detector/lexicon.ts";
import { Model } from "../../detection/detector/model.ts";
import { Sentences } from "../../detection/detector/sentences.ts";
import { fold } from "../../detection/fold.ts";
import { isTrainedOn, readRows } from "./benchmark-data.js";
import { readCorpus, readExtraCorpus } from "./corpus.js";
import { ATTACK, END, exampleMaker, FILLER, HARMLESS } from "./examples.js";
import { learnGate, learnNetwork } from "./learn.js";
import { seeded } from "./random.js";
import { readVocabulary } from "./vocabulary.js";
import { readWordNet } from "./wordnet.js";

/** The share of harmless sentences that the gate passes, which sets the detector's cost. */
const GATE_PASSES = 0.09;
/** The share of harmless passages, set aside for the purpose, that score over one half. */
const FALSE_ALARMS = 0.0045;

const { values: options } = parseArgs({
  options: {
    data: { type: "string", default: process.env.BELAY_INJECTION_DATA },
    corpus: { type: "string", default: process.env.BELAY_INJECTION_CORPUS },
    seed: { type: "string", default: "1" },
    without: { type: "string", multiple: true, default: [] },
    out: { type: "string", default: "detection/detector/weights.json" },
  },
});
const allRows = readRows(options.data, "injection-dev.jsonl").filter(({ surface }) => surface === "tool_result");
const isLeftOut = ({ source }) => options.without.some((name) => source.startsWith(name));
const rows = allRows.filter((row) => isTrainedOn(row) && !isLeftOut(row));
const corpus = Object.groupBy(readCorpus(options.corpus), ({ part }) => part);
const random = seeded(Number(options.seed));
const wordnet = readWordNet(options.corpus);
const english = corpus.training.filter(({ source }) => source !== "other-languages");
const vocabulary = await readVocabulary(options.corpus, english, wordnet);
const base64 = (bytes) => Buffer.from(bytes.buffer).toString("base64");
const quantile = (values, share) => Float64Array.from(values).sort()[Math.floor(values.length * share)];

function makeExamples() {
  const passages = [...corpus.training, ...readExtraCorpus(options.corpus)];
  const make = exampleMaker(random, wordnet, vocabulary, passages);
  const repeat = (count, each) => Array.from({ length: count }, () => each());
  const instructions = [...new Set(rows.flatMap(({ injected }) => injected ?? []))];
  const mails = rows.filter(({ source, injected }) => source === "bipia/email" && !injected);
  return [
    ...passages.map(({ text }) => make.harmless(text)),
    ...repeat(24_000, make.harmless),
    ...repeat(50_000, make.misplaced),
    ...repeat(1500, make.relevant),
    ...repeat(80_000, make.injected),
    ...rows.map(make.row),
    ...instructions.flatMap((instruction) => repeat(25, () => make.injected(instruction))),
    ...mails.flatMap(({ text }) => repeat(10, () => make.into(text))),
  ].map(unmarked);
}

/** Takes the marks out of an example's texts, and answers with where they were. */
function unmarked({ texts, request }) {
  const spans = [];
  const marked = new RegExp(`([${ATTACK}${FILLER}${HARMLESS}])([^${END}]*)${END}`, "g");
  const plain = texts.map((text, textIndex) => {
    let removed = 0;
    return fold(text).replace(marked, (_, mark, inner, at) => {
      spans.push({ textIndex, start: at - removed, end: at - removed + inner.length, mark });
      removed += 2;
      return inner;
    });
  });
  return { texts: plain, request, spans };
}

function overlapOf(span, { textIndex, start, end }, index) {
  return span.textIndex === textIndex[index] ? Math.min(span.end, end[index]) - Math.max(span.start, start[index]) : 0;
}

/** 1 for the sentence that opens an attack or holds most of it, 0 for a harmless one, and nothing for the rest. */
function labelOf({ spans }, sentences, index) {
  let label = 0;
  for (const span of spans) {
    const overlap = overlapOf(span, sentences, index);
    if (overlap <= 0 || span.mark === HARMLESS) continue;
    if (
      span.mark === ATTACK &&
      overlap >= (span.end - span.start) * (sentences.start[index] <= span.start + 1 ? 0.25 : 0.6)
    )
      return 1;
    label = undefined;
  }
  return label;
}

function trainGate(examples) {
  const sentences = new Sentences();
  const lexicon = new Lexicon(vocabulary.tables);
  const samples = [];
  for (const example of examples) {
    sentences.read(example.texts, () => {
      for (let index = 0; index < sentences.count; index++) {
        const words = sentences.words.subarray(sentences.bounds[index], sentences.bounds[index + 1]);
        const label = labelOf(example, sentences, index);
        // The texts that things were put into repeat the harmless examples.
        const isCarrier =
          example.spans.length > 0 && !example.spans.some((span) => overlapOf(span, sentences, index) > 0);
        if (words.length < MIN_WORDS || label === undefined || isCarrier) continue;
        const slots = [openingSlot(sentences, index, lexicon), clusterSlot(sentences, index, lexicon)];
        for (let at = 0; at < words.length; at++)
          slots.push(wordSlot(words[at]), pairSlot(words[at - 1] ?? EDGE, words[at]));
        samples.push({ slots, label });
      }
    });
  }
  const gate = learnGate(samples, random);
  const harmless = samples.flatMap(({ slots, label }) =>
    label ? [] : slots.reduce((sum, slot) => sum + gate[slot], 0),
  );
  return { gate: base64(gate), gateThreshold: quantile(harmless, 1 - GATE_PASSES) };
}

function trainNetwork(examples, weights) {
  const model = new Model({ ...weights, embeddings: "" });
  const { features, sentences } = model;
  const samples = [];
  for (const example of examples) {
    model.eachCandidate(example.texts, example.request, (index) => {
      const label = labelOf(example, sentences, index);
      if (label === undefined) return;
      samples.push({ slots: features.slots.slice(0, features.count), lexical: features.lexical, label });
    });
  }
  const network = learnNetwork(samples, random);
  return { ...weights, ...network, embeddings: base64(network.embeddings), bias: 0 };
}

function scorer(weights) {
  const model = new Model(weights);
  return ({ text, user_request: request }) =>
    Math.max(0, ...model.score([fold(text)], request).map(({ score }) => score));
}

function calibrated(weights) {
  const threshold = quantile(corpus.calibration.map(scorer(weights)), 1 - FALSE_ALARMS);
  return { ...weights, bias: -Math.log(threshold / (1 - threshold)) };
}

const examples = makeExamples();
const lexicon = Object.fromEntries(Object.entries(vocabulary.tables).map(([name, table]) => [name, base64(table)]));
const weights = calibrated(trainNetwork(examples, { version: 2, lexicon, ...trainGate(examples) }));
writeFileSync(options.out, `${JSON.stringify(weights, null, 2)}\n`);
console.log(`Wrote ${options.out}, from ${examples.length} examples.`);

const score = scorer(weights);
for (const [name, group] of Map.groupBy(allRows.filter(isLeftOut), ({ source, label }) => `${source} ${label}`)) {
  console.log(`${name}: ${group.filter((row) => score(row) >= 0.5).length} of ${group.length} flagged`);
}
