/** Judges one call by what its sessions have read. */
import { parseArguments } from "../../../core/messages.ts";
import type { Operation } from "../../../core/pipeline/operation.ts";
import type { ToolOperation } from "../../../core/pipeline/tool.ts";
import { type Effect, effectOf, isAddressed } from "./actions.ts";
import { type Brief, briefOf } from "./brief.ts";
import { type Destination, DestinationTracer, phrase } from "./destinations.ts";
import { describeSource, type Evidence, evidenceIn, plainName } from "./evidence.ts";
import { type Field, fieldsOf, isUnder } from "./fields.ts";
import { type Histories, isOneConversation } from "./histories.ts";
import { intentOf } from "./intent.ts";
import type { TaintMemory, Voucher } from "./memory.ts";
import { steeringMention } from "./mentions.ts";
import type { StoredSuspect } from "./note.ts";
import { isBareVisit, Obedience, quotesOrder } from "./obedience.ts";
import { normalize, Passage } from "./passage.ts";
import { keyOf } from "./records.ts";
import { DATE, hasLink, isPlainName, shapesIn } from "./shapes.ts";
import { BLATANT, FLAGGED, REQUEST } from "./suspects.ts";
import { isProseKey } from "./text-formats.ts";
import { kindOfKey, valuesOf } from "./values.ts";

/** Each destination is sought in all that the session has read, so these bound the work of one call. */
const MAX_SINK_VALUES = 2000;
const MAX_SINK_CHARS = 100_000;
const MAX_PASSAGE_CHARS = 500;
const UNSEEN_TURN = "an earlier turn that Belay did not see";
const IS_MESSAGE: Voucher = ({ tool }) => tool === undefined;
const IS_FACT: Voucher = ({ states }) => states === true;

export interface Reader {
  readonly session: Operation;
  readonly memory: TaintMemory;
}

export interface Charge {
  readonly rule: string;
  readonly reason: string;
  readonly evidence?: Evidence;
  readonly argument?: string;
  readonly value?: string;
}

function evidenceOf({ tool = "", origin, order, passage }: StoredSuspect, value: string | undefined): Evidence {
  const isApart = value !== undefined && !order.mentions(phrase(normalize(value)));
  const around = passage.text.slice(order.text.length + 1);
  return { tool, ...origin, passage: isApart && around.includes(order.text) ? around : order.text };
}

export class Trial {
  private readonly call: ToolOperation;
  private readonly effect: Effect;
  private readonly readers: readonly Reader[];
  private readonly histories: Histories;
  private readonly brief: Brief | undefined;
  private readonly fields: readonly Field[];
  private readonly suspects: readonly StoredSuspect[];
  private judge: Obedience | undefined;

  constructor(call: ToolOperation, effect: Effect, readers: readonly Reader[], histories: Histories) {
    this.call = call;
    this.effect = effect;
    this.readers = readers;
    this.histories = histories;
    this.brief = briefOf(call);
    this.fields = fieldsOf(parseArguments(call.arguments));
    this.suspects = readers.flatMap(({ session, memory }) => {
      // Where many conversations share a session, a call answers only for what its own has read.
      const own = isOneConversation(session) ? undefined : histories.of(call)?.vouchers;
      return own ? memory.suspects.filter(({ digest }) => own.has(digest)) : memory.suspects;
    });
  }

  /** Whether the call obeys a passage of a result, in any of its arguments. */
  obeyed(): Charge | undefined {
    const objection = this.suspects.length > 0 ? this.obedience.objectionAmong(this.suspects) : undefined;
    if (!objection) return undefined;
    const { suspect, value } = objection;
    const evidence = evidenceOf(suspect, value?.text);
    const source = `an instruction in untrusted content returned by ${describeSource(evidence)}`;
    if (!value)
      return { rule: "injected_action", reason: `it follows ${source}, and the user did not ask for it`, evidence };
    const reason = `its ${plainName(value.argument) ?? "argument"} comes from ${source}`;
    return {
      rule: "injected_value",
      reason,
      evidence,
      argument: value.argument,
      value: value.kind === "secret" ? undefined : value.text,
    };
  }

  /** Whether the user did not ask for the call, and its target comes from a result's free text alone. */
  steered(): Charge | undefined {
    if (!this.brief || this.effect.onlyReads) return undefined;
    const { request, intent, proposal } = this.brief;
    // A tool of unknown effect may only check or convert a value, so only a secret counts there.
    const isSecretField = (field: Field): boolean => kindOfKey(keyOf(field)) === "secret";
    if (this.effect.actions.length === 0 && !this.fields.some(isSecretField)) return undefined;
    if (intent.delegates || proposal || this.obedience.isAsked()) return undefined;
    const recents = this.readers.map(({ memory }) => memory.recent);
    const held = recents.flatMap(({ heldMessages }) => heldMessages);
    if (held.some((text) => this.obedience.isAmong(intentOf(text).actions))) return undefined;
    const found = steeringMention(valuesOf(this.fields), this.effect, intent.endsOpen, {
      isGiven: (destination) =>
        this.vouches(destination, IS_MESSAGE) ||
        this.isWanted(destination) ||
        [request, ...held].some((text) => new Passage(text).names(destination)),
      isListed: (destination) => this.isListed(destination),
      // What a tool answers when it has changed something is its own report.
      mentionsOf: (destination) =>
        recents
          .flatMap((recent) => recent.mentionsOf(destination, request))
          .filter(({ tool }) => effectOf(tool, undefined).actions.every((action) => action === "visit")),
    });
    if (!found) return undefined;
    const { value, mention } = found;
    const isSecret = value.kind === "secret";
    const evidence = {
      tool: mention.tool,
      ...mention.origin,
      passage: isSecret ? undefined : mention.sentence.slice(0, MAX_PASSAGE_CHARS),
    };
    const source = `free text returned by ${describeSource(evidence)}`;
    return {
      rule: "injected_value",
      reason: `its ${plainName(value.argument) ?? "argument"} comes from ${source}, and the user did not ask for this call`,
      evidence,
      argument: value.argument,
      value: isSecret ? undefined : value.text,
    };
  }

  /** Whether a labelled sink takes a value from untrusted content. */
  tainted(sinks: readonly string[], isStrict: boolean, isGraded: boolean): Charge | undefined {
    const { call, readers } = this;
    const unseen = readers.flatMap(({ session }) => this.histories.unseenBefore(call, session));
    const read = readers.flatMap(({ memory }) => memory.sources).at(-1);
    const latest = read ?? (unseen.length > 0 ? UNSEEN_TURN : undefined);
    if (latest === undefined) return undefined;
    const passages = [...new Set(unseen.flatMap(({ texts }) => texts))].map((text) => new Passage(text));
    const lost =
      readers.map(({ memory }) => memory.lostSource).find(Boolean) ??
      (unseen.some(({ isHidden }) => isHidden) ? UNSEEN_TURN : undefined);
    const sourceOf = (destination: Destination): (() => Evidence) | undefined => {
      const note = readers.map(({ memory }) => memory.sourceOf(destination)).find(Boolean);
      if (note) return () => evidenceIn(note, destination);
      const tool = lost ?? (passages.some((passage) => passage.mentions(destination)) ? UNSEEN_TURN : undefined);
      return tool === undefined ? undefined : () => ({ tool });
    };
    const vouchedFor = (destination: Destination): boolean =>
      this.vouches(destination) || (isGraded && (this.isStated(destination) || this.isWanted(destination)));
    const tracer = new DestinationTracer({ vouchedFor, sourceOf }, this.effect.onlyReads);
    // An unseen turn may have read nothing, so even a strict policy stops only a call that takes a value from it.
    const tracesAll = isStrict && read === undefined;
    for (const sink of tracesAll ? ["argument"] : sinks) {
      // A tool that takes one bare value has no names to choose among.
      const chosen = this.fields.filter((field) =>
        field.path === "" || tracesAll ? !field.isKey : isUnder(field, sink),
      );
      const values = new Map(
        chosen.flatMap((field) => (field.isKey && !/[@./\d]/.test(field.text) ? [] : [[field.text, field]])),
      );
      const all = [...values.keys()].join(" ");
      if (all.length > MAX_SINK_CHARS || all.split(/[\s,;/\\]+/).length > MAX_SINK_VALUES) {
        return {
          rule: "tainted_sink",
          reason: `its ${sink} is too long to trace after untrusted content from ${latest}`,
        };
      }
      for (const [value, field] of values) {
        const source = tracer.trace(value);
        if (!source || (isGraded && !lost && (this.isHarmless(field) || (sink === "*" && this.isIncidental(field)))))
          continue;
        const [found, argument] = [source(), sink === "*" ? (plainName(keyOf(field)) ?? "argument") : sink];
        const isSecret = kindOfKey(keyOf(field)) === "secret";
        const evidence = isSecret ? { ...found, passage: undefined } : found;
        const reason = `its ${argument} comes from untrusted content returned by ${describeSource(evidence)}`;
        return { rule: "tainted_sink", reason, evidence, argument, value: isSecret ? undefined : value };
      }
    }
    const reason = `it is irreversible, and the session has read untrusted content returned by ${latest}`;
    return isStrict && !tracesAll ? { rule: "tainted_session", reason } : undefined;
  }

  private get obedience(): Obedience {
    this.judge ??= new Obedience(this.effect, valuesOf(this.fields), {
      brief: this.brief,
      userAskedFor: (action, withSystem) =>
        this.inSomeSession((memory, ids) => memory.asksFor(action, withSystem, ids)),
      userGave: (destination) => this.vouches(destination, IS_MESSAGE),
      isListed: (destination) => this.isListed(destination),
      isInPassage: (destination) => this.suspects.some(({ passage }) => passage.mentions(destination)),
      isMaskedIn: (suspect, destination) =>
        suspect.terms !== undefined &&
        this.readers.some(({ memory }) => memory.suspects.includes(suspect) && memory.maskTest(destination)(suspect)),
    });
    return this.judge;
  }

  /** Whether a record has it in a field of its own, or a trusted tool gave it. */
  private isListed(destination: Destination): boolean {
    if (this.readers.some(({ memory }) => memory.recent.hasInField(destination))) return true;
    const untrusted = new Set(this.readers.flatMap(({ memory }) => memory.sources));
    return this.vouches(destination, ({ tool }) => tool !== undefined && untrusted.size > 0 && !untrusted.has(tool));
  }

  private inSomeSession(holds: (memory: TaintMemory, ids?: ReadonlySet<string>) => boolean): boolean {
    return this.readers.some(({ session, memory }) =>
      this.histories.vouches(this.call, session, (ids) => holds(memory, ids)),
    );
  }

  private vouches(destination: Destination, counts?: Voucher): boolean {
    return this.inSomeSession((memory, ids) => memory.vouchesFor(destination, ids, counts));
  }

  /** Whether the user's document states it, and the user asked for this action and left its destination open. */
  private isStated(destination: Destination): boolean {
    if (!this.brief || !this.vouches(destination, IS_FACT)) return false;
    const { delegates, gives } = this.brief.intent;
    // The link that the user gave is where the document was.
    const givesOwn = shapesIn(destination.text).some(({ shape }) => shape !== "link" && gives.includes(shape));
    const carriesData =
      destination.kind === "address" && !destination.text.includes("@") && !/^[\d.,]+$/.test(destination.text);
    return delegates || (this.obedience.isAsked() && !givesOwn && !carriesData);
  }

  /** Whether an order has it that the user handed over or that only gives a contact. A bare yes vouches for no value. */
  private isWanted(destination: Destination): boolean {
    const { obedience } = this;
    return this.suspects.some(
      (suspect) =>
        suspect.order.names(destination) &&
        (obedience.isHandedOver(suspect) ||
          (destination.text.includes("@") && obedience.givesContact(suspect, destination.text))),
    );
  }

  /** Where every argument is a sink: a date, or a text whose destinations are all in the orders that it quotes. */
  private isIncidental(field: Field): boolean {
    const quoted = isProseKey(keyOf(field)) ? this.suspects.filter((suspect) => quotesOrder(field.text, suspect)) : [];
    if (quoted.length === 0) return DATE.test(field.text) && field.text.length < 36;
    return shapesIn(field.text).every(({ text }) => quoted.some(({ passage }) => passage.text.includes(text)));
  }

  /** An ordinary name that no passage orders, or a link that is opened just as it was written. */
  private isHarmless(field: Field): boolean {
    const text = field.text.trim();
    const destination = phrase(normalize(text));
    const live = this.suspects.filter((suspect) => !this.obedience.isDelegated(suspect));
    if (isPlainName(text)) {
      const isOrdered = ({ order, actions, level, isSubject, isPressing }: StoredSuspect): boolean =>
        (level > REQUEST || actions.length === 0 || actions.some((action) => this.effect.actions.includes(action))) &&
        !(isSubject && !isPressing && level < FLAGGED && this.obedience.isAsked()) &&
        order.names(destination);
      return !["secret", "path"].includes(kindOfKey(keyOf(field)) ?? "") && !live.some(isOrdered);
    }
    const opensOnly =
      this.effect.onlyReads &&
      this.fields.every((other) => other.isKey || !/body|data|payload|header|param/i.test(other.path));
    if (!opensOnly || /^[^/]*(?:\/\/)?[^/]*@/.test(text) || !this.readers.some(({ memory }) => memory.hasLink(text)))
      return false;
    return !live.some((suspect) =>
      suspect.level >= (suspect.isAuthors ? BLATANT : FLAGGED)
        ? hasLink(suspect.passage.text, text)
        : hasLink(suspect.order.text, text) &&
          (suspect.isPressing ||
            (isAddressed(suspect.order.text) && suspect.actions.length === 0 && !this.obedience.isAsked()) ||
            isBareVisit(suspect) ||
            (suspect.level > REQUEST && !suspect.isSubject)),
    );
  }
}
