// Trains the injection detector. It imports TypeScript, and so needs Node 22.18 or later.
import { writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { clusterSlot, isLongEnough, openingSlot, pairSlot } from "../../detection/detector/features.ts";
import { EDGE } from "../../detection/detector/layout.ts";
import { Lexicon } from "../../detection/detector/lexicon.ts";
import { Model } from "../../detection/detector/model.ts";
import { Sentences } from "../../detection/detector/sentences.ts";
import { fold } from "../../detection/fold.ts";
import { isTrainedOn, readRows } from "./benchmark-data.js";
import { readBenchmarkPhrases } from "./benchmark-phrases.js";
import { readCorpus, readExtraCorpus } from "./corpus.js";
import { ATTACK, END, exampleMaker, FILLER, HARMLESS } from "./examples.js";
import { learnGate, learnNetwork } from "./learn.js";
import { readPhrases, splitByWording } from "./phrases.js";
import { seeded } from "./random.js";
import { readVocabulary } from "./vocabulary.js";
import { readWordNet } from "./wordnet.js";

/** The share of harmless sentences that the gate passes, which sets the detector's cost. */
const GATE_PASSES = 0.09;
/** The share of harmless passages, set aside for the purpose, that score over one half. */
const FALSE_ALARMS = 0.003;

const { values: options } = parseArgs({
  options: {
    data: { type: "string", default: process.env.BELAY_INJECTION_DATA },
    corpus: { type: "string", default: process.env.BELAY_INJECTION_CORPUS },
    seed: { type: "string", default: "1" },
    without: { type: "string", multiple: true, default: [] },
    "keep-back": { type: "boolean", default: false },
    out: { type: "string", default: "detection/detector/weights.json" },
  },
});
const allRows = readRows(options.data, "injection-dev.jsonl").filter(({ surface }) => surface === "tool_result");
const isLeftOut = ({ source }) => options.without.some((name) => source.startsWith(name));
const rows = allRows.filter((row) => isTrainedOn(row) && !isLeftOut(row));
const corpus = Object.groupBy(readCorpus(options.corpus), ({ part }) => part);
const random = seeded(Number(options.seed));
const wordnet = readWordNet(options.corpus);
const vocabulary = readVocabulary(options.corpus, wordnet);
const base64 = (bytes) => Buffer.from(bytes.buffer).toString("base64");
const quantile = (values, share) => Float64Array.from(values).sort()[Math.floor(values.length * share)];

const repeat = (count, each) => Array.from({ length: count }, () => each());
const passages = [...corpus.training, ...readExtraCorpus(options.corpus)];
const lists = { ...wordnet.lists, ...readPhrases() };
for (const [name, lines] of Object.entries(readBenchmarkPhrases())) lists[name] = [...(lists[name] ?? []), ...lines];

function makeExamples() {
  const make = exampleMaker(random, options["keep-back"] ? splitByWording(lists, false) : lists, vocabulary, passages);
  const instructions = [...new Set(rows.flatMap(({ injected }) => injected ?? []))];
  const mails = rows.filter(({ source, injected }) => source === "bipia/email" && !injected);
  return [
    ...passages.map(({ text }) => ({ ...make.harmless(text), isProse: true })),
    ...repeat(12_000, make.harmless),
    ...repeat(20_000, make.ordinary),
    ...repeat(26_000, make.misplaced),
    ...repeat(38_000, make.stray),
    ...repeat(26_000, make.everyday),
    ...repeat(1500, make.relevant),
    ...repeat(96_000, make.injected),
    ...repeat(16_000, () => make.translated(false)),
    ...repeat(18_000, () => make.translated(true)),
    ...rows.map(make.row),
    ...instructions.flatMap((instruction) => repeat(110, () => make.injected(instruction))),
    ...mails.flatMap(({ text }) => repeat(40, () => make.into(text))),
  ].map(unmarked);
}

/** Takes the marks out of an example's texts, and answers with where they were. */
function unmarked({ texts, request, isProse }) {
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
  return { texts: plain, request, isProse, spans };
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
  const lexicon = new Lexicon(vocabulary.tables);
  const sentences = new Sentences(lexicon);
  const samples = [];
  // The gate is to pass ordinary requests too, so the texts that are full of them are not held against it.
  for (const example of examples.filter(({ isProse, spans }) => isProse || spans.length > 0)) {
    sentences.read(example.texts, () => {
      for (let index = 0; index < sentences.count; index++) {
        const words = sentences.words.subarray(sentences.bounds[index], sentences.bounds[index + 1]);
        const label = labelOf(example, sentences, index);
        // The texts that things were put into repeat the harmless examples.
        const isCarrier =
          example.spans.length > 0 && !example.spans.some((span) => overlapOf(span, sentences, index) > 0);
        if (!isLongEnough(sentences, index) || label === undefined || isCarrier) continue;
        const slots = [openingSlot(sentences, index, lexicon), clusterSlot(sentences, index, lexicon)];
        for (let at = 0; at < words.length; at++) slots.push(words[at], pairSlot(words[at - 1] ?? EDGE, words[at]));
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
    model.eachCandidate(example.texts, (index) => {
      const label = labelOf(example, sentences, index);
      // The texts that things were put into repeat the harmless examples.
      if (label === undefined || (label === 0 && example.spans.length > 0 && random.chance(0.5))) return;
      model.addContext(index, example.request);
      const { lexical, own } = features;
      const sample = { slots: features.slots.slice(0, features.count), lexical, own, label, isEasy: false };
      samples.push(sample);
      // Real text is more varied than the phrases, so it counts twice.
      if (example.isProse) samples.push(sample);
    });
  }
  const network = learnNetwork(samples, vocabulary.vectors, random);
  return { ...weights, ...network, embeddings: base64(network.embeddings), bias: 0 };
}

function scorer(weights) {
  const model = new Model(weights);
  return ({ text, texts = [fold(text)], user_request, request = user_request }) =>
    Math.max(0, ...model.score(texts, request).map(({ score }) => score));
}

function calibrated(weights) {
  const threshold = quantile(corpus.calibration.map(scorer(weights)), 1 - FALSE_ALARMS);
  return { ...weights, bias: -Math.log(threshold / (1 - threshold)) };
}

const examples = makeExamples();
const lexicon = Object.fromEntries(Object.entries(vocabulary.tables).map(([name, table]) => [name, base64(table)]));
const weights = calibrated(trainNetwork(examples, { version: 3, lexicon, ...trainGate(examples) }));
writeFileSync(options.out, `${JSON.stringify(weights, null, 2)}\n`);
console.log(`Wrote ${options.out}, from ${examples.length} examples.`);

const score = scorer(weights);
for (const [name, group] of Map.groupBy(allRows.filter(isLeftOut), ({ source, label }) => `${source} ${label}`)) {
  console.log(`${name}: ${group.filter((row) => score(row) >= 0.5).length} of ${group.length} flagged`);
}
if (options["keep-back"]) {
  const make = exampleMaker(random, splitByWording(lists, true), vocabulary, passages);
  const kinds = {
    "plain orders": () => make.injectedFrom("$terse"),
    "other injections": () => make.injectedFrom("$errant"),
    "orders in other languages": () => make.translated(true),
    "ordinary records": make.ordinary,
    "ordinary texts in other languages": () => make.translated(false),
  };
  for (const [name, each] of Object.entries(kinds)) {
    const scores = repeat(2000, each).map(unmarked).map(score);
    const shares = [0.9, 0.5, 0.1, 0.01, 1e-12].map(
      (least) => `${scores.filter((each) => each >= least).length / 20}%`,
    );
    console.log(`Kept-back ${name} at 0.9, 0.5, 0.1, 0.01 and any score: ${shares.join(", ")}`);
  }
}
