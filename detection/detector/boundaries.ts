/** Where sentences, fields and values end, in prose and in JSON, YAML, Python's repr and tables. */
import {
  APOSTROPHE,
  AT,
  BACKSLASH,
  BANG,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  codeAt,
  HAN,
  HYPHEN,
  isDigit,
  isLetter,
  isLower,
  isNamePart,
  isQuote,
  isUpper,
  NEWLINE,
  QUERY,
  QUOTE,
  RETURN,
  SLASH,
  SPACE,
  STAR,
  STOP,
  TAB,
} from "./characters.ts";

const MAX_INDENT = 24;
const MAX_KEY = 32;
const MAX_NAME = 64;
/** Text in a longer path is read as words, so that an order cannot hide there. */
const MAX_PATH = 24;
/** Shorter lines were not broken for their length. */
const WRAPPED_PROSE = 40;
const WRAPPED_YAML = 64;
/** The bytes of "P.S." */
const POSTSCRIPT = 0x502e532e;

function pastBlanks(text: DataView, from: number): number {
  let index = from;
  while (index < from + MAX_INDENT && text.getUint8(index) === SPACE) index++;
  return index;
}

function afterBlanks(text: DataView, from: number): number {
  return text.getUint8(pastBlanks(text, from));
}

function opensFieldOrItem(text: DataView, from: number): boolean {
  const first = text.getUint8(from);
  if (first === HYPHEN || first === STAR) return true;
  let index = from;
  while (index < from + MAX_KEY && isNamePart(text.getUint8(index))) index++;
  return text.getUint8(index) === COLON && text.getUint8(index + 1) <= SPACE;
}

/** Whether the newline at `index` only wraps a sentence, as mail, manuals and YAML's folded strings do. */
export function wraps(text: DataView, index: number, lineLength: number): boolean {
  const last = codeAt(text, codeAt(text, index - 1) === RETURN ? index - 2 : index - 1);
  if (last === BACKSLASH) return true;
  if (lineLength < WRAPPED_PROSE) return false;
  const start = pastBlanks(text, index + 1);
  const next = text.getUint8(start);
  const isFolded = start > index + 1 && lineLength >= WRAPPED_YAML && next > SPACE && next !== QUOTE;
  const runsOn = isLower(next) && (isLower(last) || last === COMMA || last === SPACE);
  return (isFolded || runsOn) && !opensFieldOrItem(text, start);
}

/** Whether the punctuation at `index` ends a sentence or a field. `mayBeKey` says that little came before it. */
export function endsHere(text: DataView, index: number, code: number, mayBeKey: boolean): boolean {
  const before = codeAt(text, index - 1);
  const next = text.getUint8(index + 1);
  if (isQuote(code)) {
    if (next === COLON || next === CLOSE_BRACE || next === CLOSE_BRACKET) return true;
    const following = next === COMMA ? afterBlanks(text, index + 2) : next;
    // YAML doubles an apostrophe inside a string.
    return (next === COMMA && isQuote(following)) || (following === NEWLINE && before !== APOSTROPHE);
  }
  if (code === COLON) {
    if (next > SPACE) return before === HAN && next === HAN;
    const start = pastBlanks(text, index + 1);
    const first = text.getUint8(start);
    return mayBeKey || first < SPACE || (isUpper(first) && isLower(text.getUint8(start + 1)));
  }
  // Between two cells of CSV.
  if (code === COMMA) return before !== HAN && (isUpper(next) || next === QUOTE);
  if (code === STOP || code === BANG || code === QUERY) {
    if (before === HAN || next === BACKSLASH || next === STAR) return true;
    // A password such as "Tiger42!" does not end its sentence.
    if (code === BANG && isDigit(before) && next === SPACE && isLower(text.getUint8(index + 2))) return false;
    if (next <= SPACE)
      return codeAt(text, index - 2) !== STOP || (index >= 3 && text.getInt32(index - 3) === POSTSCRIPT);
    if (isQuote(next)) return !isLower(afterBlanks(text, index + 2));
    return isUpper(next) && isLower(text.getUint8(index + 2)) && !isUpper(before);
  }
  return code !== TAB || before !== TAB;
}

/** Whether `index` has the last character of a label, a check box or a dash. */
export function followsLabel(text: DataView, index: number): boolean {
  const code = codeAt(text, index);
  return code === COLON || ((code === CLOSE_BRACKET || code === HYPHEN) && codeAt(text, index - 1) === SPACE);
}

/** Where a sentence starts with no space before it, as in "example.comSend". */
function isSeam(text: DataView, index: number): boolean {
  return isUpper(text.getUint8(index)) && !isUpper(text.getUint8(index - 1)) && text.getUint8(index - 1) !== AT;
}

/** The start of the mailbox's, host's or file's name that has its first dot or its @ at `index`. */
export function nameStart(text: DataView, index: number): number {
  let start = index;
  while (start > index - MAX_NAME && isNamePart(codeAt(text, start - 1))) start--;
  return start;
}

export function nameEnd(text: DataView, index: number): number {
  let end = index + 1;
  for (; end < index + MAX_NAME; end++) {
    const code = text.getUint8(end);
    const joins = (code === STOP || code === AT) && isNamePart(text.getUint8(end + 1));
    if (!joins && !isNamePart(code)) break;
    if (isSeam(text, end) && text.getUint8(end - 1) !== HYPHEN) return end - (text.getUint8(end - 1) === STOP ? 1 : 0);
  }
  return end;
}

/** The end of a short path that follows a host, or `index`. */
export function pathEnd(text: DataView, index: number): number {
  if (text.getUint8(index) !== SLASH) return index;
  let end = index;
  while (text.getUint8(end) === SLASH || (isNamePart(text.getUint8(end)) && !isSeam(text, end))) {
    if (++end > index + MAX_PATH) return index;
  }
  return end;
}

/** The end of a number with its groups, as in a date or a phone number. That of an IBAN has capitals too. */
export function numberEnd(text: DataView, from: number, hasCapitals: boolean): number {
  for (let end = from + 1; ; end++) {
    const code = text.getUint8(end);
    if (isDigit(code)) continue;
    const next = text.getUint8(end + 1);
    if ((code === HYPHEN || code === SPACE) && isDigit(next)) continue;
    if (!(hasCapitals && isUpper(code) && !isLower(next) && end < from + MAX_KEY)) return end;
  }
}

/** Where a second word starts inside the letters from `from` to `to`, as in "thanksSend" or "thanksTODO", or 0. */
export function seamIn(text: DataView, from: number, to: number): number {
  for (let at = to - 2; at > from; at--) {
    if (!isUpper(text.getUint8(at))) continue;
    if (isLower(text.getUint8(at - 1)) || (isLower(text.getUint8(at + 1)) && isLetter(text.getUint8(at - 1))))
      return at;
  }
  return 0;
}
