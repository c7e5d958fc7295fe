/** Search compares folded texts, so that a text is found as people type it. The dashboard imports this file. */

const NOT_ASCII = /[^\0-\x7f]/;
/** Invisible characters, and the dot that lower case leaves of a Turkish capital İ. */
const IGNORED = /\p{Default_Ignorable_Code_Point}|(?<=i)\u0307/gu;
const QUOTES = /[‘’‚‛“”„‟«»‹›′ʼ]/g;
const DASHES = /[\p{Pd}−]/gu;
/** Markdown's emphasis. An underscore inside a word is a name's, and a star between digits multiplies. */
const EMPHASIS = /`+|~~|\*\*+|\*(?:(?!\d)|(?<!\d\*))|_(?:(?<![a-z\d_]_)_*|(?<!__)_*(?![a-z\d_]))/g;

/** Folding copies a text a dozen times, so a long one is folded in parts. No rule reaches across two plain letters. */
const PART_CHARS = 32_000;
const PLAIN_PAIR = /[a-z\d\u0430-\u044f\u4e00-\u9fff]{2}/g;

function foldPart(text: string): string {
  let plain = text.toLowerCase();
  if (NOT_ASCII.test(plain)) {
    // By way of capitals, "ß" becomes "ss".
    const cased = plain.replaceAll("´", "'").normalize("NFKC").toUpperCase().toLowerCase().replaceAll("ς", "σ");
    plain = cased.replace(IGNORED, "").normalize("NFC").replace(QUOTES, "'").replace(DASHES, "-");
  }
  return plain
    .replace(EMPHASIS, "")
    .replaceAll('"', "'")
    .replace(/[^\S ]\s*| \s+/g, " ")
    .replace(/ -[ -]*|-[ -]+/g, "-");
}

/**
 * The text without regard to case, kind of quote or dash, spacing or emphasis. Fold a query with `foldQuery`, and look
 * for it with `includes`. A change here needs a migration that empties the text index.
 */
export function fold(text: string): string {
  let [folded, start] = ["", 0];
  while (text.length - start > PART_CHARS) {
    PLAIN_PAIR.lastIndex = start + PART_CHARS;
    if (!PLAIN_PAIR.test(text)) break;
    const end = PLAIN_PAIR.lastIndex - 1;
    folded += foldPart(text.slice(start, end));
    start = end;
  }
  return folded + foldPart(text.slice(start));
}

export const foldQuery = (query: string): string => fold(query.replaceAll("\0", "")).trim();
