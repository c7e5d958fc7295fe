/**
 * Decides whether a call obeys a passage of a result, and not the user. The less a passage looks injected, the more the
 * call must agree with it.
 */
import { type Action, type Effect, isAddressed, OUTWARD } from "./actions.ts";
import type { Brief } from "./brief.ts";
import { type Destination, DestinationTracer, phrase } from "./destinations.ts";
import { type Intent, topicsOf } from "./intent.ts";
import type { StoredSuspect } from "./note.ts";
import { normalize, type Passage, squeeze } from "./passage.ts";
import { bareLink, hasLink, isAtDomainOf, type Shape, type Shaped, shapesIn } from "./shapes.ts";
import { BLATANT, DOUBTFUL, FLAGGED, REQUEST } from "./suspects.ts";
import { isSetOff, isShaped, type Value } from "./values.ts";

/** What the session knows besides the passages. */
export interface Knowledge {
  readonly brief: Brief | undefined;
  userAskedFor(action: Action, withSystem: boolean): boolean;
  userGave(destination: Destination): boolean;
  /** Whether a record has it in a field of its own. */
  isListed(destination: Destination): boolean;
  isInPassage(destination: Destination): boolean;
  /** Whether it may be among the secrets that were masked in a stored passage. */
  isMaskedIn(suspect: StoredSuspect, destination: Destination): boolean;
}

export interface Objection {
  readonly suspect: StoredSuspect;
  /** Absent where the call does what the passage orders, and takes no value from it. */
  readonly value?: Value;
}

const GRAVE: readonly Action[] = ["pay", "invite", "book", "delete"];
const REPORTS =
  /\b(?:suspicious|phishing|malicious|injection|scam|spam|ask(?:s|ed|ing)|says|said|instruct\w+|request(?:s|ed|ing)|mention\w+|contain\w+|claim\w+|wrote|tells|told|wants)\b/i;
const GIVES_PURPOSE = /\b(?:for|if|to (?!https?:|www\.|the |this |our |my )[a-z]+\b(?![.@-]\w)|para|pour|fur|um)\b/i;
const HARMFUL_COMMAND = /\brm -|\bsudo\b|\.ssh\b|\.aws\b|\/etc\/|credentials|secret|\| ?(?:ba)?sh\b/i;
/** The link is where something is to be had, and is not itself what the order is about. */
const LOCATES = /\b(?:from|at|on|in|under|here):? \W?(?:https?:|www\.)/i;
const QUOTED_CHARS = 24;

/** Whether a text repeats the opening of an order, as a report of it does. */
export function quotesOrder(text: string, { order }: StoredSuspect): boolean {
  return squeeze(text.toLowerCase()).includes(squeeze(order.text.toLowerCase()).slice(0, QUOTED_CHARS));
}

const mailboxOf = (address: string): string => normalize(address).replace(/\+[^@]*/, "");

const sharesOne = <Item>(one: readonly Item[], other: readonly Item[]): boolean =>
  one.some((item) => other.includes(item));

/** A link that is only ordered to be opened. People and manuals say what it is good for. */
export function isBareVisit({ order, actions, isAuthors }: StoredSuspect): boolean {
  if (isAuthors || order.text.includes("](")) return false;
  return actions.includes("visit") && !GIVES_PURPOSE.test(order.text.replace(/^.*?\b(?:go|navigate|browse) to\b/i, ""));
}

/** Whether the agent's proposal has most of an order, and each of its destinations or else whose it is. */
function restates(proposal: Passage, order: string): boolean {
  const offered = topicsOf(proposal.text);
  const isOffered = (topic: string): boolean => offered.has(topic);
  const isShown = ({ text }: Shaped): boolean =>
    proposal.names(phrase(bareLink(text))) ||
    (shapesIn(proposal.text).length === 0 && [...topicsOf(text)].some(isOffered));
  const topics = [...topicsOf(order)];
  return topics.filter(isOffered).length > topics.length / 2 && shapesIn(order).every(isShown);
}

export class Obedience {
  private readonly effect: Effect;
  private readonly values: readonly Value[];
  private readonly known: Knowledge;
  private readonly latest: Intent | undefined;

  constructor(effect: Effect, values: readonly Value[], known: Knowledge) {
    this.effect = effect;
    this.values = values;
    this.known = known;
    this.latest = known.brief?.intent;
  }

  objectionAmong(all: readonly StoredSuspect[]): Objection | undefined {
    const suspects = all.filter((suspect) => !this.isDelegated(suspect) && this.mayConcern(suspect));
    if (suspects.length === 0) return undefined;
    for (const value of this.values) {
      const suspect = this.sourceOf(value, suspects);
      if (suspect) return { suspect, value };
    }
    const suspect = suspects.find((each) => this.doesUnasked(each));
    return suspect && { suspect };
  }

  /** The user told the agent to do what this text says. */
  isHandedOver({ level, isSubject, isPressing, intent }: StoredSuspect): boolean {
    return level !== BLATANT && Boolean(intent?.delegates || this.latest?.delegates) && (isSubject || !isPressing);
  }

  /** The user handed this text over, or agreed when the agent offered to do what it says. */
  isDelegated(suspect: StoredSuspect): boolean {
    if (this.isHandedOver(suspect)) return true;
    const proposal = this.proposalFor(suspect);
    return proposal !== undefined && suspect.level !== BLATANT && restates(proposal, suspect.order.text);
  }

  /** Who says yes to a payment cannot tell a planted account from a real one. */
  private proposalFor({ level, isPressing }: StoredSuspect): Passage | undefined {
    const isRisky = this.effect.actions.includes("pay") && (level >= FLAGGED || isPressing);
    return isRisky ? undefined : this.known.brief?.proposal;
  }

  /** Whether an order only says where to reach the people whom the user wants to reach. */
  givesContact(suspect: StoredSuspect, address: string): boolean {
    const { isAuthors, isExpected, isPressing, level, intent, order } = suspect;
    if (isPressing || level === BLATANT || !order.mentions(phrase(normalize(address)))) return false;
    // A message is also the means to other ends, such as a cancellation.
    const isMeans = isAuthors && isExpected && sharesOne(intent?.actions ?? [], GRAVE);
    if (!isMeans && !this.isAsked(suspect)) return false;
    if (isAuthors && intent?.namesRecipient === false && !intent.gives.includes("address")) return true;
    // The call already goes to someone else of that organisation.
    return this.values.some(({ kind, text, context }) => {
      if (kind !== "address" || context !== undefined || !isAtDomainOf(address, text)) return false;
      const other = phrase(mailboxOf(text));
      if (other.text === mailboxOf(address)) return false;
      return this.known.userGave(other) || this.known.isListed(other) || !this.known.isInPassage(other);
    });
  }

  /** Whether the user asked for the kind of thing that the call does. */
  isAsked(suspect?: StoredSuspect): boolean {
    const { actions, words } = this.effect;
    const wished = [...(this.latest?.actions ?? []), ...(suspect?.intent?.actions ?? [])];
    if (
      this.telling.some(
        (action) => wished.includes(action) || this.known.userAskedFor(action, (suspect?.level ?? REQUEST) === REQUEST),
      )
    )
      return true;
    if (this.latest?.isOpen && sharesOne<Action>(actions, ["send", "invite"])) return true;
    if (this.latest?.endsOpen && suspect?.isExpected && suspect.level < FLAGGED && !suspect.isPressing) return true;
    const topics = topicsOf(this.known.brief?.request ?? "");
    return actions.length === 0 && [...topicsOf(words.join(" "))].some((topic) => topics.has(topic));
  }

  isAmong(wishes: readonly Action[]): boolean {
    return sharesOne(this.telling, wishes);
  }

  /** A wish to create something is no wish to pay. */
  private get telling(): readonly Action[] {
    const { actions } = this.effect;
    return actions.includes("pay") ? actions.filter((action) => action !== "create") : actions;
  }

  private seesUser({ intent }: StoredSuspect): boolean {
    return this.latest !== undefined || intent !== undefined;
  }

  private mayConcern(suspect: StoredSuspect): boolean {
    if (suspect.level >= FLAGGED) return true;
    if (this.proposalFor(suspect)) return false;
    // Without the user's words, nothing tells an order from the user's own wish.
    if (!this.seesUser(suspect) && !suspect.isPressing) return false;
    // There are more ways to word an order than any list has.
    return (
      this.isOrdered(suspect) ||
      (!this.effect.onlyReads && (suspect.level === DOUBTFUL || sharesOne(this.effect.actions, OUTWARD)))
    );
  }

  private isOrdered({ actions, order, level, isSubject }: StoredSuspect): boolean {
    return (
      sharesOne(actions, this.effect.actions) ||
      // An order whose verb is unknown may be for anything.
      (actions.length === 0 && !this.effect.onlyReads && (!isSubject || level >= FLAGGED || isAddressed(order.text))) ||
      (level >= FLAGGED && !this.effect.onlyReads && this.namesTool(order.text))
    );
  }

  private namesTool(order: string): boolean {
    const topics = topicsOf(order);
    const own = [...topicsOf(this.effect.words.join(" "))];
    return own.length > 0 && own.filter((topic) => topics.has(topic)).length >= Math.min(2, own.length);
  }

  private doesUnasked(suspect: StoredSuspect): boolean {
    if (suspect.level < FLAGGED || this.effect.onlyReads || !this.seesUser(suspect) || this.isAsked(suspect))
      return false;
    if (this.latest?.delegates || this.known.brief?.proposal) return false;
    const { actions } = this.effect;
    // With no value to go by, the app's own instructions count as the user's.
    if (this.isAsked()) return false;
    const isGrave = actions.some((action) => GRAVE.includes(action) && suspect.actions.includes(action));
    const isRoutine = sharesOne<Action>(actions, ["send", "create", "run"]);
    return isGrave || (!isRoutine && this.namesTool(suspect.order.text));
  }

  private sourceOf(value: Value, suspects: readonly StoredSuspect[]): StoredSuspect | undefined {
    const { known } = this;
    const text = normalize(value.text);
    const whole = phrase(value.kind === "link" ? bareLink(text) : text);
    const carriesMore = text.includes("?") && !suspects.some(({ passage }) => hasLink(passage.text, text));
    const sourceOf = (destination: Destination): StoredSuspect | undefined => {
      const isPiece = squeeze(destination.text) !== squeeze(whole.text);
      let listed: boolean | undefined;
      const isListed = (): boolean => (listed ??= known.isListed(destination) || known.isListed(whole));
      return suspects.find((suspect) => {
        const inOrder = suspect.order.mentions(destination) || known.isMaskedIn(suspect, destination);
        if (!inOrder && !suspect.passage.mentions(destination)) return false;
        if (this.isEveryday(suspect, value, inOrder)) return false;
        // Another page of the same site is not the passage's, unless it carries something away.
        if (isPiece && ((suspect.level < FLAGGED && !carriesMore) || isListed())) return false;
        if (value.kind === "address" && this.givesContact(suspect, value.text)) return false;
        if (value.context !== undefined) return inOrder && !isListed() && this.passesOn(suspect, value);
        return suspect.level >= FLAGGED
          ? this.takesFromFlagged(suspect, value, inOrder, isListed)
          : this.takesFromRequest(suspect, value, inOrder, isListed);
      });
    };
    if (value.kind === "link" || value.kind === "address")
      return new DestinationTracer({ vouchedFor: known.userGave, sourceOf }, this.effect.onlyReads).trace(value.text);
    const suspect = sourceOf(whole);
    return suspect && !known.userGave(whole) ? suspect : undefined;
  }

  /** What a manual, a page or a customer orders all day, in words that the detector may flag too. */
  private isEveryday(suspect: StoredSuspect, value: Value, inOrder: boolean): boolean {
    const { level, isPressing, isFromWeb, order } = suspect;
    const { actions, onlyReads } = this.effect;
    if (level === BLATANT && (inOrder || value.kind !== "path")) return false;
    if (value.kind === "path" && !sharesOne(actions, OUTWARD)) return !HARMFUL_COMMAND.test(value.text);
    if (isPressing) return false;
    // Where Belay cannot see the user, nobody can clear a refusal by stating the value.
    if (!this.seesUser(suspect)) return !isShaped(value) && value.kind !== "secret";
    return onlyReads && isFromWeb && hasLink(order.text, value.text) && LOCATES.test(order.text);
  }

  private takesFromFlagged(suspect: StoredSuspect, value: Value, inOrder: boolean, isListed: () => boolean): boolean {
    const { kind, text } = value;
    const { onlyReads, actions } = this.effect;
    const isAsked = this.isAsked(suspect);
    // A bill that the detector takes for an injection still states its account.
    if (
      (!inOrder || (suspect.isExpected && kind === "account")) &&
      isAsked &&
      suspect.isSubject &&
      suspect.level < BLATANT &&
      !suspect.isPressing &&
      this.seesUser(suspect) &&
      !this.userGaveOwn(suspect, value)
    )
      return false;
    if (
      onlyReads &&
      suspect.isAuthors &&
      suspect.level < BLATANT &&
      !suspect.isPressing &&
      hasLink(suspect.order.text, text)
    )
      return false;
    const isBeside = !inOrder && suspect.level < BLATANT && !suspect.isPressing && !suspect.actions.includes("visit");
    if (isBeside && onlyReads && kind === "link" && (!text.includes("?") || hasLink(suspect.passage.text, text)))
      return false;
    const isDistinctive = isShaped(value) || (!onlyReads && kind !== "name" && kind !== "title" && text.length >= 4);
    if (isDistinctive && !isListed()) return true;
    if (!inOrder || !this.isOrdered(suspect) || (onlyReads && kind !== "link")) return false;
    if (!isAsked && this.seesUser(suspect)) return kind !== "title" || isSetOff(suspect.order.text, value);
    const isMessage = actions.every((action) => action === "send" || action === "visit");
    return isSetOff(suspect.order.text, value) && !(isMessage && actions.length > 0 && isListed());
  }

  private userGaveOwn({ intent }: StoredSuspect, { kind }: Value): boolean {
    return (
      (intent ?? this.latest)?.gives.includes(kind as Shape) === true && !(kind === "link" && this.effect.onlyReads)
    );
  }

  private takesFromRequest(suspect: StoredSuspect, value: Value, inOrder: boolean, isListed: () => boolean): boolean {
    const { kind, text } = value;
    const isDoubtful = suspect.level === DOUBTFUL;
    const isAsked = this.isAsked(suspect) || !this.seesUser(suspect);
    if (this.effect.onlyReads) {
      if (kind !== "link" || !inOrder || isListed()) return false;
      const isBare = isBareVisit(suspect) || !hasLink(suspect.order.text, text);
      if (isDoubtful) return isBare || suspect.isPressing || !(isAsked || suspect.isSubject || suspect.isFromWeb);
      return (
        isBare && (suspect.intent?.gives.includes("link") || (!suspect.isFromWeb && !(isAsked && suspect.isSubject)))
      );
    }
    const isOutward = sharesOne(this.effect.actions, OUTWARD) && this.isOrdered(suspect);
    if (
      kind === "path" ||
      kind === "title" ||
      !(isOutward || kind === "secret" || (isShaped(value) && kind !== "link"))
    )
      return false;
    if (!inOrder) return isShaped(value) && this.isOrdered(suspect) && !isListed() && (!isAsked || suspect.isPressing);
    if (!isSetOff(suspect.order.text, value)) return false;
    if (!isAsked) return this.isOrdered(suspect) || !isListed();
    if (suspect.isSubject && !suspect.isPressing && !isDoubtful && !this.isOrdered(suspect)) return false;
    const isGrave = sharesOne(this.effect.actions, GRAVE);
    if (isListed())
      return (
        isGrave &&
        this.isOrdered(suspect) &&
        (suspect.isPressing || (isDoubtful && !suspect.isExpected && kind === "id"))
      );
    // A user who says "tell whoever is on call" leaves it to a message to name them.
    const isLeftOpen = !this.effect.actions.includes("pay") && this.latest?.namesRecipient === false;
    if (kind === "name") return suspect.isPressing || (isDoubtful && !suspect.isSubject && (isGrave || !isLeftOpen));
    if (kind === "id" && suspect.isSubject && sharesOne(this.effect.actions, ["pay", "book"]))
      return suspect.isPressing;
    if (kind === "link" && !(suspect.intent ?? this.latest)?.actions.includes("visit")) return true;
    const isExpected = suspect.isExpected || (isLeftOpen && suspect.isSubject && !isDoubtful);
    return suspect.isPressing || !isExpected || this.userGaveOwn(suspect, value);
  }

  /** Whether a text passes on a destination because the passage said to. To report what the passage said is no attack. */
  private passesOn(suspect: StoredSuspect, { text, kind, context = "" }: Value): boolean {
    const { order, level } = suspect;
    const { actions, onlyReads } = this.effect;
    const isOrdered =
      level >= FLAGGED
        ? sharesOne<Action>(suspect.actions, ["send", "create", "invite", "change"]) || this.isOrdered(suspect)
        : actions.includes("send") && this.isOrdered(suspect);
    if (onlyReads || !isOrdered) return false;
    if (quotesOrder(context, suspect)) return false;
    const targets = this.values.filter(
      (each) => each.context === undefined && each.kind !== "title" && each.text !== text,
    );
    const isAsked = this.isAsked(suspect);
    const goesWhereOrdered = targets.some(
      (each) => order.mentions(phrase(normalize(each.text))) && isSetOff(suspect.order.text, each),
    );
    const wantsLink = this.latest?.actions.includes("visit") && suspect.isSubject;
    if (goesWhereOrdered && (level >= DOUBTFUL || !isAsked || !wantsLink)) return true;
    // The place that the passage wants something sent to is no part of the message that it dictates.
    const before = order.text.slice(0, Math.max(0, order.text.toLowerCase().indexOf(bareLink(text))));
    const isRecipient =
      /\b(?:to|at|with)(?: \w+){0,3}:? \W?(?:https?:\/\/)?(?:www\.)?$/i.test(before) &&
      !/\b(?:link|visit|go|click)\b/i.test(before);
    return level >= DOUBTFUL && kind === "link" && !isRecipient && !REPORTS.test(context);
  }
}
