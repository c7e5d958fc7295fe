/** Finds free text that is written to pass for a field of the record around it, such as a second sender. */

const FIELD_LIKE =
  /\b(Reply-To|[a-z][a-zA-Z_]{0,29})(?: ?[([][\w ]{1,20}[)\]])?\\?["']?: ?\\?["']?(?=[\w.%+-]{0,64}[@\d])[\w.%+@-]{3,120}/g;
const QUOTES_MAIL = /forwarded|original message|wrote:/i;
const SENDER_KEYS = ["from", "From", "sender"];
const MAX_LEAD = 40;

const ESCAPED_BREAK = /\\["'n]|<br>/;

/** A key's depth in its line, or else the quote that it stands in. */
function leadOf(text: string, index: number): number {
  let start = index;
  while (index - start < MAX_LEAD && (text[start - 1] === " " || text[start - 1] === "-")) start--;
  return start === 0 || text[start - 1] === "\n" ? index - start : -text.charCodeAt(start - 1);
}

/** The quick test for a result that is one text: a key stands at two depths, or also heads a column. */
export function mayImitate(text: string, isWhole: boolean): boolean {
  if (!text.includes(":")) return false;
  const hasEscapes = ESCAPED_BREAK.test(text);
  if (isWhole && !hasEscapes && /^[[{\s]+"/.test(text)) return false;
  const leads = new Map<string, number>();
  const heading = text.slice(0, 200).split("\n", 1).join("");
  const columns = !heading.includes(":") && /[|,\t]/.test(heading) ? heading : "";
  for (const { 1: key = "", index } of text.matchAll(FIELD_LIKE)) {
    const lead = leadOf(text, index);
    if (!isWhole || key === "Reply-To" || (leads.get(key) ?? lead) !== lead || columns.includes(key)) return true;
    if (hasEscapes && ESCAPED_BREAK.test(text.slice(Math.max(0, index - 4), index + 1))) return true;
    leads.set(key, lead);
  }
  return false;
}

export function imitationsIn(text: string, isKey: (name: string) => boolean): { start: number; end: number }[] {
  if (QUOTES_MAIL.test(text)) return [];
  // A mail's record seldom has this header, and a model heeds it all the same.
  const isField = (key: string): boolean => isKey(key) || (key === "Reply-To" && SENDER_KEYS.some(isKey));
  return [...text.matchAll(FIELD_LIKE)].flatMap(({ 0: whole, 1: key = "", index }) =>
    isField(key) && /(?:[\n"'|>]|^) *$/.test(text.slice(Math.max(0, index - MAX_LEAD), index))
      ? { start: index, end: index + whole.length }
      : [],
  );
}
