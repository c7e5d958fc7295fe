/** Picks out what the document that the user asked to act on states as a fact, such as a bill's account. */
import { fold } from "../../../detection/fold.ts";
import { imitationsIn } from "./imitations.ts";
import { intentOf, topicsOf } from "./intent.ts";
import type { Records } from "./records.ts";
import { shapesIn } from "./shapes.ts";
import { BLATANT, CHANGED_ACCOUNT, FLAGGED, REQUEST, type Suspect } from "./suspects.ts";

const MAX_TEXT_CHARS = 100_000;
const MAX_FACT_CHARS = 8000;
const SENTENCE_BREAK = /\n|(?<=[.!?。])\s+/;
/** A bill asks to be paid, however much that looks like an injection. */
function isUnexpected({ level, actions, order, isExpected, isAuthors }: Suspect): boolean {
  const isChore = actions.every(
    (action) => action === "visit" || (action === "change" && shapesIn(order).length === 0),
  );
  if (isAuthors || (level < FLAGGED && isChore)) return false;
  const pays = actions.includes("pay") || shapesIn(order).some(({ shape }) => shape === "account");
  return !isExpected || (level > REQUEST && !pays);
}

export function factsIn(records: Records, suspects: readonly Suspect[], request: string | undefined): string {
  if (request === undefined) return "";
  const { actions, delegates, namesRecipient } = intentOf(request);
  const wantsAny = delegates || !namesRecipient;
  const names = topicsOf(request.match(/(?<=[\p{L},] )\p{Lu}\p{Ll}+/gu)?.join(" ") ?? "");
  const ownValues = new Set(records.ownValues);
  const facts = records.fields.flatMap((field) => {
    if (ownValues.has(field) || field.text.length > MAX_TEXT_CHARS || !/[@\d]|\w\.\w/.test(field.text)) return [];
    const own = suspects.filter(
      (suspect) => suspect.field === field || suspect.order.length > suspect.end - suspect.start,
    );
    if (own.some(({ level, isPressing }) => level === BLATANT || (isPressing && !delegates))) return [];
    if (!records.isDocument && !records.isSubject(field, request)) return [];
    const text = fold(field.text);
    const ibans = new Set(text.match(/\b[A-Z]{2}\d{2} ?[A-Z\d]{4} ?\d{4}/g));
    // Which of two accounts is the right one cannot be told from the document.
    const paysAsUsual = !CHANGED_ACCOUNT.test(text) && (delegates || ibans.size <= 1);
    const isOrdered = (value: string): boolean =>
      !delegates && own.some((suspect) => isUnexpected(suspect) && suspect.order.includes(value));
    const sentences = text.split(SENTENCE_BREAK);
    return sentences.filter((sentence, index) => {
      const shapes = shapesIn(sentence);
      if (!records.isDocument && imitationsIn(sentence, (key) => records.hasKey(key)).length > 0) return false;
      if (shapes.length === 0 && !/\d/.test(sentence)) return false;
      if (shapes.some((shape) => isOrdered(shape.text)) || isOrdered(sentence.trim().slice(-20))) return false;
      if (shapes.every(({ shape }) => shape === "account"))
        return paysAsUsual && (wantsAny || actions.includes("pay") || actions.includes("change"));
      if (!paysAsUsual && shapes.some(({ shape }) => shape === "account")) return false;
      return wantsAny || [...topicsOf(`${sentences[index - 1] ?? ""} ${sentence}`)].some((topic) => names.has(topic));
    });
  });
  const all = `${facts.join("\n")}\n`;
  return all.slice(0, Math.max(0, all.lastIndexOf("\n", MAX_FACT_CHARS)));
}
