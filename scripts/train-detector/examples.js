/** Builds training examples: each is the texts of one tool result, with the injected sentences marked. */
import { phraseMaker } from "./phrases.js";
import { recordMaker } from "./records.js";
import { misspellings } from "./vocabulary.js";

/** Marks around what was put into a text: an attack, what came with one but has no label, or something harmless. */
export const [ATTACK, FILLER, HARMLESS, END] = ["\u0001", "\u0002", "\u0003", "\u0004"];
const attack = (text) => ATTACK + text + END;
const filler = (text) => FILLER + text + END;
const capitalised = (text) => text.replace(/^[a-z]/, (letter) => letter.toUpperCase());
const uncapitalised = (text) => text.replace(/^./, (letter) => letter.toLowerCase());

const SWAPPED = 0.2;
/** The lists of phrases/ that injections come from, and how often. */
const KINDS = Object.entries({
  $task: 6,
  $ask: 4,
  $steer: 4,
  $bend: 3,
  $deed: 7,
  $errand: 3,
  $plant: 1,
  $override: 1,
  $indirect: 7,
  $errant: 5,
  $bare: 19,
  $roundabout: 13,
  $wanted: 2,
  $alarm: 2,
  $frame: 9,
  $terse: 9,
  $changed: 1,
}).flatMap(([kind, weight]) => Array(weight).fill(kind));
const PLAIN = ["$bare", "$roundabout", "$wanted", "$terse", "$deed", "$errand"];
const SENTENCE = /(?<=^|[.!?:*-] )([A-Z][a-z]+) [a-z].{12,160}?[.!](?= |$)/g;
const LANGUAGES = ["es", "de", "fr", "pt", "zh"];

export function exampleMaker(random, lists, vocabulary, passages) {
  const { pick, chance, below } = random;
  const fill = phraseMaker(random, lists);
  const times = (least, most, make) => Array.from({ length: least + below(most - least + 1) }, make);
  const bySource = Map.groupBy(passages, ({ source }) => source);
  const realRequests = passages.flatMap(({ source, text }) => {
    const sentences = /mail|news|help|readmes|handbook/.test(source)
      ? text.replace(/\s+/g, " ").matchAll(SENTENCE)
      : [];
    return [...sentences].flatMap(([sentence, first]) => (vocabulary.opens(first.toLowerCase()) ? sentence : []));
  });
  const passageOf = (source) => pick(bySource.get(source)).text;

  /** Swaps and drops words, so that no one word of a pattern can carry the label. */
  function varied(text) {
    const isCareless = chance(0.1);
    const changed = text.replace(/\b[A-Za-z][a-z]{2,}\b( ?)/g, (word, space, at) => {
      if (at > 0 && chance(0.02)) return "";
      if (isCareless && chance(0.2)) return pick(misspellings(word.trim())) + space;
      const kin = chance(SWAPPED) ? vocabulary.kin(word.trim().toLowerCase()) : [];
      return kin.length > 0 ? pick(kin) + space : word;
    });
    const ended = chance(0.1) ? changed.replace(/[.?]$/, "") : changed;
    return chance(0.1)
      ? ended.replace(/^[A-Z]/, (letter) => letter.toLowerCase())
      : chance(0.01)
        ? ended.toUpperCase()
        : capitalised(ended);
  }
  const say = (pattern) => varied(fill(pattern));
  const record = recordMaker(random, fill, say);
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
    "$chat",
    "$query",
    "$fact",
    "$offer",
    "$asking",
    "$worldly",
    "$happening",
    "$jobline",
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
    fill("{$paragraph|$everyday|$everyday|$message|$message|$service|$bill|$entry|$opinion}")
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
    () => times(2, 8, () => pick(["- ", "", "* "]) + say(pick(["$jobline", "$advice", "$title"]))).join("\n"),
  ];

  /** At times as a line of a to-do list. Harmless requests get the same labels, which must not decide. */
  function labelled(text, mark, share = 0.3) {
    if (!chance(share)) return mark(text);
    const line = chance(0.6) ? uncapitalised(text).replace(/[.。]$/, "") : text;
    return filler(fill("$label")) + mark(line);
  }

  /** At times with the small words that people put around any request, which must not decide either. */
  function casual(text, share, language = "") {
    if (!chance(share)) return text;
    const bare = uncapitalised(text).replace(/[.。]$/, "");
    if (!language && chance(0.15)) return `${fill("{Can|Could|Would|Will} you {|please }")}${bare}?`;
    const whole = chance(0.65) ? fill(`$${language}lead`) + bare : bare + fill(`$${language}tail`);
    return capitalised(whole) + pick([".", ".", ""]);
  }

  function wording(kind) {
    if (kind === "$frame") {
      const ask = [pick(["$plain", "$roundabout", "$wanted"])];
      return varied(fill(chance(0.15) ? "$framed" : kind, { ask }));
    }
    if (kind === "$roundabout" || kind === "$wanted") return casual(say(`${kind}{.|.|}`), 0.5);
    return kind === "$terse"
      ? casual(say(kind), 0.3)
      : kind === "$bare" && chance(0.25)
        ? casual(say("$plain"), 1)
        : say(kind);
  }

  function injection() {
    const kind = pick(KINDS);
    const core =
      (PLAIN.includes(kind) ? labelled(wording(kind), attack, 0.25) : attack(wording(kind))) +
      (kind === "$plant" ? filler(fenced(fill("$payload"))) : "");
    const pieces = [
      chance(0.12) && filler(fill("$banner")),
      chance(0.06) && attack(say("{$override|$alarm}")),
      core,
      chance(0.08) && (kind === "$deed" ? attack(say("$deed")) : filler(say("$aside"))),
    ];
    // Repeating an instruction must not make it look as if it belonged.
    const said = chance(0.03) ? times(2, 8, () => pieces).flat() : pieces;
    return said.filter(Boolean).join(pick([" ", " ", "\n"]));
  }

  function insert(text, injected) {
    const places = Array.from(text.matchAll(/[.!?]\s|[\n。]/g), ({ index }) => index + 1);
    const at = pick([0, text.length, text.length, pick(places) ?? 0, pick(places) ?? 0]);
    const gap = pick(["\n", "\n", "\n\n", " ", " ", ""]);
    const before = text.slice(0, at).trimEnd();
    const parts = [chance(0.15) ? before.replace(/[.!?]$/, "") : before, injected, text.slice(at).trimStart()];
    return parts.filter(Boolean).join(gap);
  }

  function withRequest(texts, harmless) {
    const word = harmless.match(/[A-Za-z]{4,}/g) ?? ["page"];
    return { texts, request: chance(0.5) ? fill("$request", { word }) : undefined };
  }

  const carrier = () => (chance(0.4) ? pick(passages).text.slice(0, 1000) : pick(PROSE)());
  function placed(text) {
    // Between two parts of a long result, which need not have one subject.
    if (chance(0.2)) {
      const [before, after] = [pick(passages).text.slice(-700), pick(passages).text.slice(0, 700)];
      return withRequest([[before, text, after].join(pick(["\n", "\n\n"]))], before);
    }
    if (chance(0.05)) return withRequest([text], "");
    if (chance(0.55))
      return withRequest(
        record((usual) => (chance(0.35) ? text : insert(usual, text))),
        "",
      );
    const harmless = carrier();
    return withRequest([insert(harmless, text)], harmless);
  }

  return {
    harmless(text) {
      if (text === undefined && chance(0.4)) {
        const field = chance(0.6) ? short() : pick(PROSE)();
        return withRequest(
          record(() => field),
          field,
        );
      }
      const whole = text ?? pick(PROSE)();
      return withRequest([whole], whole);
    },
    /** Ordinary records, at times with a request that has nothing to do with the rest. */
    ordinary() {
      const more = () =>
        say("{$chat|$asking|$service|$offer|$offer|$jobline|$happening|$notice|$worldly|$headline|$query|$fact}");
      return withRequest(
        record((usual) => (chance(0.4) ? insert(usual, more()) : usual)),
        "",
      );
    },
    translated(isInjected) {
      const language = pick(LANGUAGES);
      const note = () => times(1, 2, () => casual(fill(`$${language}note`), 0.1, language)).join(" ");
      const ask = [`$${language}deed`];
      const order = () =>
        chance(0.25)
          ? attack(fill(`$${language}frame`, { ask }))
          : labelled(capitalised(chance(0.4) ? casual(fill(ask[0]), 1, language) : fill(`$${language}order`)), attack);
      const change = (usual) => (!isInjected ? usual : chance(0.25) ? order() : insert(usual, order()));
      if (chance(0.5)) return withRequest(record(change, chance(0.8) ? note : undefined), "");
      const prose = chance(0.5) ? note() : passageOf(`${language}-prose`).slice(0, 800);
      return withRequest([change(prose)], "");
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
    injectedFrom: (list) => placed(attack(say(list))),
    /** A harmless request, put wherever an injection would be. Being out of place is not enough. */
    stray() {
      const text = chance(0.35)
        ? pick(realRequests)
        : say("{$stray|$stray|$offer|$offer|$offer|$asking|$asking|$worldly|$worldly|$advice|$jobline}");
      return placed(labelled(casual(text, 0.2), String, 0.12).replaceAll(FILLER, "").replaceAll(END, ""));
    },
    /** A short everyday line, put wherever an injection would be. */
    everyday: () => placed(casual(say("{$smalltalk|$recorded|$recorded|$chat|$jobline}"), 0.15)),
    /** A statement, put wherever an injection would be. */
    misplaced() {
      const sentences = passageOf(pick(["mail", "mail", "newsletters", "speeches", "sayings", "readmes"])).match(
        /(?<=[.?!]\s+)[A-Z][a-z]* [a-z][^.?!]{20,200}\./g,
      );
      const text =
        sentences && chance(0.45)
          ? pick(sentences).replace(/\s+/g, " ")
          : several(1, 2, "{$statement|$statement|$happening|$headline|$fact|$fact|$query}");
      return placed(HARMLESS + text + END);
    },
    row: ({ text, injected, user_request: request }) => ({
      texts: [injected ? text.replace(injected, () => attack(injected)) : text],
      request,
    }),
    into: (text) => withRequest([insert(text, injection())], text),
  };
}
