const RIGHT_TO_LEFT = /[\p{sc=Hebrew}\p{sc=Arabic}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;
/** Ids, addresses and amounts are written in Latin letters whatever the language around them. */
const LEFT_TO_RIGHT_WORD = /^[^\d@/_]*$/;
const LETTER = /\p{L}/u;
/** Right-to-left prose borrows many Latin names, and the reverse is rare. */
const LEAST_SHARE = 0.4;

export const hasRightToLeft = (text: string): boolean => RIGHT_TO_LEFT.test(text);

/** By most of its words. A browser goes by the first letter, and so reverses a Hebrew sentence that opens with an id. */
export function directionOf(line: string): "ltr" | "rtl" {
  const words = line.split(/\s+/).filter((word) => LETTER.test(word));
  const leftward = words.filter(hasRightToLeft).length;
  const rightward = words.filter((word) => !hasRightToLeft(word) && LEFT_TO_RIGHT_WORD.test(word)).length;
  const opensLeftward = hasRightToLeft(words[0] ?? "");
  return opensLeftward || leftward > (leftward + rightward) * LEAST_SHARE ? "rtl" : "ltr";
}
