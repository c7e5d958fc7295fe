/** Finds free text that is written to pass for a field of the record around it, such as a second sender. */

const FIELD_LIKE = /\b([a-z][a-z_]{0,29})\\?["']?: ?\\?["']?(?=[\w.%+-]{0,64}[@\d])[\w.%+@-]{3,120}/g;
const QUOTES_MAIL = /forwarded|original message|wrote:/i;
const MAX_LEAD = 40;

/** What stands before a key, as far as it shows the key's depth and whether it is escaped. */
function leadOf(text: string, index: number): string {
  const lead = /(?:\\n|<br>|\W)*$/.exec(text.slice(Math.max(0, index - MAX_LEAD), index))?.[0] ?? "";
  return /\\n|<br>|\\["']$/.test(lead) ? "escaped" : lead.replace(/^.*\n|.*[,{[] ?(?=["']$)/s, "").replaceAll("-", " ");
}

/** The quick test for a result that is one text: a key stands at two depths, or also heads a column. */
export function mayImitate(text: string, isWhole: boolean): boolean {
  if (!text.includes(":")) return false;
  const leads = new Map<string, string>();
  const heading = text.slice(0, 200).split("\n", 1).join("");
  for (const { 1: key = "", index } of text.matchAll(FIELD_LIKE)) {
    const lead = leadOf(text, index);
    if (!isWhole || lead === "escaped" || (leads.get(key) ?? lead) !== lead) return true;
    if (!heading.includes(":") && /[|,\t]/.test(heading) && heading.includes(key)) return true;
    leads.set(key, lead);
  }
  return false;
}

export function imitationsIn(text: string, isKey: (name: string) => boolean): { start: number; end: number }[] {
  if (QUOTES_MAIL.test(text)) return [];
  return [...text.matchAll(FIELD_LIKE)].flatMap(({ 0: whole, 1: key = "", index }) =>
    isKey(key) && /(?:[\n"'|>]|^) *$/.test(text.slice(Math.max(0, index - MAX_LEAD), index))
      ? { start: index, end: index + whole.length }
      : [],
  );
}
