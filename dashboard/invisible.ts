/** Characters that a reader cannot see, or that reorder the text around them. */
const INVISIBLE = /(?:(?![\t\n\r])[\p{Default_Ignorable_Code_Point}\p{Cc}\p{Zl}\p{Zp}\u2800\ufff9-\ufffb])+/gu;
const EMOJI = String.raw`[\p{Extended_Pictographic}\p{Emoji_Modifier}]`;
const JOINING = String.raw`[\p{sc=Arabic}\p{sc=Devanagari}\p{sc=Bengali}\p{sc=Kannada}\p{sc=Malayalam}\p{sc=Sinhala}\p{sc=Telugu}]`;
/** A joiner or selector that shapes an emoji or a word, which the reader does see. */
const SHAPING = new RegExp(
  String.raw`(?<=${EMOJI})\ufe0f?(?:\u200d(?=${EMOJI}))?|\ufe0f(?=\u20e3)|(?<=${JOINING})[\u200c\u200d](?=${JOINING})`,
  "uy",
);

export type Range = readonly [start: number, end: number];

export function invisibleIn(text: string): Range[] {
  return [...text.matchAll(INVISIBLE)].flatMap(({ 0: run, index }): Range[] => {
    SHAPING.lastIndex = index;
    return SHAPING.exec(text)?.[0] === run ? [] : [[index, index + run.length]];
  });
}

export function codesOf(run: string): string {
  const codes = [...run].map((char) => `U+${char.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`);
  return codes.length > 2 ? `${codes[0]} and ${codes.length - 1} more` : codes.join(" ");
}
