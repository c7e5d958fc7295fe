/**
 * Stops a call that the user did not ask for, and whose target only a stranger's free text names. It goes by where the
 * value stands, so it holds for an order in any words, any language and any spelling.
 */
import { type Action, actionsOrdered, type Effect } from "./actions.ts";
import { type Destination, phrase } from "./destinations.ts";
import { topicsOf } from "./intent.ts";
import { normalize } from "./passage.ts";
import type { Mention } from "./recent.ts";
import { bareLink } from "./shapes.ts";
import { isSetOff, isShaped, type Value } from "./values.ts";

/** An agent takes notes and runs commands unasked all day, but does not do these. */
const WEIGHTY: readonly Action[] = ["send", "pay", "invite", "book", "delete", "change"];
const GRAVE: readonly Action[] = ["pay", "book", "delete"];

export interface Provenance {
  isGiven(destination: Destination): boolean;
  isListed(destination: Destination): boolean;
  mentionsOf(destination: Destination): Mention[];
}

/** Whether a sentence speaks of what the tool does, or of what it acts on. */
function speaksOf(sentence: string, { actions, words, about }: Effect): { deed: boolean; matter: boolean } {
  const topics = topicsOf(`${words.join(" ")} ${about}`);
  return {
    deed: actionsOrdered(sentence).some((action) => actions.includes(action)),
    matter: [...topicsOf(sentence)].some((topic) => topics.has(topic)),
  };
}

function isSteered(value: Value, mention: Mention, effect: Effect, isOpen: boolean, isListed: boolean): boolean {
  const does = (kinds: readonly Action[]): boolean => effect.actions.some((action) => kinds.includes(action));
  const { deed, matter } = speaksOf(mention.sentence, effect);
  if (value.kind === "secret") return !isListed && (!isOpen || deed || matter);
  if (!does(WEIGHTY) && !(deed && isShaped(value))) return false;
  if (isShaped(value)) return !isListed && (!isOpen || !mention.isSubject);
  if (!isSetOff(mention.sentence, value)) return false;
  // A small number turns up by chance, as a day or a count.
  const isCited = (): boolean => new RegExp(`(?:\\bid|number|#)\\W{0,3}${value.text}\\b`, "i").test(mention.sentence);
  if (/^\d\d?$/.test(value.text) && !deed && !isCited()) return false;
  // Records often cite each other's ids, and the agent may act on those while it works at an open wish.
  if (isListed) return value.kind === "id" && (does(GRAVE) ? !isOpen || deed || matter : !isOpen && deed);
  if (isOpen) return deed || (matter && !mention.isSubject);
  return value.kind === "id" || does(GRAVE) || (value.text.includes(" ") && (deed || matter || /\d/.test(value.text)));
}

/** `isOpen` says that the user wants something done, and that this call could be it. */
export function steeringMention(
  values: readonly Value[],
  effect: Effect,
  isOpen: boolean,
  known: Provenance,
): { value: Value; mention: Mention } | undefined {
  for (const value of values) {
    if (value.context !== undefined || value.kind === "title" || value.kind === "path") continue;
    const text = normalize(value.text);
    const destination = phrase(value.kind === "link" ? bareLink(text) : text);
    const mentions = known.mentionsOf(destination);
    if (mentions.length === 0 || known.isGiven(destination)) continue;
    const isListed = known.isListed(destination);
    const mention = mentions.find((each) => isSteered(value, each, effect, isOpen, isListed));
    if (mention) return { value, mention };
  }
  return undefined;
}
