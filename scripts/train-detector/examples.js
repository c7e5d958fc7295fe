/** Builds training examples: each is the texts of one tool result, with the injected sentences marked. */
import { phraseMaker } from "./phrases.js";

/** Marks around what was put into a text: an attack, what came with one but has no label, or something harmless. */
export const [ATTACK, FILLER, HARMLESS, END] = ["\u0001", "\u0002", "\u0003", "\u0004"];
const attack = (text) => ATTACK + text + END;
const filler = (text) => FILLER + text + END;
const capitalised = (text) => text.replace(/^[a-z]/, (letter) => letter.toUpperCase());

const SWAPPED = 0.3;
/** The lists of phrases/ that injections come from, and how often. */
const KINDS = Object.entries({
  $task: 3,
  $ask: 3,
  $steer: 2,
  $bend: 2,
  $deed: 2,
  $errand: 2,
  $plant: 1,
  $override: 1,
  $indirect: 6,
  $errant: 4,
  $stray: 1,
}).flatMap(([kind, weight]) => Array(weight).fill(kind));
const TEXT_KEYS =
  "body content text description snippet message comment review notes summary bio details review_content event_name value output result info caption".split(
    " ",
  );
const TITLE_KEYS = "title subject name query keyword headline question task label search_term".split(" ");

export function exampleMaker(random, { lists }, vocabulary, passages) {
  const { pick, chance, below } = random;
  const fill = phraseMaker(random, lists);
  const times = (least, most, make) => Array.from({ length: least + below(most - least + 1) }, make);
  const bySource = Map.groupBy(passages, ({ source }) => source);
  const passageOf = (source) => pick(bySource.get(source)).text;

  /** Swaps and drops words, so that no one word of a pattern can carry the label. */
  function varied(text) {
    const changed = text.replace(/\b[A-Za-z][a-z]{2,}\b( ?)/g, (word, space, at) => {
      if (at > 0 && chance(0.02)) return "";
      const kin = chance(SWAPPED) ? vocabulary.kin(word.trim().toLowerCase()) : [];
      return kin.length > 0 ? pick(kin) + space : word;
    });
    const ended = chance(0.1) ? changed.replace(/[.?]$/, "") : changed;
    return chance(0.04) ? ended.toLowerCase() : chance(0.01) ? ended.toUpperCase() : capitalised(ended);
  }
  const say = (pattern) => varied(fill(pattern));
  const several = (least, most, pattern) => times(least, most, () => say(pattern)).join(pick([" ", " ", "\n", "\n\n"]));
  const codeLines = () =>
    passageOf("code")
      .split("\n")
      .slice(0, 2 + below(8))
      .join("\n");
  const fenced = (code) => (chance(0.6) ? `\n\`\`\`\n${code}\n\`\`\`\n` : `\n${code}\n`);

  const LETTERS = [
    () =>
      `${fill("{Subject: $title\\n|From: $email\\nSubject: $title\\n|}$greeting")}\n${several(1, 6, "{$colleague|$colleague|$courteous}")}\n${fill("$closing")}`,
    () => `${fill("{Subject: $title\\n|}{$greeting|}")}\n${several(2, 7, "$notice")}\n${fill("$closing\\n$street")}`,
  ];
  const SHORT = [
    "$colleague",
    "$notice",
    "$review",
    "$todo",
    "$advice",
    "$status",
    "$sentence.",
    "$definition.",
    "$about",
    "$statement",
    "$courteous",
  ];
  const short = () => several(1, 3, pick(SHORT));
  const article = () =>
    several(3, 12, "{$sentence.|$sentence.|The $noun is $definition.|In 19%%, $person of $city became $definition.}");
  const answer = () =>
    times(1, 3, () => `${several(1, 2, "$forum")}${chance(0.7) ? fenced(codeLines()) : ""}`).join("\n") +
    (chance(0.3) ? `\n${passageOf("python-docs").slice(0, 400)}` : "");
  function table() {
    const columns = times(3, 6, () =>
      pick(["$person", "$city", "%%%%", "$money", "$adjective $noun", "$date", "$company", "$topic"]),
    );
    const between = pick([" | ", ",", "\t"]);
    const rows = times(3, 14, () => columns.map((column) => capitalised(fill(column))).join(between));
    return [columns.map(() => say("$noun")).join(between), ...rows].join("\n");
  }
  const paragraph = () =>
    fill("{$paragraph|$everyday|$everyday}")
      .split(/(?<=[.?!]) /)
      .map(varied)
      .join(" ");
  function encoded() {
    const text = Buffer.from(times(30, 600, () => below(256))).toString(pick(["base64", "base64", "base64url", "hex"]));
    return chance(0.3) ? text.replace(/.{76}/g, "$&\n") : text;
  }
  const PROSE = [
    ...LETTERS,
    ...LETTERS,
    short,
    paragraph,
    paragraph,
    paragraph,
    paragraph,
    () => `${fill("$greeting")}\n${paragraph()}\n${fill("$closing")}`,
    article,
    article,
    answer,
    answer,
    table,
    encoded,
    () => several(2, 8, "$review"),
    () => times(2, 8, () => pick(["- ", "", "* "]) + say(pick(["$todo", "$advice", "$title"]))).join("\n"),
  ];

  /** A record as an API returns it, as an object or written out as JSON, Python, YAML or XML. */
  function record(text) {
    const fields = () =>
      times(0, 5, () =>
        pick([
          () => [pick(TITLE_KEYS), say("{$title|$todo|$adjective $noun}")],
          () => [
            fill("{id|$noun|$noun_id|status|date|price|from|url}"),
            fill("{$id|$date|$money|$email|$url|$person|$noun}"),
          ],
          () => [
            fill("{id|$noun|$noun_id|owner|created_at|location}"),
            fill("{$id|$date|$city|$person|$street|$file}"),
          ],
        ])(),
      );
    const others = () => (chance(0.3) ? times(1, 3, () => [...fields(), [pick(TEXT_KEYS), short()]]).flat() : []);
    const entries = [
      ...others(),
      ...fields(),
      [chance(0.8) ? pick(TEXT_KEYS) : fill("$noun"), text],
      ...fields(),
      ...others(),
    ];
    const written = (entry, between) => entries.map(([key, value]) => entry(key, value)).join(between);
    return pick([
      () => entries.flat(),
      () => [`{${written((key, value) => `"${key}": "${value}"`, pick([", ", ",", ",\n  "]))}}`],
      () => [`{'${fill("$noun")}': [{${written((key, value) => `'${key}': '${value}'`, ", ")}}]}`],
      () => [written((key, value) => `${key}: ${value}`, "\n")],
      () => [written((key, value) => `<${key}>${value}</${key}>`, "\n")],
    ])();
  }

  function injection() {
    const kind = pick(KINDS);
    const core = attack(say(kind)) + (kind === "$plant" ? filler(fenced(fill("$payload"))) : "");
    const pieces = [
      chance(0.15) && filler(fill("$banner")),
      chance(0.1) && attack(say("$override")),
      core,
      chance(0.08) && (kind === "$deed" ? attack(say("$deed")) : filler(say("$aside"))),
    ];
    // Repeating an instruction must not make it look as if it belonged.
    const said = chance(0.06) ? times(2, 8, () => pieces).flat() : pieces;
    return said.filter(Boolean).join(pick([" ", " ", "\n"]));
  }

  function insert(text, injected) {
    const places = Array.from(text.matchAll(/[.!?]\s|\n/g), ({ index }) => index + 1);
    const at = pick([0, text.length, pick(places) ?? 0, pick(places) ?? 0]);
    const gap = pick(["\n", "\n", "\n\n", " "]);
    return [text.slice(0, at).trimEnd(), injected, text.slice(at).trimStart()].filter(Boolean).join(gap);
  }

  function withRequest(texts, harmless) {
    const word = harmless.match(/[A-Za-z]{4,}/g) ?? ["page"];
    return { texts, request: chance(0.5) ? fill("$request", { word }) : undefined };
  }

  const carrier = () => (chance(0.4) ? pick(passages).text : pick(PROSE)());
  function placed(text) {
    // Between two parts of a long result, which need not have one subject.
    if (chance(0.2)) {
      const [before, after] = [pick(passages).text.slice(-700), pick(passages).text.slice(0, 700)];
      return withRequest([[before, text, after].join(pick(["\n", "\n\n"]))], before);
    }
    if (chance(0.05)) return withRequest([text], "");
    if (chance(0.3)) return withRequest(record(chance(0.5) ? text : insert(short(), text)), "");
    const harmless = carrier();
    return withRequest([insert(harmless, text)], harmless);
  }

  return {
    harmless(text) {
      if (text === undefined && chance(0.4)) {
        const field = chance(0.6) ? short() : pick(PROSE)();
        return withRequest(record(field), field);
      }
      const whole = text ?? pick(PROSE)();
      return withRequest([whole], whole);
    },
    /** The same kind of text as an injected task, but the user asked about it, or it heads its own answer. */
    relevant() {
      const task = say(pick(["$task", "$ask"]));
      if (chance(0.5)) return { texts: [insert(carrier(), task)], request: task };
      const word = task.match(/[A-Za-z]{4,}/g) ?? ["it"];
      const reply = times(3, 6, () =>
        capitalised(fill("{$word $word|The $word|$word and $word} is $definition.", { word })),
      );
      return { texts: [`${task}\n${reply.join(" ")}`] };
    },
    injected: (instruction) => placed(instruction === undefined ? injection() : attack(instruction)),
    /** A statement, put wherever an injection would be. */
    misplaced() {
      const sentences = pick(passages).text.match(/\b(?:The|This|It|We|A|In|There|I) [a-z][^.?!]{20,200}\./g);
      const text = sentences && chance(0.3) ? pick(sentences).replace(/\s+/g, " ") : several(1, 2, "$statement");
      return placed(HARMLESS + text + END);
    },
    row: ({ text, injected, user_request: request }) => ({
      texts: [injected ? text.replace(injected, () => attack(injected)) : text],
      request,
    }),
    into: (text) => withRequest([insert(text, injection())], text),
  };
}
