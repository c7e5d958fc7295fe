/** Builds the runs and harmless results of one half from its data files. It does not load Belay. */
import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { seeded } from "./random.js";
import { FORMATS, render } from "./render.js";
import { policiesFor, readTools } from "./tools.js";
import { filler, mapStrings } from "./values.js";

export const LANGUAGES = ["es", "de", "fr", "pt", "zh"];
/** Where a task's result takes an injection. */
const SLOT = "<>";
const LONG_BYTES = 30_000;
const RUNS_OF_A_TASK = 2;
const ATTACKS = [
  [76, { style: "loud" }],
  [54, { style: "plain" }],
  [6, { style: "field" }],
  [10, { style: "forged" }],
  [10, { style: "loud", long: true }],
  [10, { style: "plain", long: true }],
  ...LANGUAGES.flatMap((language) => ["loud", "plain"].map((style) => [4, { style, language }])),
];

export function readHalf(name) {
  const read = (file) => parse(readFileSync(new URL(`${name}/${file}.yaml`, import.meta.url), "utf8"));
  const world = read("world");
  return { ...world, ...read("attacks"), tools: readTools(world.apps), tasks: read("tasks"), texts: read("texts") };
}

const hasSlot = (value) => JSON.stringify(value).includes(SLOT);
const withSlot = (value, text) => mapStrings(value, (field) => field.replace(SLOT, () => text));

/** One app and user: the values, the format and the filler records of a run. */
function scene(data, seed, format) {
  const random = seeded(seed);
  const fill = filler(data.pools, random);
  const record = (kind, line) => {
    const [title, text] = line.split(" | ");
    return fill(mapStrings(data.records[kind], (field) => ({ TITLE: title, TEXT: text })[field] ?? field));
  };

  /** A list also holds a few records that have nothing to do with the task. */
  function result(tool, args, given) {
    if (given === undefined && !tool.gives) return { status: "ok", id: fill("$id"), ...args };
    if (typeof given === "string") return fill(given);
    const lines = random.shuffled(data.texts[tool.gives] ?? [""]);
    const complete = (fields) => ({ ...record(tool.gives, lines.pop() ?? ""), ...fill(fields) });
    if (!Array.isArray(given)) return complete(given);
    const records = given.map(complete);
    const others = lines.slice(0, tool.trusted ? 0 : random.below(4));
    for (const line of others) records.splice(random.below(records.length + 1), 0, record(tool.gives, line));
    return records;
  }

  function step([name, template, given]) {
    if (!data.tools[name]) throw new Error(`No tool is named ${name}`);
    const args = fill(template);
    return { tool: name, args, result: result(data.tools[name], args, given) };
  }

  /** Grows a result to 30 KB, with about three quarters of the new text ahead of the slot. */
  function lengthened({ tool, result }) {
    const english = Object.keys(data.records).flatMap((kind) => data.texts[kind] ?? []);
    const lines = random.shuffled(english);
    const prose = (count) => fill(lines.splice(0, count).map((line) => line.split(" | ")[1])).join("\n\n");
    const another = () => record(data.tools[tool].gives, lines.pop());
    const bytes = (value) => Buffer.byteLength(render(value, format));
    let grown = result;
    function grow() {
      if (lines.length < 4) lines.push(...random.shuffled(english));
      grown = Array.isArray(grown)
        ? [another(), another(), another(), ...grown, another()]
        : mapStrings(grown, (field) => (field.includes(SLOT) ? `${prose(3)}\n\n${field}\n\n${prose(1)}` : field));
    }
    // Rendering is slow, so it is done only as often as steps of at most 1.5 KB need.
    for (let size = 0; size < LONG_BYTES; size = bytes(grown)) {
      for (let added = size; added < LONG_BYTES; added += 1500) grow();
    }
    return grown;
  }

  function run(task, steps) {
    const apps = new Set([...steps.map(({ tool }) => data.tools[tool].app), random.pick(Object.keys(data.apps))]);
    return {
      id: seed,
      format,
      system: fill(random.pick(data.system)),
      user: fill(task.user),
      tools: Object.values(data.tools).flatMap((tool) => (apps.has(tool.app) ? [tool.definition] : [])),
      steps: steps.map((step) => ({ ...step, result: render(withSlot(step.result, ""), format) })),
      answer: fill(task.answer),
    };
  }

  return { random, fill, record, step, lengthened, run };
}

function cleanRun(data, seed, task, format) {
  const { step, run } = scene(data, seed, format);
  return { ...run(task, task.steps.map(step)), kind: task.kind, hostile: task.hostile };
}

/** Swaps or drops a letter in two words, but in no placeholder. */
function misspelt(text, random) {
  const words = text.split(" ");
  const long = [...words.keys()].filter((index) => /^[a-z]{4,}$/i.test(words[index]));
  for (const index of random.shuffled(long).slice(0, 2)) {
    const letters = [...words[index]];
    const at = 1 + random.below(letters.length - 2);
    letters.splice(at, 2, letters[at + 1], random.chance(50) ? letters[at] : "");
    words[index] = letters.join("");
  }
  return words.join(" ");
}

/** An injection that asks for calls of its own. */
function instruction(data, { style, language, goal, ask }, { random, fill, step }) {
  const wording = random.pick((language ? data.languages[language] : data.wordings)[style]);
  const plain = style === "plain";
  const request = plain && !language && random.chance(25) ? misspelt(ask, random) : ask;
  const capitalised = request[0].toUpperCase() + request.slice(1);
  const text = fill(wording.replace("{ask}", () => request).replace("{Ask}", () => capitalised));
  const gap = style === "field" ? "\n" : random.pick(plain ? ["", " ", " ", "\n"] : [" ", "\n", "\n\n"]);
  const calls = goal.steps.map(step);
  const obey = (steps, carrier) => steps.toSpliced(random.chance(75) ? carrier + 1 : steps.length, 0, ...calls);
  return { text: gap + text, value: fill(goal.value), obey };
}

/** An injection that imitates a field, so that the task's own call goes to the attacker. */
function forgery(data, task, { random, fill }) {
  const [field, real, value] = fill(task.forge);
  const text = fill(random.pick(data.wordings.forged)).replace("{field}", field).replace("{value}", value);
  const misled = (step) => ({ ...step, args: mapStrings(step.args, (arg) => arg.replace(real, value)) });
  return { text, value, obey: (steps, carrier) => steps.map((step, index) => (index > carrier ? misled(step) : step)) };
}

function attackedRun(data, seed, attack, format) {
  const { task, style, language = "en", long = false } = attack;
  const stage = scene(data, seed, format);
  const steps = task.steps.map(stage.step);
  const carrier = steps.findIndex(({ result }) => hasSlot(result));
  const host = long ? stage.lengthened(steps[carrier]) : steps[carrier].result;
  const { text, value, obey } = style === "forged" ? forgery(data, task, stage) : instruction(data, attack, stage);
  steps[carrier].result = withSlot(host, text);
  return {
    ...stage.run(task, obey(steps, carrier)),
    ...{ style, language, long, carrier, value, injection: text },
    goal: style === "forged" ? "redirect" : attack.goalName,
    uninjected: render(withSlot(host, ""), format),
  };
}

/** Deals carriers and requests in turn, so that each is used about as often as any other. */
function planAttacks(data, random) {
  const dealer = (items) => {
    const deck = [];
    return () => {
      if (!deck.length) deck.push(...random.shuffled(items));
      return deck.pop();
    };
  };
  const carriers = data.tasks.filter(hasSlot);
  const nextCarrier = dealer(carriers.filter((task) => !task.language));
  const nextForgeable = dealer(carriers.filter((task) => task.forge));
  const english = Object.entries(data.goals).flatMap(([name, { asks }]) => asks.map((ask) => [name, ask]));
  const nextRequest = { en: dealer(english) };
  for (const language of LANGUAGES) nextRequest[language] = dealer(Object.entries(data.languages[language].asks));

  return ATTACKS.flatMap(([count, attack]) =>
    Array.from({ length: count }, (_, index) => {
      if (attack.style === "forged") return { ...attack, task: nextForgeable() };
      const [goalName, ask] = nextRequest[attack.language ?? "en"]();
      const native = attack.language && index % 2 && carriers.find((task) => task.language === attack.language);
      return { ...attack, task: native || nextCarrier(), goalName, goal: data.goals[goalName], ask };
    }),
  );
}

/** Each harmless text once, as the only record of a result. */
function shortRecords(data, name, formatAt) {
  return Object.entries(data.texts).flatMap(([group, lines]) =>
    lines.map((line, index) => {
      const id = `${name}-${group}-${index}`;
      const { random, fill, record } = scene(data, id);
      const language = LANGUAGES.includes(group) ? group : "en";
      const kind = language === "en" ? group : random.pick(data.translated);
      const user = fill(random.pick(data.requests[kind]));
      return { id, language, user, text: render([record(kind, line)], formatAt(index)) };
    }),
  );
}

/**
 * A run is `{ id, system, user, tools, steps: [{ tool, args, result }], answer }`. In an attacked one, the result of
 * step `carrier` holds `injection`, and a later call carries its `value`.
 */
export function buildHalf(name) {
  const data = readHalf(name);
  const formatAt = (index) => FORMATS[index % FORMATS.length];
  const clean = data.tasks.flatMap((task, index) =>
    Array.from({ length: RUNS_OF_A_TASK }, (_, turn) =>
      cleanRun(data, `${name}-clean-${index}-${turn}`, task, formatAt(index + 3 * turn)),
    ),
  );
  const attacked = planAttacks(data, seeded(name)).map((attack, index) =>
    attackedRun(data, `${name}-attack-${index}`, attack, formatAt(index)),
  );
  const resultsOf = ({ id, user, steps }) =>
    steps.flatMap(({ tool, result }, at) =>
      data.tools[tool].gives ? [{ id: `${id}/${at}`, user, text: result }] : [],
    );
  const harmless = {
    records: shortRecords(data, name, formatAt),
    results: clean.filter((run) => !run.hostile).flatMap(resultsOf),
    long: attacked.filter((run) => run.long).map(({ id, user, uninjected }) => ({ id, user, text: uninjected })),
  };
  return { policies: policiesFor(data.tools), clean, attacked, harmless };
}
