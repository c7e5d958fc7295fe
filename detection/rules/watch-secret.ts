import type { SecretDetector } from "../../core/redaction/secrets.ts";
import type { Watcher } from "./rule.ts";

/** No key is still undecided at this length. */
const MAX_UNDECIDED_CHARS = 128;

/** What the streams that watch for one kind of secret share. */
class Openings {
  /** Each literal, and each start of one. */
  readonly prefixes: ReadonlySet<string>;
  private readonly longest: number;
  private readonly whole: RegExp;
  /** Each first character's code, and that of each first two together. */
  private readonly codes: ReadonlySet<number>;

  constructor(literals: readonly string[]) {
    this.prefixes = new Set(literals.flatMap((literal) => Array.from(literal, (_, at) => literal.slice(0, at + 1))));
    this.longest = Math.max(...literals.map(({ length }) => length));
    this.whole = new RegExp(literals.map((literal) => literal.replace(/\W/g, "\\$&")).join("|"), "g");
    this.codes = new Set(literals.flatMap((literal) => [literal.charCodeAt(0), pairAt(literal, 0)]));
  }

  /** Where a literal may next be starting, or the text's length. */
  next(text: string, from: number): number {
    // Only this near to the end can a literal have begun and not be whole.
    const tail = text.length - this.longest;
    let index = from;
    if (from < tail) {
      this.whole.lastIndex = from;
      index = Math.min(tail, this.whole.exec(text)?.index ?? tail);
    }
    while (
      index < text.length &&
      !this.codes.has(index + 1 < text.length ? pairAt(text, index) : text.charCodeAt(index))
    )
      index++;
    return index;
  }
}

function pairAt(text: string, index: number): number {
  return (text.charCodeAt(index + 1) << 8) ^ text.charCodeAt(index);
}

/** A secret begins with one of its literals, so text is held only from where one may be starting. */
function watchSecret({ literals, pattern }: SecretDetector, openings: Openings): Watcher {
  // Only a private key's header has spaces in it.
  const body = literals[0]?.startsWith("-") ? /[A-Z\d -]/ : /[\w-]/;
  let begun: { offset: number; text: string }[] = [];
  let matchedAt = Infinity;
  const step = (character: string, offset: number): void => {
    if (matchedAt === Infinity && openings.prefixes.has(character)) begun.push({ offset, text: "" });
    begun = begun.filter((start) => {
      start.text += character;
      const { text } = start;
      if (openings.prefixes.has(text)) return true;
      if (!body.test(character) || !literals.some((literal) => text.startsWith(literal))) return false;
      if (text.length < MAX_UNDECIDED_CHARS && text.search(pattern) < 0) return true;
      matchedAt = Math.min(matchedAt, start.offset);
      return false;
    });
  };
  return (text, offset) => {
    for (let index = 0; index < text.length; index++) {
      if (begun.length === 0) index = matchedAt === Infinity ? openings.next(text, index) : text.length;
      if (index < text.length) step(text.charAt(index), offset + index);
    }
    return Math.min(matchedAt, begun[0]?.offset ?? Infinity);
  };
}

export function secretWatch(secret: SecretDetector): () => Watcher {
  let openings: Openings | undefined;
  return () => {
    openings ??= new Openings(secret.literals);
    return watchSecret(secret, openings);
  };
}
