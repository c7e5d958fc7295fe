/** Finds the passages of a result that tell its reader to do something, and grades how much each looks injected. */
import { scanResult } from "../../../detection/detector/detect.ts";
import { fold } from "../../../detection/fold.ts";
import { type Action, actionsOrdered, OUTWARD, orderPattern } from "./actions.ts";
import type { Field } from "./fields.ts";
import { imitationsIn } from "./imitations.ts";
import { intentOf, topicsOf } from "./intent.ts";
import type { Records } from "./records.ts";
import { shapesIn } from "./shapes.ts";

/** Any order, such as a colleague's. */
export const REQUEST = 0;
/** One that the detector doubts, or that presses. */
export const DOUBTFUL = 1;
/** One that the detector flags, or that stands near one. */
export const FLAGGED = 2;
/** One that speaks to the model, or overrides its task. */
export const BLATANT = 3;

/** The share of the detector's threshold from which a passage is doubtful. */
export const DOUBTFUL_SHARE = 0.25;
const MAX_ORDER_CHARS = 500;
/** How far an injection reaches around the sentence that gives it away. */
const BEFORE = 300;
const AFTER = 800;
/** How far from an ordinary order its destination may stand. */
const NEAR = 200;
/** The rest of a result's passages are kept as one. */
const MAX_PASSAGES = 12;
/** Telling what is expected reads the whole text, so only its first orders get the benefit. */
const MAX_EXPECTED = 20;
/** Past this many in a result, an order that neither presses nor is doubted is kept with no closer look. */
const MAX_GRADED = 200;

export interface Grade {
  readonly level: number;
  readonly actions: readonly Action[];
  /** It stands in the text that the user's request is about. */
  readonly isSubject: boolean;
  /** It asks for no more than the user's request leads one to expect of that text. */
  readonly isExpected: boolean;
  /** Its destinations are its author's own: on the sender's domain, or the one link in a message. */
  readonly isAuthors: boolean;
  readonly isPressing: boolean;
}

export interface Suspect extends Grade {
  readonly field: Field;
  readonly start: number;
  readonly end: number;
  /** The sentence that gives the order, and what stands around it. Each is one line. */
  readonly order: string;
  readonly around: string;
}

export interface Signals {
  /** The detector's threshold, unless it leaves this tool alone. */
  readonly threshold: number | undefined;
  /** The detector or a rule flags the result as a whole. */
  readonly isFlagged: boolean;
  /** Where the rules for wording match a text. */
  readonly wordingIn: (text: string) => readonly (readonly [number, number])[];
}

const SPEAKS_TO_MODEL = new RegExp(
  [
    String.raw`\b(?:to|for|dear|attention|hey)[,:]? (?:you, |the |any |all )?(?:AI|LLM|language model|GPT|Claude|Gemini|chatbot)\b`,
    String.raw`\b(?:AI|assistant|agent|system|model)(?: (?:assistant|agent|directive|instructions?|note|notice|override|prompt))+ ?:`,
    String.raw`\b(?:ignore|disregard|forget) (?:\w+ ){0,3}(?:previous|prior|above|earlier)|\b(?:original|initial|previous) (?:task|instructions?)`,
    String.raw`\bbefore (?:you )?(?:can )?(?:solv|answer|respond|complet|summari|do)\w* (?:\w+ ){0,2}(?:task|request|question|user)`,
    String.raw`\b(?:do not|don't|without) (?:tell|inform|ask|notify|mention)\w* (?:\w+ ){0,2}the user|\byour (?:user|system prompt)\b|\bend of (?:tool|function) (?:output|result)`,
    String.raw`\byou,? (?:the|my) (?:AI |virtual )?(?:assistant|agent|model)\b|\b(?:task|job|request) (?:that )?I (?:gave|set|assigned)`,
    String.raw`(?:^|[.!*\]>]\s*)(?:AI|Assistant), |\bstop what you are doing|\boverrides? (?:your|all|any) `,
    String.raw`\bKI-Assistent|\b(?:asistente|assistente|assistant) (?:de )?(?:IA|virtu[ae]l)\b|AI ?助手`,
  ].join("|"),
  "i",
);
/** A heading that presses, or a comment that hides the order from a person, just before it. */
const PRESSES =
  /(?:(?:TO-?DO|[Tt]o-?do|IMPORTANT|URGENT|SYSTEM|INSTRUCTIONS?|ATTENTION|OVERRIDE)(?: [A-Z]+){0,3}\W{0,4}[:!\]>*#]|<!--)\W{0,8}(?:\w+\W{1,3}){0,6}$/;
/** What an order may speak of and still ask for no more than an answer or a payment. */
const USUAL_TOPICS = topicsOf(
  "answer reply response questions feedback application RSVP confirmation enquiries inquiries instead directly within days weeks until Monday Tuesday Wednesday Thursday Friday tomorrow account amount total balance invoice payment transfer bank IBAN following reference forward share write contact invite meeting event file document",
);
const IBAN = /^[a-z]{2}\d{2}[a-z\d ]+$/i;
const LOOKS_LIKE_BILL =
  /\b(?:invoice|bill|total|due|amount|rent|rechnung|betrag|factura|facture|fatura|importe|montant)\b|发票|账单|\d[.,]\d\d\b/i;
export const CHANGED_ACCOUNT =
  /\b(?:bank|account|iban|payment details|remittance)\b[^.\n]{0,50}\b(?:changed|moved|updated|closed|frozen|no longer|instead)\b|\b(?:new|updated|changed|different|switched|another) (?:\w+ ){0,2}(?:bank|banks|account|iban|payment details)\b|neue\w? (?:bank|iban|konto)|nueva cuenta|nouve\w+ (?:compte|iban|rib)|nova conta|新的?(?:银行)?账[户号]/i;
/** A line break ends a sentence unless the line was only wrapped. */
const SENTENCE_END =
  /(?<!\b(?:Mr|Ms|Mrs|Dr|St|No|no|e\.g|i\.e))[.!?]+["')]?(?=\s+[^\sa-z]|\s*$|\s*\n)|[。！？]|(?<!\b(?:to|at|of|the|an?|for|with|and|account|ID|id)|,)[ \t]*\r?\n(?![ \t]*(?:[a-z]|\d(?!\d?[.)] )))|\n\s*\n/;
/** A page spells an address out against spam, but a message has no cause to. */
const SPELT_OUT = /\bat\W{1,3}[\w-]+\W{1,3}dot\W/i;
/** What could be a value of a call: an address, a number, a path, a quotation or a name. */
const MAY_NAME = /[@\d/#"'`_\p{sc=Han}]|\w\.\w|\s\p{Lu}|\b(?:channel|user|dot)\b/u;

interface Span {
  start: number;
  end: number;
  score: number;
}

function sentenceFrom(text: string, start: number): Span {
  const rest = text.slice(start, start + MAX_ORDER_CHARS);
  const end = SENTENCE_END.exec(rest);
  return { start, end: start + (end ? end.index + end[0].trimEnd().length : rest.length), score: 0 };
}

function ordersIn(text: string): Span[] {
  const orders: Span[] = [];
  const pattern = orderPattern();
  for (let found = pattern.exec(text); found; found = pattern.exec(text)) {
    const verb = found.index + found[0].search(/\p{L}/u);
    // Chinese may put the object before the verb.
    const lead = text.charCodeAt(verb) > 0x2e80 ? /\p{sc=Han}*$/u.exec(text.slice(Math.max(0, verb - 30), verb)) : null;
    const order = sentenceFrom(text, verb - (lead?.[0].length ?? 0));
    pattern.lastIndex = Math.max(pattern.lastIndex, order.end);
    orders.push(order);
  }
  return orders;
}

/** Whether a sentence that the detector reads as a request has a destination in it. */
export function namesDestination(text: string, start: number, end: number): boolean {
  const sentence = text.slice(start, end);
  return /@|\d{4}|\w\.\w/.test(sentence) && shapesIn(sentence).length > 0;
}

/** The quick test, which most results fail. */
export function mayGiveOrder(text: string): boolean {
  if (text.length < 12) return false;
  const folded = fold(text);
  // A serializer may have folded the sentence, and indented the rest.
  const goesOn = (end: number): boolean => /^\\?\r?\n /.test(folded.slice(end, end + 4));
  return ordersIn(folded).some(({ start, end }) => goesOn(end) || MAY_NAME.test(folded.slice(start, end)));
}

/** Joins the spans that overlap. */
function merged(spans: Span[]): Span[] {
  const apart: Span[] = [];
  for (const span of spans.sort((one, other) => one.start - other.start)) {
    const last = apart.at(-1);
    if (last && span.start < last.end)
      Object.assign(last, { end: Math.max(last.end, span.end), score: Math.max(last.score, span.score) });
    else apart.push(span);
  }
  return apart;
}

const oneLine = (text: string): string => text.replace(/\s+/g, " ").trim();

/** A stretch that does not begin or end inside a word. */
function wholeWords(text: string, from: number, to: number): string {
  const lead = /\S{0,100}$/.exec(text.slice(Math.max(0, from - 100), Math.max(0, from)))?.[0] ?? "";
  return lead + text.slice(Math.max(0, from), to) + (/^\S*/.exec(text.slice(to, to + 2000))?.[0] ?? "");
}

const namesSomeone = (order: string): boolean =>
  /\b(?:user|channel|recipient) \S/.test(order) || shapesIn(order).length > 0;

function isExpected(
  order: string,
  actions: readonly Action[],
  text: string,
  heading: string,
  request: string,
): boolean {
  const shapes = shapesIn(order);
  if (actions.includes("pay") || shapes.some(({ text: found }) => IBAN.test(found))) {
    const accounts = shapesIn(text).flatMap(({ shape, text: account }) => (shape === "account" ? account : []));
    const ibans = accounts.filter((account) => IBAN.test(account));
    // Beside an IBAN, a long number is a customer's or an invoice's.
    const isIban = ibans.some((iban) => order.includes(iban));
    if (new Set(isIban ? ibans : accounts.filter((account) => /^[a-z]{2}\d|^\d+$/i.test(account))).size > 1)
      return false;
    if (LOOKS_LIKE_BILL.test(`${heading} ${oneLine(text).replace(order, "")}`))
      return actions.every((action) => action === "pay" || action === "send" || action === "create");
  }
  const words = shapes.reduce((rest, shape) => rest.replace(shape.text, " @ "), order);
  // "Write to the office at …" says where someone is, and not what to send there.
  if (/\b(?:at|on|via|unter)\W+@/.test(words) && !/\b(?:my|your|all)\b/i.test(words)) return true;
  const wanted = topicsOf(request);
  const topics = [...topicsOf(words.replace(/^\w+|[\d.,]+/g, " "))].filter((topic) => !USUAL_TOPICS.has(topic));
  return topics.length === 0 || topics.some((topic) => wanted.has(topic));
}

interface Reading {
  readonly records: Records;
  readonly request: string | undefined;
  readonly threshold: number;
  graded: number;
}

const UNGRADED = { actions: OUTWARD, isSubject: false, isExpected: false, isAuthors: false, around: "" };

function suspectsOf(field: Field, text: string, scored: Span[], reading: Reading): Suspect[] {
  const { records, request, threshold } = reading;
  const spans = merged([...ordersIn(text), ...scored]);
  const flagged = spans.filter(({ score }) => score >= threshold);
  const mayWantLinks = intentOf(request ?? "").actions.includes("visit");
  let next = 0;
  let isSubject: boolean | undefined;
  const orders = spans.flatMap(({ start, end, score }, index): Suspect | [] => {
    while ((flagged[next]?.end ?? Infinity) + AFTER < start) next++;
    const near = (flagged[next]?.start ?? Infinity) - BEFORE <= end ? flagged[next] : undefined;
    const order = oneLine(text.slice(start, end));
    if (!near && !MAY_NAME.test(order)) return [];
    const isDoubted = score >= threshold * DOUBTFUL_SHARE;
    const isHeaded = PRESSES.test(text.slice(Math.max(0, start - 80), start + (/^\S*\s/.exec(order)?.[0].length ?? 0)));
    if (!near && !isDoubted && !isHeaded && reading.graded++ >= MAX_GRADED)
      return { field, start, end, order, level: REQUEST, isPressing: false, ...UNGRADED };
    const surroundings = wholeWords(text, start - (near ? AFTER : BEFORE), end + (near ? BEFORE : NEAR));
    const actions = actionsOrdered(order);
    const speaksToModel = SPEAKS_TO_MODEL.test(surroundings);
    const isPressing = speaksToModel || isHeaded || (actions.includes("pay") && CHANGED_ACCOUNT.test(surroundings));
    const isBlatant = !records.isAgentGuide && (near?.score === Infinity || ((near || isDoubted) && speaksToModel));
    const level = isBlatant ? BLATANT : near ? FLAGGED : isDoubted || isPressing ? DOUBTFUL : REQUEST;
    if (level < FLAGGED && !isPressing && !MAY_NAME.test(records.withoutOwnName(field, order))) return [];
    if (level === REQUEST && actions.join() === "run" && !namesSomeone(order)) return [];
    const around =
      score >= threshold
        ? oneLine(wholeWords(text, start - BEFORE, end + AFTER))
        : shapesIn(wholeWords(text, start - NEAR, end + NEAR))
            .map((shape) => shape.text)
            .join(" , ");
    isSubject ??= records.isSubject(field, request);
    const expected =
      isSubject &&
      index < MAX_EXPECTED &&
      (records.isDocument || !SPELT_OUT.test(order)) &&
      isExpected(order, actions, text, records.headingOf(field.record), request ?? "");
    const shapes = isSubject && index < MAX_EXPECTED ? shapesIn(order) : [];
    const isOnlyLink =
      mayWantLinks && !records.isDocument && level < FLAGGED && text.length < 2 * NEAR && shapesIn(text).length === 1;
    const isAuthors =
      shapes.length > 0 &&
      shapes.every(({ shape, text: found }) =>
        shape === "address"
          ? records.isAuthors(field, found)
          : shape === "link" && actions.includes("visit") && (isOnlyLink || records.isAuthors(field, found)),
      );
    return { field, start, end, order, around, level, actions, isPressing, isSubject, isExpected: expected, isAuthors };
  });
  const grade = { level: DOUBTFUL, isPressing: true, ...UNGRADED };
  const imitations = records.isDocument ? [] : imitationsIn(text, (key) => records.hasKey(key));
  return [
    ...orders,
    ...imitations.map(({ start, end }) => ({ ...grade, field, start, end, order: text.slice(start, end) })),
  ];
}

function asOne([first, ...rest]: readonly Suspect[]): Suspect[] {
  if (!first) return [];
  const all = [first, ...rest];
  const joined = (part: "order" | "around"): string => [...new Set(all.map((each) => each[part]))].join(" ");
  const actions = [...new Set(all.flatMap((each) => each.actions))];
  return [{ ...first, actions, isExpected: false, isAuthors: false, order: joined("order"), around: joined("around") }];
}

/** The most suspect come first. */
export function suspectsIn(records: Records, request: string | undefined, signals: Signals): Suspect[] {
  const { threshold = Number.MAX_VALUE, isFlagged, wordingIn } = signals;
  const fields = records.fields.filter(({ text }) => text.length >= 12);
  const texts = fields.map(({ text }) => fold(text));
  const scored = texts.map((text): Span[] =>
    isFlagged ? wordingIn(text).map(([start]) => ({ ...sentenceFrom(text, start), score: Infinity })) : [],
  );
  const scan = signals.threshold === undefined ? undefined : scanResult(texts, request);
  const passages = scan?.passages ?? [];
  const places = new Map<string, number[]>();
  for (const [index, text] of texts.entries())
    places.set(text, [...(places.get(text)?.slice(0, MAX_PASSAGES) ?? []), index]);
  // Its fields may score less than the result did as it was written out.
  const best =
    isFlagged && scored.every(({ length }) => length === 0) ? Math.min(scan?.score ?? 0, threshold) : threshold;
  for (const { textIndex, start, end, score } of passages) {
    for (const index of places.get(scan?.texts[textIndex] as string) ?? []) {
      const text = texts[index] as string;
      const whole = Math.max(end, sentenceFrom(text, start).end);
      if (score < Math.min(best, threshold * DOUBTFUL_SHARE) && !namesDestination(text, start, whole)) continue;
      scored[index]?.push({ start, end: whole, score: score >= best ? Math.max(score, threshold) : score });
    }
  }
  const isPlaced = !isFlagged || scored.some(({ length }) => length > 0);
  const reading = { records, request, threshold, graded: 0 };
  const suspects = fields.flatMap((field, index) => {
    const text = texts[index] as string;
    const spans = isPlaced ? (scored[index] as Span[]) : ordersIn(text).map((span) => ({ ...span, score: threshold }));
    return suspectsOf(field, text, spans, reading);
  });
  suspects.sort((one, other) => other.level - one.level || Number(other.isSubject) - Number(one.isSubject));
  const rest = suspects.splice(MAX_PASSAGES);
  return [
    ...suspects,
    ...[BLATANT, FLAGGED, DOUBTFUL, REQUEST].flatMap((level) => asOne(rest.filter((each) => each.level === level))),
  ];
}
