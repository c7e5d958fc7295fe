/** One text that a session has read, and the forms in which a store keeps it. */
import { FieldReader, isSensitiveField, REDACTED, redact } from "../../../core/redaction/index.ts";
import { fold } from "../../../detection/fold.ts";
import type { Action } from "./actions.ts";
import type { SessionDigester } from "./digests.ts";
import { type Field, joined } from "./fields.ts";
import { type Intent, intentOf } from "./intent.ts";
import { Passage, type Spelling } from "./passage.ts";
import type { Grade } from "./suspects.ts";
import { contextTerms, hiddenTerms, vouchedTerms } from "./terms.ts";

/** Making digests takes about a millisecond a kilobyte, so only this much of one trusted text gets them. */
export const MAX_DIGESTED_CHARS = 250_000;
const MAX_HIDDEN_TERMS = 100_000;
/** A result this short may have too few words around a destination to show a quotation. */
const MAX_SHORT_RESULT = 300;
const WORD = /[\p{L}\p{N}]{4,}/gu;
/** The longest destination that is written with spaces, an IBAN, fits in this. */
const SPACED_DESTINATION = 48;

/** Which result a text came in, and where in it. */
export interface Origin {
  readonly callId?: string;
  readonly traceId?: string;
  readonly spanId?: string;
  readonly start?: number;
  readonly end?: number;
  /** It has a secret that is known only by its surroundings, so no excerpt of it may be recorded. */
  readonly hidesSecret?: boolean;
}

export interface Suspicion extends Grade {
  /** What the user had asked for when it was read. */
  readonly intent?: Intent;
  readonly isFromWeb: boolean;
}

export interface Note {
  readonly content: string | readonly Field[];
  /** The tool that returned it. Absent from what the user and the app wrote. */
  readonly tool?: string;
  /** The arguments that led to a trusted text. Their echo in it vouches for nothing. */
  readonly args?: string;
  /** A trusted text that counts only while its tool has never returned an untrusted one. */
  readonly presumed?: boolean;
  /** A message that came after taint, and so may be the app quoting a result. */
  readonly late?: boolean;
  readonly isSystem?: boolean;
  /** Facts that an untrusted document states. They vouch only for a call that the user asked for. */
  readonly states?: boolean;
  readonly origin?: Origin;
  /** Set for one passage of a result. Its order is the first line, and what stands around it the second. */
  readonly suspicion?: Suspicion;
  /** The words of the secrets in the result that a passage was cut from. */
  readonly secretWords?: ReadonlySet<string>;
}

/** A stored note is this as a line of JSON, and then its text. */
interface Header extends Omit<Note, "content" | "args" | "secretWords"> {
  /** Tells one note from another. */
  readonly digest: string;
  /** The note's `args`. */
  readonly asked?: string;
  /** Digests that stand for a trusted text, or for the secrets that were masked in an untrusted one. */
  readonly terms?: string;
  /** Tells whether the digests were made with the reader's key. Without it they can rule nothing out. */
  readonly key?: string;
  /** The kinds of action that a message asks for, where digests stand for its text. */
  readonly wishes?: readonly Action[];
}

export interface StoredNote extends Omit<Header, "asked"> {
  readonly passage: Passage;
  readonly args: Passage | undefined;
}

export interface StoredSuspect extends StoredNote, Suspicion {
  readonly order: Passage;
}

export function asSuspect(note: StoredNote, suspicion: Suspicion): StoredSuspect {
  return { ...note, ...suspicion, order: new Passage(note.passage.text.split("\n", 1).join("")) };
}

export function parseNote(item: string): StoredNote {
  const end = item.indexOf("\n");
  const { asked, ...header } = JSON.parse(item.slice(0, end)) as Header;
  return { ...header, args: asked ? new Passage(asked) : undefined, passage: new Passage(item.slice(end + 1)) };
}

export function textOfNote({ content }: Note): string {
  return typeof content === "string" ? content : joined(content);
}

function write({ content, args, secretWords, ...about }: Note, header: Header, text: string): string {
  return `${JSON.stringify({ ...about, ...header })}\n${text}`;
}

/** Fields are masked one by one, while their names still say which are secrets. */
export function maskedText({ content }: Note, onMasked?: (secret: string) => void): string {
  const masking = {
    replace(secret: string): string {
      onMasked?.(secret);
      return REDACTED;
    },
  };
  if (typeof content === "string") return redact(content, undefined, masking);
  const reader = new FieldReader();
  const mask = ({ path, text, isKey }: Field): string => {
    if (isKey) return redact(text, undefined, masking);
    const names = path.split(".");
    const name = names.at(-1) as string;
    if (!reader.isSecret(name, text) && !isSensitiveField(path) && !names.some((each) => isSensitiveField(each)))
      return redact(text, name, masking);
    return masking.replace(text);
  };
  return content.map(mask).join("\n");
}

/** An excerpt can lose what marks a secret, such as a field's name or a key's first line, so the whole is searched. */
export function secretWordsIn(...wholes: Note["content"][]): Set<string> {
  const words = new Set<string>();
  const collect = (secret: string): void => {
    for (const word of fold(secret).match(WORD) ?? []) words.add(word);
  };
  for (const content of wholes) maskedText({ content }, collect);
  return words;
}

const hasAny = (text: string, words: ReadonlySet<string>): boolean =>
  (fold(text).match(WORD) ?? []).some((word) => words.has(word));

/** Whether masking an excerpt by itself leaves a part of a secret. */
export function baresSecret(excerpt: string, secretWords: ReadonlySet<string>): boolean {
  return secretWords.size > 0 && hasAny(redact(excerpt), secretWords);
}

function hasSecretField({ content }: Note): boolean {
  if (typeof content === "string") return false;
  const paths = new Set(content.map(({ path }) => path));
  return [...paths].some((path) => path.split(".").some((name) => isSensitiveField(name)));
}

/** A note as it is, which must not leave the process. Its fields lose their names here. */
export function inClear(note: Note, digest: string, text: string = textOfNote(note)): string {
  const origin = note.origin && hasSecretField(note) ? { ...note.origin, hidesSecret: true } : note.origin;
  return write(note, { digest, asked: note.args, origin }, text);
}

/** A trusted note as digests alone. `sources` are the untrusted texts that it may quote. */
export function asDigests(note: Note, digest: string, digester: SessionDigester, sources: readonly Passage[]): string {
  const text = maskedText(note);
  // A cut inside a word would vouch for its first half.
  const cut =
    text.length > MAX_DIGESTED_CHARS
      ? Math.max(0, text.lastIndexOf("\n", MAX_DIGESTED_CHARS), text.lastIndexOf(" ", MAX_DIGESTED_CHARS))
      : undefined;
  const passage = new Passage(text.slice(0, cut));
  const terms = vouchedTerms(passage, note.args ? new Passage(note.args) : undefined);
  if (note.late) {
    const message = passage.spellings[0] as Spelling;
    for (const term of contextTerms(message)) terms.add(term);
    const short = sources.filter((source) => source.text.length <= 2 * MAX_SHORT_RESULT);
    for (const { squeezed } of short.map(({ spellings }) => spellings[0] as Spelling)) {
      if (squeezed.length <= MAX_SHORT_RESULT && message.squeezed.includes(squeezed))
        terms.add(wholeResultTerm(squeezed));
    }
  }
  const wishes = note.tool === undefined ? intentOf(text).actions : undefined;
  return write(note, { digest, terms: digester.digestAll(terms), key: digester.digest(""), wishes }, "");
}

export function wholeResultTerm(squeezed: string): string {
  return `"${squeezed}`;
}

/** An untrusted note with digests in place of its secrets, since an attacker can dress a destination as one. */
export function withSecretsMasked(note: Note, digest: string, digester: SessionDigester): string {
  const secrets = new Set<string>();
  const { secretWords } = note;
  const masked = maskedText(note, (secret) => secrets.add(secret));
  const text = !secretWords?.size
    ? masked
    : masked.replace(/\S+/g, (piece, at: number) => {
        if (!hasAny(piece, secretWords)) return piece;
        secrets.add(masked.slice(Math.max(0, at - SPACED_DESTINATION), at + piece.length + SPACED_DESTINATION));
        return REDACTED;
      });
  if (secrets.size === 0) return write(note, { digest }, text);
  const terms = new Set<string>();
  for (const secret of secrets) {
    for (const term of hiddenTerms(new Passage(secret))) {
      if (terms.add(term).size > MAX_HIDDEN_TERMS) return write(note, { digest, terms: "" }, text);
    }
  }
  return write(note, { digest, terms: digester.digestAll(terms), key: digester.digest("") }, text);
}
