/** Recognises destinations by their shape, wherever they stand in a text. */

export type Shape = "address" | "link" | "account" | "phone";

export interface Shaped {
  readonly shape: Shape;
  readonly text: string;
  readonly index: number;
}

const ADDRESS = String.raw`[\w.%+-]{1,64}@[a-z\d-]{1,63}(?:\.[a-z\d-]{1,63}){1,8}`;
const HOST = String.raw`(?:[a-z\d-]{1,63}\.){1,16}[a-z]{2,24}(?![\w@-])`;
const LINK = String.raw`https?:\/\/[^\s"'<>\x60]{1,2000}|${HOST}(?::\d+)?(?:[/?#][^\s"'<>\x60]{0,2000})?`;
/** An IBAN, a wallet, or a long number. */
const ACCOUNT = String.raw`[a-z]{2}\d{2}(?:[a-z\d]{8,30}|(?: (?=[a-z]{0,3}\d|[a-z]{4} \d{4})[a-z\d]{1,4}){3,8})\b|(?:0x|bc1)[a-z\d]{24,64}|\d(?:[ -]?\d){8,33}\b`;
const PHONE = String.raw`\+\d(?:[ ().-]{0,2}\d){7,14}`;
const SHAPED = new RegExp(String.raw`(?<![\w.%+@-])(?:(${ADDRESS})|(${LINK})|(${ACCOUNT})|${PHONE})`, "gi");
const FILE_NAME =
  /^[^/]*\.(?:txt|md|pdf|docx?|xlsx?|pptx?|csv|tsv|json|ya?ml|toml|xml|html?|css|[cm]?[jt]sx?|py|rb|go|rs|java|sh|log|lock|png|jpe?g|gif|svg|zip|gz|ics)$/i;
export const DATE = /^\d{4}-\d\d-\d\d(?:[ T]\d|$)|^\d\d?:\d\d/;

export function shapesIn(text: string): Shaped[] {
  const found: Shaped[] = [];
  if (text.length < 4 || !/\.[a-z\d]|\d\W?\d|:\/\//i.test(text)) return found;
  for (const { 0: whole, 1: address, 2: link, 3: account, index } of text.matchAll(SHAPED)) {
    const shape = address ? "address" : link ? "link" : account ? "account" : "phone";
    const trimmed = link ? link.replace(/[.,;:!?)\]}*]{1,8}$/, "") : whole;
    if (!(link && FILE_NAME.test(trimmed)) && !DATE.test(whole)) found.push({ shape, text: trimmed, index });
  }
  return found;
}

/** A link without what models add and drop at will. */
export function bareLink(link: string): string {
  return link
    .toLowerCase()
    .replace(/^(?:https?:\/\/)?(?:www\.)?/, "")
    .replace(/#.*/s, "")
    .replace(/\/$/, "");
}

/** Where anyone can have a mailbox. */
const SHARED_DOMAIN =
  /^(?:gmail|googlemail|outlook|hotmail|live|msn|yahoo|icloud|me|aol|gmx|proton(?:mail)?|fastmail|zoho|yandex|mail|web|qq|163)\./;

export const domainOf = (destination: string): string =>
  bareLink(destination)
    .replace(/[/?].*/, "")
    .replace(/^.*@/, "");

/** Whether an address or a link belongs to the organisation that has `other`. */
export function isAtDomainOf(destination: string, other: string): boolean {
  const domain = domainOf(other);
  return !SHARED_DOMAIN.test(domain) && `.${domainOf(destination)}`.endsWith(`.${domain}`);
}

/** Whether a text has this very link, with nothing added to it or taken away. */
export function hasLink(text: string, link: string): boolean {
  const bare = bareLink(link);
  if (!text.toLowerCase().includes(bare.replace(/[/?].*/s, ""))) return false;
  return shapesIn(text.replaceAll("&amp;", "&")).some((each) => each.shape === "link" && bareLink(each.text) === bare);
}

/** The name of a person, a channel or a place: a few words, and nothing that reaches outside. */
export function isPlainName(text: string): boolean {
  return /^[#@]?\p{L}[\p{L}'-]{0,30}(?: \p{L}[\p{L}'-]{0,30}){0,3}$/u.test(text);
}

/** The words of an identifier such as `sendMail` or `file_id`, in lower case. */
export function wordsOfName(name: string): string[] {
  return (name.match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\p{Lo}+/gu) ?? []).map((word) => word.toLowerCase());
}
