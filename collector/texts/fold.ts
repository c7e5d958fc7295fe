/** Search compares folded texts, so that a text is found as people type it. The dashboard imports this file. */

const NOT_ASCII = /[^\0-\x7f]/;
/** Invisible characters, and the dot that lower case leaves of a Turkish capital İ. */
const IGNORED = /\p{Default_Ignorable_Code_Point}|(?<=i)\u0307/gu;
const QUOTES = /[‘’‚‛“”„‟«»‹›′ʼ]/g;
const DASHES = /[\p{Pd}−]/gu;
/** Markdown's emphasis. An underscore inside a word is a name's, and a star between digits multiplies. */
const EMPHASIS = /`+|~~|\*\*+|\*(?:(?!\d)|(?<!\d\*))|_(?:(?<![a-z\d_]_)_*|(?<!__)_*(?![a-z\d_]))/g;

/**
 * The text without regard to case, kind of quote or dash, spacing or emphasis. Fold a query with `foldQuery`, and look
 * for it with `includes`. A change here needs a migration that empties the text index.
 */
export function fold(text: string): string {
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

export const foldQuery = (query: string): string => fold(query.replaceAll("\0", "")).trim();
