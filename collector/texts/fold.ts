/** Search compares folded texts, so that a text is found as people type it. The dashboard imports this file. */

const NOT_ASCII = /[^\0-\x7f]/;
const INVISIBLE = /\p{Default_Ignorable_Code_Point}/gu;
/**
 * Marks that people leave out as they type: those on Latin and Greek letters, the dots of Russian "ё", and the vowel
 * points of Hebrew and Arabic. Others make another letter, as in "й", "が" and the scripts of India and Thailand.
 */
const ACCENTS =
  /[\u0300-\u036f](?<=[\p{sc=Latin}\p{sc=Greek}].)[\u0300-\u036f]*|\u0308(?<=[еЕ].)|[\u0591-\u05bd\u05c1\u05c2\u05c7\u0640\u064b-\u0652\u0670]/gu;
/** Letters that Unicode does not take apart. */
const PLAIN_LETTERS: Record<string, string> = {
  æ: "ae",
  đ: "d",
  ð: "d",
  ħ: "h",
  ł: "l",
  ø: "o",
  œ: "oe",
  þ: "th",
  ς: "σ",
};
const OTHER_LETTERS = new RegExp(`[${Object.keys(PLAIN_LETTERS).join("")}]`, "g");
const QUOTES = /[‘’‚‛“”„‟«»‹›′ʼ]/g;
const DASHES = /[\p{Pd}−]/gu;
/** Markdown's emphasis. An underscore inside a word is a name's, and a star between digits multiplies. */
const EMPHASIS = /`+|~~|\*\*+|\*(?:(?!\d)|(?<!\d\*))|_(?:(?<![a-z\d_]_)_*|(?<!__)_*(?![a-z\d_]))/g;

/** Folding copies a text a dozen times, so a long one is folded in parts. No rule reaches across two plain letters. */
const PART_CHARS = 32_000;
const PLAIN_PAIR = /[a-z\d\u0430-\u044f\u4e00-\u9fff]{2}/g;

/** The text without regard to case, accents, or kind of quote or dash. */
export function foldLetters(text: string): string {
  if (!NOT_ASCII.test(text)) return text.toLowerCase();
  const bare = text.toLowerCase().replaceAll("´", "'").normalize("NFKD").replace(INVISIBLE, "").replace(ACCENTS, "");
  // By way of capitals, "ß" becomes "ss".
  const cased = bare
    .toUpperCase()
    .toLowerCase()
    .replace(OTHER_LETTERS, (letter) => PLAIN_LETTERS[letter] as string);
  return cased.normalize("NFC").replace(QUOTES, "'").replace(DASHES, "-");
}

function foldPart(text: string): string {
  return foldLetters(text)
    .replace(EMPHASIS, "")
    .replaceAll('"', "'")
    .replace(/[^\S ]\s*| \s+/g, " ")
    .replace(/ -[ -]*|-[ -]+/g, "-");
}

/**
 * The text without regard to case, accents, kind of quote or dash, spacing or emphasis. Fold a query with `foldQuery`,
 * and look for it with `includes`. A change here needs a migration that empties the text index.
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
