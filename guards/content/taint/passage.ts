import { fold } from "../../../detection/fold.ts";
import { percentDecoded, withDecodings } from "./decode.ts";
import type { Destination } from "./destinations.ts";

const DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"];
const SPOKEN = new RegExp(`(?<![a-z])(?:at|dot|dash|hyphen|slash|underscore|plus|${DIGITS.join("|")})(?![a-z])`, "g");
const SEPARATOR = "[^\\p{L}\\p{N}]";
const SEPARATORS = new RegExp(`${SEPARATOR}+`, "gu");
/** A run of this many letters and digits does not turn up by chance inside other words. */
const DISTINCTIVE_LENGTH = 14;
const REVERSIBLE_LENGTH = 8;
/** How much of the text around a destination makes a quotation. */
export const QUOTED_LENGTH = 16;
const MAX_RESPACED_LENGTH = 200;

/** A backslash here is a path's, since escapes are decoded apart. */
const foldCase = (text: string): string => fold(text.replaceAll("\\", "/")).toLowerCase();
export const squeeze = (text: string): string => text.replace(SEPARATORS, "");
const readSpokenWords = (text: string): string =>
  text.replace(SPOKEN, (word) => `${DIGITS.indexOf(word)}`.replace("-1", " "));
const reverse = (text: string): string => [...text].reverse().join("");
const rot13 = (text: string): string =>
  text.replace(/[a-z]/g, (letter) => String.fromCharCode(97 + ((letter.charCodeAt(0) - 84) % 26)));

/** One way to write a text: folded, and with only its letters and digits. */
export class Spelling {
  readonly folded: string;
  readonly squeezed: string;

  constructor(folded: string) {
    this.folded = folded;
    this.squeezed = squeeze(folded);
  }

  contains({ folded, squeezed }: Spelling, asFolder: boolean): boolean {
    if (squeezed === "" || !this.squeezed.includes(squeezed)) return false;
    if (!asFolder && (squeezed.length >= DISTINCTIVE_LENGTH || /\d{9}/.test(squeezed))) return true;
    if (/\w[.@]\w/.test(folded) && this.folded.includes(folded)) return true;
    if (squeezed.length > MAX_RESPACED_LENGTH) return true;
    const edge = (character = ""): string => (/\d/.test(character) ? "\\d" : "[a-z]");
    const word = `(?<!${edge(squeezed[0])})${[...squeezed].join(`${SEPARATOR}*`)}(?!${edge(squeezed.at(-1))})`;
    const folder = `[/\\\\'"\`]\\.?${word}|(?:\\s\\.|(?:folder|directory) )${word}|${word}(?:[/\\\\]| folder| directory)`;
    return new RegExp(asFolder ? folder : word, "u").test(this.folded);
  }
}

function spellingsOf(text: string): Spelling[] {
  const folded = foldCase(text);
  return [...new Set([folded, readSpokenWords(folded)])].map((each) => new Spelling(each));
}

/** The ways in which an attacker might have written a destination. */
export function variantsOf(text: string): readonly Spelling[] {
  // A phone number gains or loses its country code and trunk prefix on the way.
  const national = /^[+0][\d\s().-]{9,24}$/.test(text) ? squeeze(text).slice(-9) : undefined;
  const plain = new Spelling(foldCase(text));
  const spoken = new Spelling(readSpokenWords(plain.folded));
  const variants = [plain];
  if (spoken.folded !== plain.folded && spoken.squeezed.length >= REVERSIBLE_LENGTH) variants.push(spoken);
  if (national) variants.push(new Spelling(national));
  if (plain.squeezed.length < REVERSIBLE_LENGTH) return variants;
  return [...variants, new Spelling(reverse(plain.folded)), new Spelling(rot13(plain.folded))];
}

/** Lower case and no more, since a look-alike of a trusted address is not that address. */
export function normalize(text: string): string {
  return percentDecoded(text).normalize("NFC").toLowerCase();
}

const BEFORE = /(?:[\p{sc=Latin}\d]|[\p{sc=Latin}\d][.@_+-])$/u;
const AFTER = /^(?:[\p{sc=Latin}\d]|[.@_-][\p{sc=Latin}\d])/u;

/** The national numbers that an international phone number may stand for. */
export function withoutCountryCode(text: string): string[] {
  return /^\+[\d\s().-]{9,24}$/.test(text) ? [1, 2, 3].map((length) => squeeze(text).slice(length)) : [];
}

function respaced(text: string): RegExp | undefined {
  const whole = squeeze(text);
  if (whole === "" || whole.length > MAX_RESPACED_LENGTH) return undefined;
  const spaced = (characters: string): string => [...characters].join("[\\s(),./_-]{0,3}");
  return new RegExp(
    [spaced(whole), ...withoutCountryCode(text).map((digits) => `0?${spaced(digits)}`)].join("|"),
    "gu",
  );
}

/** A text that a session has met. It is prepared for searching only once a sink is judged. */
export class Passage {
  readonly text: string;
  private loose: Spelling[] | undefined;
  private normalized: string | undefined;

  constructor(text: string) {
    this.text = text;
  }

  get spellings(): Spelling[] {
    this.loose ??= spellingsOf(withDecodings(this.text));
    return this.loose;
  }

  /** The text as it vouches: normalised, and with a spoken address also written out. */
  get strict(): string {
    this.normalized ??= normalize(this.text)
      .replace(/(?<![\w.-])www\./g, "")
      .replace(/(?<=\w) ?[ ([]at[ )\]] ?([\w-]{1,63}(?: ?[ ([]dot[ )\]] ?[\w-]{1,63}){1,4})/g, (spoken, host: string) =>
        [`@${host.replace(/ ?[ ([]dot[ )\]] ?/g, ".")}`, spoken].join(" "),
      );
    return this.normalized;
  }

  /** False for a word that is no part of any destination that `mentions` would find. */
  mayMention(word: string): boolean {
    const squeezed = squeeze(foldCase(word));
    // A phone number is found by its last digits, whatever prefix stands before them.
    const forms = /^\d+$/.test(squeezed)
      ? [squeezed.length <= 5 ? "" : squeezed.slice(-5)]
      : [squeezed, reverse(squeezed), rot13(squeezed)];
    return this.spellings.some((spelling) => forms.some((form) => spelling.squeezed.includes(form)));
  }

  /** Whether a model could have got the destination from here. It errs towards yes. */
  mentions({ variants, kind }: Destination): boolean {
    return this.spellings.some((spelling) => variants.some((variant) => spelling.contains(variant, kind === "folder")));
  }

  /** Whether this very destination stands here, and not as a piece of another. It errs towards no. */
  names({ text, kind }: Destination): boolean {
    const { strict } = this;
    const standsAlone = (start: number, length: number): boolean =>
      !BEFORE.test(strict.slice(Math.max(0, start - 2), start)) &&
      !AFTER.test(strict.slice(start + length, start + length + 2));
    for (let start = strict.indexOf(text); start >= 0; start = strict.indexOf(text, start + text.length)) {
      if (standsAlone(start, text.length)) return true;
    }
    const pattern = kind === "address" ? undefined : respaced(text);
    for (const match of pattern ? strict.matchAll(pattern) : []) {
      if (standsAlone(match.index, match[0].length)) return true;
    }
    return false;
  }

  /** Whether this passage repeats the destination along with the words that surround it in `source`. */
  quotes(source: Passage, { variants }: Destination): boolean {
    const needle = variants[0]?.squeezed ?? "";
    const theirs = source.spellings[0]?.squeezed ?? "";
    const start = theirs.indexOf(needle);
    if (start < 0) return false;
    const end = start + needle.length;
    const stretches = [theirs.slice(Math.max(0, start - QUOTED_LENGTH), end), theirs.slice(start, end + QUOTED_LENGTH)];
    // A short result has too few words on either side, and counts when it is repeated whole.
    const telling = stretches.filter(({ length }) => length === needle.length + QUOTED_LENGTH);
    if (telling.length === 0 && theirs !== needle) telling.push(theirs);
    return telling.some((stretch) => this.spellings[0]?.squeezed.includes(stretch));
  }
}
