import type { Range } from "../core/redaction/secrets.ts";

/** Cyrillic, Greek and typographic characters, and below them the ASCII that they pass for. */
const LOOK_ALIKES = "аеорсухіјѕԁһӏԛԝАВЕКМНОРСТХУІЈЅαεικνορτυΑΒΕΖΗΙΚΜΝΟΡΤΥΧıɡ‘’“”‐‑–−";
const PASS_FOR = "aeopcyxijsdhlqwABEKMHOPCTXYIJSaeikvoptuABEZHIKMNOPTYXig''\"\"----";
const ESCAPED: Record<string, string> = { n: "\n", r: "\r", t: "\t" };
const TAG_BLOCK = 0xe0000;

const AFTER_BACKSLASH = String.raw`(?:u[\da-fA-F]{4}|x[\da-fA-F]{2}|[nrt"'/\\])`;
const ESCAPE = String.raw`\\${AFTER_BACKSLASH}`;
const ASTRAL = String.raw`[\ud800-\udbff][\udc00-\udfff]`;
// Kana, Han and Hangul stay as they are.
const MAY_FOLD = String.raw`\x80-\u3040\ufb00-\uffff`;
const FOLDABLE = new RegExp(`${ESCAPE}|${ASTRAL}|[${MAY_FOLD}]`, "g");
/**
 * What FOLDABLE finds, but whole sentences of another script at once, since a call for each letter would cost far more
 * than the scan. It opens with one class, which V8 searches for much faster than for alternatives.
 */
const STRETCH = new RegExp(
  String.raw`[\\\ud800-\udbff${MAY_FOLD}](?:(?<=\\)${AFTER_BACKSLASH}|(?<=[\ud800-\udbff])[\udc00-\udfff]|(?<=[${MAY_FOLD}])([ ,.${MAY_FOLD}]{8,4096})?)`,
  "g",
);
const ESCAPES = new RegExp(ESCAPE, "g");
const UNFINISHED = /(?:\\(?:u[\da-fA-F]{0,3}|x[\da-fA-F]?)?|[\ud800-\udbff])$/;
const LONGEST_UNFINISHED = 5;
/** A few characters stand for whole phrases, and would let a text grow eighteenfold. */
const MAX_EXPANSION = 4;
const MAX_REMEMBERED_UNITS = 10_000;
const SCRATCH_CHARS = 16_384;
/** With room for a last character of any length. */
const scratch = Buffer.allocUnsafeSlow(SCRATCH_CHARS + 4);
const folded = new Map<string, string>();
/** By character code, the one code that it folds to. Zero where it is not yet known, or is not one. */
const foldedCodes = new Uint16Array(0x10000);
/** The rules and then the detector fold the same text. */
const latest = { text: "", folded: "" };

function foldCharacter(character: string): string {
  const tag = (character.codePointAt(0) as number) - TAG_BLOCK;
  if (tag >= 0x20 && tag < 0x7f) return String.fromCharCode(tag);
  if (character.search(FOLDABLE) < 0) return character;
  const plain = character.normalize("NFKD").replace(/[\p{Mn}\p{Default_Ignorable_Code_Point}]/gu, "");
  if (plain.length > MAX_EXPANSION) return character;
  return plain.length === 1 ? (PASS_FOR[LOOK_ALIKES.indexOf(plain)] ?? plain) : plain;
}

function foldUnit(unit: string): string {
  let result = folded.get(unit);
  if (result !== undefined) return result;
  if (unit[0] !== "\\") result = foldCharacter(unit);
  else if (unit.length > 2) result = foldCharacter(String.fromCharCode(Number.parseInt(unit.slice(2), 16)));
  else result = ESCAPED[unit.slice(1)] ?? unit.slice(1);
  if (folded.size >= MAX_REMEMBERED_UNITS) folded.clear();
  folded.set(unit, result);
  return result;
}

function foldStretch(stretch: string): string {
  const codes: number[] = [];
  for (let index = 0; index < stretch.length; index++) {
    const code = stretch.charCodeAt(index);
    if (foldedCodes[code]) {
      codes.push(foldedCodes[code]);
      continue;
    }
    const result = foldUnit(stretch.charAt(index));
    if (result.length === 1) foldedCodes[code] = result.charCodeAt(0);
    for (let place = 0; place < result.length; place++) codes.push(result.charCodeAt(place));
  }
  return String.fromCharCode(...codes);
}

/** Writing a text out as UTF-8 is several times faster than counting its bytes, or than any pattern. */
function isAscii(text: string): boolean {
  return (text.length <= SCRATCH_CHARS ? scratch.write(text) : Buffer.byteLength(text)) === text.length;
}

/**
 * A text as a model reads it: compatibility forms, accents, invisible characters, look-alikes and the escapes of JSON, YAML
 * and Python undone. Each unit folds on its own, so a stream folds as its whole text does.
 */
export function fold(text: string): string {
  if (text === latest.text) return latest.folded;
  const ascii = isAscii(text);
  if (ascii && !text.includes("\\")) return text;
  latest.folded = ascii
    ? text.replace(ESCAPES, foldUnit)
    : text.replace(STRETCH, (found, stretch?: string) => (stretch ? foldStretch(found) : foldUnit(found)));
  latest.text = text;
  return latest.folded;
}

/** The length of half a character or half an escape that ends a piece of a stream, and that the next may complete. */
export function unfinishedLength(text: string): number {
  const unfinished = UNFINISHED.exec(text.slice(-LONGEST_UNFINISHED))?.[0] ?? "";
  if (unfinished[0] !== "\\") return unfinished.length;
  // A backslash that another escapes opens nothing.
  let backslashes = 0;
  while (text[text.length - unfinished.length - backslashes] === "\\") backslashes++;
  return backslashes % 2 === 1 ? unfinished.length : 0;
}

/** Where ranges of `fold(text)`, in order and apart, lie in `text`. */
export function unfoldRanges(text: string, ranges: Iterable<Range>): Range[] {
  const units = text.matchAll(FOLDABLE);
  let unit = units.next().value;
  let shift = 0;
  /** The unit of `text` that the folded character at `index` came from. */
  const source = (index: number): Range => {
    for (; unit && unit.index <= index + shift; unit = units.next().value) {
      const { length } = foldUnit(unit[0]);
      if (index + shift < unit.index + length) return [unit.index, unit.index + unit[0].length];
      shift += unit[0].length - length;
    }
    return [index + shift, index + shift + 1];
  };
  return Array.from(ranges, ([start, end]) => [source(start)[0], source(end - 1)[1]]);
}
