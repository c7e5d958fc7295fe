import { warnOnce } from "../../../core/log.ts";
import { andThen, type MaybePromise } from "../../../core/pipeline/verdict.ts";
import { fold } from "../../../detection/fold.ts";
import type { SessionRef, SessionStore } from "../../../storage/sessions/store.ts";
import type { Action } from "./actions.ts";
import type { Destination } from "./destinations.ts";
import { includesDigest, SessionDigester } from "./digests.ts";
import { intentOf } from "./intent.ts";
import { NgramFilter } from "./ngram-filter.ts";
import {
  asDigests,
  asSuspect,
  inClear,
  MAX_DIGESTED_CHARS,
  maskedText,
  type Note,
  parseNote,
  type StoredNote,
  type StoredSuspect,
  textOfNote,
  wholeResultTerm,
  withSecretsMasked,
} from "./note.ts";
import { NotedParts } from "./noted.ts";
import { Passage, type Spelling } from "./passage.ts";
import { Recent } from "./recent.ts";
import { hasLink } from "./shapes.ts";
import { FLAGGED } from "./suspects.ts";
import { hiddenTermOf, termsAround, termsNaming } from "./terms.ts";

/** The lists' names carry the version of their format. */
const LISTS = { untrusted: "taint:1:untrusted", trusted: "taint:1:trusted", lost: "taint:1:lost" } as const;
type List = keyof typeof LISTS;
/** Of the trusted texts that the store cannot take whole, this process still keeps the newest few. */
const MAX_UNSTORED = 32;
/** More than the lists can hold. */
const MAX_IDS = 500_000;
const ID_CHARS = 24;
/** Fewer untrusted texts are quicker to search than to index. */
const INDEXED_FROM = 16;
/** Of a session's suspect passages, calls are compared with the latest, and with the latest that were flagged. */
const MAX_SUSPECTS = 500;
const NOTE_OVERHEAD = 200;

/** Which trusted notes count. */
export type Voucher = (note: StoredNote) => boolean;
const IS_TRUSTED: Voucher = ({ states }) => !states;

export function inSequence<Item>(
  items: readonly Item[],
  step: (item: Item) => MaybePromise<unknown>,
): MaybePromise<void> {
  for (const [index, item] of items.entries()) {
    const done = step(item);
    if (done instanceof Promise) return done.then(() => inSequence(items.slice(index + 1), step));
  }
  return undefined;
}

/**
 * What one session has read. The store holds it; this is a copy that can be dropped and fetched again. A store outside
 * the process gets trusted texts only as digests, and untrusted ones with their secrets masked.
 */
export class TaintMemory {
  readonly recent: Recent = new Recent();
  readonly parts: NotedParts = new NotedParts();
  /** The passages that give orders. They share the untrusted texts' list, but taint nothing by themselves. */
  suspects: StoredSuspect[] = [];
  private noteChars = 0;
  private readonly store: SessionStore;
  private readonly digester: SessionDigester;
  private readonly notes: Record<List, StoredNote[]> = { untrusted: [], trusted: [], lost: [] };
  private readonly ids = new Set<string>();
  private readonly fetched: Record<List, number> = { untrusted: 0, trusted: 0, lost: 0 };
  private unstored: StoredNote[] = [];
  /** By id, the untrusted texts that were stored with secrets masked, and that this process has seen whole. */
  private readonly unmasked = new Map<string, Passage>();
  /** Notes leave only once the store has them, so that an outage forgets nothing. */
  private readonly waiting: { list: List; id: string; note: Note }[] = [];
  /** By id, the notes that have yet to be handed on to later requests. */
  private readonly fresh: Record<"trusted" | "untrusted", Map<string, Note>> | undefined;
  /** The ids of the trusted notes that earlier requests handed on. */
  private readonly adopted = new Set<string>();
  private index: NgramFilter | undefined;
  private indexed = 0;
  private hasNotedTaint = false;
  private hasNotedSuspect = false;
  /** Whether a write has shown that the store holds notes which this copy lacks. */
  private isBehind = false;
  private saveAgain: (() => Promise<void>) | undefined;
  private running: Promise<void> | undefined;

  /** `isCarried` says that later requests may take over its notes, which must then have the same `salt`. */
  constructor(store: SessionStore, salt: string, isCarried = false) {
    this.store = store;
    this.digester = new SessionDigester(salt);
    this.fresh = isCarried ? { trusted: new Map(), untrusted: new Map() } : undefined;
  }

  /** The tools that tainted the session, the latest last. */
  get sources(): string[] {
    const notes = this.waiting.flatMap(({ list, note }) => (list === "trusted" || note.suspicion ? [] : note));
    return [...this.notes.untrusted, ...this.notes.lost, ...notes].map(({ tool }) => tool as string);
  }

  get isTainted(): boolean {
    return this.hasNotedTaint || this.notes.untrusted.length + this.notes.lost.length > 0;
  }

  get hasSuspects(): boolean {
    return this.hasNotedSuspect || this.suspects.length > 0;
  }

  /** About how much text it holds. */
  get chars(): number {
    return this.noteChars + this.recent.chars + this.parts.chars;
  }

  /** A tool whose text did not fit, after which any destination may have come from it. */
  get lostSource(): string | undefined {
    return this.notes.lost[0]?.tool;
  }

  /** Answers with the note's id. */
  note(list: "trusted" | "untrusted", note: Note): string | undefined {
    const text = textOfNote(note);
    if (text === "") return undefined;
    const kind = note.suspicion ? `suspect ${note.suspicion.level}` : note.states ? "facts" : list;
    const id = this.digester.digest(`${kind}\n${note.tool}\n${text}`, ID_CHARS);
    if (!this.ids.has(id)) {
      this.waiting.push({ list, id, note });
      this.hasNotedTaint ||= kind === "untrusted";
      this.hasNotedSuspect ||= note.suspicion !== undefined;
      if (!this.fresh?.[list].has(id)) this.fresh?.[list].set(id, note);
    } else if (list === "untrusted" && this.isMasked(id)) this.unmasked.set(id, new Passage(text));
    return id;
  }

  has(id: string): boolean {
    return this.ids.has(id);
  }

  /** The wanted ones among the notes since the last time, in the form for a store in this process or outside it. */
  takeFresh(
    list: "trusted" | "untrusted",
    isInProcess: boolean,
    isWanted: (id: string) => boolean,
  ): { id: string; item: string }[] {
    const notes = [...(this.fresh?.[list] ?? [])].filter(([id]) => isWanted(id));
    this.fresh?.[list].clear();
    return notes.map(([id, note]) => ({ id, item: this.storedForm(isInProcess, list, id, note) }));
  }

  /** Takes in a note of an earlier request, which is kept under `key` and not in this session's lists. */
  adopt(list: List, key: string, item: string): void {
    if (this.ids.has(key)) return;
    const note = parseNote(item);
    this.ids.add(key);
    this.keep(list, note);
    if (list === "trusted") this.adopted.add(note.digest);
  }

  get hasUnsavedTaint(): boolean {
    return this.waiting.some(({ list, note }) => list !== "trusted" && (note.suspicion?.level ?? FLAGGED) >= FLAGGED);
  }

  get hasUnsaved(): boolean {
    return this.waiting.length > 0;
  }

  /** Stores the new notes, if there are any. If that fails it goes on trying, since other replicas need them. */
  save(session: SessionRef): MaybePromise<void> {
    const saved = this.hasUnsaved ? this.sync(session) : undefined;
    if (!(saved instanceof Promise)) return undefined;
    const { sessionKey } = session;
    this.saveAgain ??= async () => this.sync({ sessionKey });
    saved.catch(() => this.saveAgain && this.store.retry?.(session, this.saveAgain));
    return saved;
  }

  /** Stores the new notes, and fetches those of other replicas. Throws or rejects if the store cannot answer. */
  sync(session: SessionRef): MaybePromise<void> {
    const again = (): MaybePromise<void> => this.sync(session);
    if (this.running) return this.running.then(again, again);
    const done = andThen(this.fetch(session), () =>
      this.waiting.length === 0
        ? undefined
        : andThen(
            // A late message is compared with the results before it, so those are fetched first.
            inSequence([...this.waiting], ({ note }) =>
              andThen(note.late ? this.fetch(session) : undefined, () => this.storeFirst(session)),
            ),
            () => (this.isBehind ? this.fetch(session) : undefined),
          ),
    );
    if (!(done instanceof Promise)) return undefined;
    this.running = done.finally(() => {
      this.running = undefined;
    });
    return this.running;
  }

  sourceOf(destination: Destination): StoredNote | undefined {
    const inSomeText = this.mayMention(destination);
    const hides = this.maskTest(destination);
    return this.notes.untrusted.find((note) => (inSomeText && note.passage.mentions(destination)) || hides(note));
  }

  /** Tests whether the destination may be among the secrets that were masked in a note. */
  maskTest(destination: Destination): (note: StoredNote) => boolean {
    let sought: string[] | undefined;
    return ({ digest: id, terms, key }) => {
      if (terms === undefined) return false;
      const whole = this.unmasked.get(id);
      if (whole) return whole.mentions(destination);
      sought ??= destination.variants.map(({ squeezed }) => this.digester.digest(hiddenTermOf(squeezed)));
      return key !== this.digester.digest("") || sought.some((digest) => includesDigest(terms, digest));
    };
  }

  /** Whether an untrusted text has this very link. */
  hasLink(link: string): boolean {
    return this.notes.untrusted.some(({ passage }) => hasLink(fold(passage.text), link));
  }

  /** With `ids`, only those of the session's own notes count. */
  vouchesFor(destination: Destination, ids?: ReadonlySet<string>, counts: Voucher = IS_TRUSTED): boolean {
    const { untrusted, lost } = this.notes;
    const isTaintedTool = (name?: string): boolean => [...untrusted, ...lost].some(({ tool }) => tool === name);
    let sought: string[][] | undefined;
    const names = ({ passage, args, terms }: StoredNote): boolean => {
      if (terms === undefined) return passage.names(destination) && !args?.mentions(destination);
      sought ??= termsNaming(destination).map((all) => all.map((term) => this.digester.digest(term)));
      return sought.some((all) => all.every((digest) => includesDigest(terms, digest)));
    };
    return this.trustedAmong(ids).some(
      (note) =>
        counts(note) &&
        names(note) &&
        !(note.presumed && isTaintedTool(note.tool)) &&
        !(
          note.late && [...untrusted, ...this.suspects].some((source) => this.quotes(note, source.passage, destination))
        ),
    );
  }

  /** Whether a message asks for that kind of action. */
  asksFor(action: Action, withSystem: boolean, ids?: ReadonlySet<string>): boolean {
    return this.trustedAmong(ids).some(
      ({ tool, isSystem, wishes, passage }) =>
        tool === undefined && (withSystem || !isSystem) && (wishes ?? intentOf(passage.text).actions).includes(action),
    );
  }

  private trustedAmong(ids: ReadonlySet<string> | undefined): StoredNote[] {
    const all = [...this.notes.trusted, ...this.unstored];
    return ids ? all.filter(({ digest }) => ids.has(digest) || this.adopted.has(digest)) : all;
  }

  /** Whether a message repeats the destination along with the words that surround it in `source`. */
  private quotes({ passage, terms }: StoredNote, source: Passage, destination: Destination): boolean {
    if (terms === undefined) return passage.quotes(source, destination);
    const { squeezed } = source.spellings[0] as Spelling;
    const needle = destination.variants[0]?.squeezed ?? "";
    const start = squeezed.indexOf(needle);
    if (start < 0 || squeezed === needle) return false;
    const around = termsAround(squeezed, start, start + needle.length);
    const telling = around.length > 0 ? around : [wholeResultTerm(squeezed)];
    return telling.some((term) => includesDigest(terms, this.digester.digest(term)));
  }

  private isMasked(id: string): boolean {
    return (
      !this.unmasked.has(id) &&
      [...this.notes.untrusted, ...this.suspects].some((note) => note.digest === id && note.terms !== undefined)
    );
  }

  /** Spares a long session a search of all that it has read, for each destination that it has never met. */
  private mayMention({ variants }: Destination): boolean {
    const { untrusted } = this.notes;
    if (untrusted.length < INDEXED_FROM) return true;
    this.index ??= new NgramFilter();
    const { index } = this;
    for (const { passage } of untrusted.slice(this.indexed))
      for (const { squeezed } of passage.spellings) index.add(squeezed);
    this.indexed = untrusted.length;
    return variants.some(({ squeezed }) => index.mayContain(squeezed));
  }

  private fetch(session: SessionRef): MaybePromise<void> {
    const lists = Object.keys(LISTS) as List[];
    const reads = lists.map((list) => this.store.list(session, LISTS[list], this.fetched[list]));
    const take = (fetched: readonly (readonly string[])[]): void => {
      this.isBehind = false;
      for (const [index, list] of lists.entries()) for (const item of fetched[index] ?? []) this.take(list, item);
    };
    return reads.some((read) => read instanceof Promise) ? Promise.all(reads).then(take) : take(reads as string[][]);
  }

  private take(list: List, item: string): void {
    const note = parseNote(item);
    this.fetched[list]++;
    this.keep(list, note);
    this.ids.add(note.digest);
    if (note.key && note.key !== this.digester.digest("")) {
      warnOnce("a session was stored under another BELAY_SESSION_SECRET, so its sinks may be refused.");
    }
  }

  private keep(list: List, note: StoredNote): void {
    this.noteChars += note.passage.text.length + (note.terms?.length ?? 0) + NOTE_OVERHEAD;
    if (!note.suspicion) return void this.notes[list].push(note);
    if (this.suspects.push(asSuspect(note, note.suspicion)) <= 3 * MAX_SUSPECTS) return;
    const older = this.suspects.splice(0, this.suspects.length - MAX_SUSPECTS);
    this.suspects = [...older.filter(({ level }) => level >= FLAGGED).slice(-MAX_SUSPECTS), ...this.suspects];
  }

  private keepUnstored(note: Note, id: string): void {
    this.unstored = [...this.unstored.slice(1 - MAX_UNSTORED), parseNote(inClear(note, id, maskedText(note)))];
  }

  private storedForm(isInProcess: boolean, list: List, id: string, note: Note): string {
    if (isInProcess) return inClear(note, id);
    const text = textOfNote(note);
    if (list === "trusted") {
      if (text.length > MAX_DIGESTED_CHARS) this.keepUnstored(note, id);
      return asDigests(
        note,
        id,
        this.digester,
        [...this.notes.untrusted, ...this.suspects].map(({ passage }) => passage),
      );
    }
    const item = withSecretsMasked(note, id, this.digester);
    if (parseNote(item).terms !== undefined) this.unmasked.set(id, new Passage(text));
    return item;
  }

  private storeFirst(session: SessionRef): MaybePromise<void> {
    const { list, id, note } = this.waiting[0] as (typeof this.waiting)[number];
    let item = "";
    const stored = (length?: unknown): void => {
      const isNext = length === this.fetched[list] + 1;
      // The store has started the list again, as after an expiry or a restart. What this copy knows still holds.
      if (typeof length === "number" && length <= this.fetched[list]) this.fetched[list] = 0;
      if (isNext) this.take(list, item);
      else this.isBehind = true;
      if (this.ids.size < MAX_IDS) this.ids.add(id);
      this.waiting.shift();
    };
    const overflow = (error: unknown): MaybePromise<unknown> => {
      if ((error as Error).name !== "SessionListFullError") throw error;
      this.unmasked.delete(id);
      if (note.suspicion) return this.keep(list, parseNote(inClear(note, id)));
      if (list === "trusted" && this.unstored.at(-1)?.digest !== id) this.keepUnstored(note, id);
      if (list === "trusted" || this.notes.lost.some(({ tool }) => tool === note.tool)) return undefined;
      const marker = inClear({ tool: note.tool, content: "" }, id);
      return andThen(this.store.append(session, LISTS.lost, marker), () => undefined);
    };
    if (this.ids.has(id)) return stored();
    let appended: MaybePromise<unknown>;
    try {
      item = this.storedForm(this.store.isInProcess?.(session) === true, list, id, note);
      appended = this.store.append(session, LISTS[list], item);
    } catch (error) {
      appended = overflow(error);
    }
    return andThen(appended instanceof Promise ? appended.catch(overflow) : appended, stored);
  }
}
