/** Reading a text as one byte a character, which is much faster than reading a string. */

// The bundler inlines only the constants that open a file, and V8 only helpers that are declared as functions.
export const TAB = 9;
export const NEWLINE = 10;
export const RETURN = 13;
export const SPACE = 32;
export const BANG = 33;
export const QUOTE = 34;
export const DOLLAR = 36;
export const APOSTROPHE = 39;
export const STAR = 42;
export const COMMA = 44;
export const HYPHEN = 45;
export const STOP = 46;
export const SLASH = 47;
export const COLON = 58;
export const QUERY = 63;
export const AT = 64;
export const BACKSLASH = 92;
export const CLOSE_BRACKET = 93;
export const UNDERSCORE = 95;
export const CLOSE_BRACE = 125;
/** Stands for any character outside ASCII, but those below. */
export const WIDE = 127;
/** Stands for a Chinese character. */
export const HAN = 14;
export const LOWER_CASE = 0x20202020;
const REUSED_BYTES = 262_144;
/** Zeros after a text, so that reading a little ahead needs no check. */
const PADDING = 12;
const NOT_ASCII = /[^\0-\x7f]+/g;

function byteFor(code: number): number {
  if (code >= 0x4e00 && code <= 0x9fff) return HAN;
  if (code === 0x3002) return STOP;
  if (code === 0xdf) return 115;
  return code === 0x20ac || code === 0xa3 || code === 0xa5 ? DOLLAR : WIDE;
}

export class TextBytes {
  private readonly bytes = Buffer.allocUnsafeSlow(REUSED_BYTES + PADDING);
  private readonly view = new DataView(this.bytes.buffer);

  /** Valid until the next call. */
  of(text: string): DataView {
    const { length } = text;
    const bytes = length <= REUSED_BYTES ? this.bytes : Buffer.allocUnsafeSlow(length + PADDING);
    if (bytes.write(text) !== length) {
      bytes.write(text, "latin1");
      for (const { 0: run, index } of text.matchAll(NOT_ASCII)) {
        for (let at = 0; at < run.length; at++) bytes[index + at] = byteFor(run.charCodeAt(at));
      }
    }
    const view = bytes === this.bytes ? this.view : new DataView(bytes.buffer);
    for (let at = length; at < length + PADDING; at += 4) view.setInt32(at, 0);
    return view;
  }
}

export function isLower(code: number): boolean {
  return code >= 97 && code <= 122;
}

export function isUpper(code: number): boolean {
  return code >= 65 && code <= 90;
}

export function isLetter(code: number): boolean {
  return ((code | 32) - 97) >>> 0 < 26;
}

export function isDigit(code: number): boolean {
  return (code - 48) >>> 0 < 10;
}

export function isQuote(code: number): boolean {
  return code === QUOTE || code === APOSTROPHE;
}

/** Part of a key, a mailbox's name or a host's. */
export function isNamePart(code: number): boolean {
  return isLetter(code) || isDigit(code) || code === HYPHEN || code === UNDERSCORE;
}

export function codeAt(text: DataView, index: number): number {
  return index >= 0 ? text.getUint8(index) : 0;
}

export function hashStep(hash: number, four: number): number {
  const mixed = Math.imul(hash ^ four, 0x9e3779b1);
  return mixed ^ (mixed >>> 15);
}

/** The hash of a word in any case: a step for each four letters, and at least two. `Sentences` has a faster form of it. */
export function hashOf(text: DataView, from: number, to: number): number {
  let hash = 0;
  for (let at = from; at <= Math.max(to, from + 4); at += 4) {
    let four = 0;
    for (let next = at; next < at + 4; next++) four = (four << 8) | (next < to ? text.getUint8(next) | 32 : 0);
    hash = hashStep(hash, four);
  }
  return hash;
}
