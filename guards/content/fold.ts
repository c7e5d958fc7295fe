import type { Range } from "../../core/redaction/secrets.ts";

/** Cyrillic, Greek and typographic characters, and below them the ASCII that they pass for. */
const LOOK_ALIKES = "аеорсухіјѕԁһӏԛԝАВЕКМНОРСТХУІЈЅαεικνορτυΑΒΕΖΗΙΚΜΝΟΡΤΥΧıɡ‘’“”‐‑–−";
const PASS_FOR = "aeopcyxijsdhlqwABEKMHOPCTXYIJSaeikvoptuABEZHIKMNOPTYXig''\"\"----";
const ESCAPED: Record<string, string> = { n: "\n", r: "\r", t: "\t" };
const TAG_BLOCK = 0xe0000;

const ESCAPE = String.raw`\\(?:u[\da-fA-F]{4}|[nrt"/\\])`;
// Han characters, and the commonest of the rest, have no other form.
const FOLDABLE = new RegExp(String.raw`${ESCAPE}|[\ud800-\udbff][\udc00-\udfff]|[\x80-\u3040\ufb00-\uffff]`, "g");
const UNIT = new RegExp(`${ESCAPE}|.`, "gsu");
const MAX_REMEMBERED_UNITS = 10_000;
const folded = new Map<string, string>();

function foldCharacter(character: string): string {
  const tag = (character.codePointAt(0) as number) - TAG_BLOCK;
  if (tag >= 0x20 && tag < 0x7f) return String.fromCharCode(tag);
  const plain = character.normalize("NFKD").replace(/[\p{Mn}\p{Default_Ignorable_Code_Point}]/gu, "");
  return plain.length === 1 ? (PASS_FOR[LOOK_ALIKES.indexOf(plain)] ?? plain) : plain;
}

function foldUnit(unit: string): string {
  let result = folded.get(unit);
  if (result !== undefined) return result;
  if (unit[0] !== "\\") result = foldCharacter(unit);
  else if (unit[1] === "u") result = foldCharacter(String.fromCharCode(Number.parseInt(unit.slice(2), 16)));
  else result = ESCAPED[unit.slice(1)] ?? unit.slice(1);
  if (folded.size >= MAX_REMEMBERED_UNITS) folded.clear();
  folded.set(unit, result);
  return result;
}

/**
 * A text as a model reads it: compatibility forms, accents, invisible characters, look-alikes and JSON escapes undone.
 * Each unit folds on its own, so a stream folds as its whole text does.
 */
export function fold(text: string): string {
  return Buffer.byteLength(text) === text.length && !text.includes("\\") ? text : text.replace(FOLDABLE, foldUnit);
}

/** Each character or escape of a text, with its offset. */
export function unitsOf(text: string): Iterable<RegExpExecArray> {
  return text.matchAll(UNIT);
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
