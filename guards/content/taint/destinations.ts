import { domainToUnicode } from "node:url";
import { withDecodings } from "./decode.ts";
import { normalize, type Spelling, variantsOf } from "./passage.ts";

/** Something in a sink's value that says where an effect lands. */
export interface Destination {
  readonly text: string;
  /** Punctuation tells one `address` from another, but not one `name`. A `folder` counts only where it is written as a path. */
  readonly kind: "address" | "name" | "folder";
  readonly variants: readonly Spelling[];
}

/** What the session knows of a destination: the user or a trusted tool gave it, or else this untrusted source did. */
export interface Provenance<Source> {
  vouchedFor(destination: Destination): boolean;
  sourceOf(destination: Destination): Source | undefined;
}

const EMAIL = /(?<![\p{L}\p{N}._%+-])[\p{L}\p{N}._%+'-]{1,64}@[\p{L}\p{N}-]{1,63}(?:\.[\p{L}\p{N}-]{1,63}){0,8}/gu;
const HOST =
  /(?<![\p{L}\p{N}.-])(?:[\p{L}\p{N}-]{1,63}\.){1,16}(?:xn--[\w-]{1,59}|\p{L}{2,24}|\d{1,3})(?![\p{L}\p{N}])/gu;
const URL_START = /^(?:[a-z][a-z\d+.-]{0,30}:\/\/|(?:[\p{L}\p{N}-]{1,63}\.){1,16}\p{L}{2,24}(?::\d+)?(?:[/?#]|$))/u;
/** A person's name before an address. It holds nothing that could be a destination itself. */
const DISPLAY_NAME = /(?<=^|[,;]) ?(?:"[\p{L} ,'-]{0,80}" ?|(?:[\p{L} '-]|\. ){0,80})<([^<>@]{1,64}@[^<>]{1,255})>/gu;
const AUTHORITY = /:\/\/[^\s/?#]{1,512}/g;
/** Such as `co.uk`, under which unrelated sites live. */
const COUNTRY_SUFFIX = /^[a-z]{2,3}\.[a-z]{2}$/;
const MAX_URL_SEGMENTS = 32;
/** A shorter path, such as /api, is in every other page's links. */
const MIN_URL_PATH = 7;

function destination(text: string, kind: Destination["kind"]): Destination {
  return { text, kind, variants: variantsOf(text) };
}

export function isAddress(text: string): boolean {
  return /@|[\p{L}\p{N}]\.\p{L}|\d\.\d+\.\d+\.\d/u.test(text);
}

export function phrase(text: string): Destination {
  return destination(text, isAddress(text) ? "address" : "name");
}

function hostOf(url: URL | null): string {
  return url ? (domainToUnicode(url.hostname) || url.hostname).replace(/^www\.|\.$/g, "") : "";
}

function first<Item, Source>(items: Iterable<Item>, find: (item: Item) => Source | undefined): Source | undefined {
  for (const item of items) {
    const found = find(item);
    if (found !== undefined) return found;
  }
  return undefined;
}

/** Takes a sink's value apart, from the whole down to its pieces, and stops at each piece that is vouched for. */
export class DestinationTracer<Source> {
  private readonly known: Provenance<Source>;
  private readonly onlyReads: boolean;

  constructor(known: Provenance<Source>, onlyReads: boolean) {
    this.known = known;
    this.onlyReads = onlyReads;
  }

  /** The untrusted source that the value, or a destination in it, comes from. */
  trace(value: string): Source | undefined {
    const text = normalize(value).replace(DISPLAY_NAME, "$1").trim();
    if (text === "" || this.known.vouchedFor(phrase(text))) return undefined;
    const items = URL_START.test(text) && !/\s/.test(text) ? [text] : text.split(/[,;\n]/);
    return (
      // Decoding can move the end of the host, as in good.example%2F@evil.example.
      first(value.match(AUTHORITY) ?? [], (found) => this.traceHost(hostOf(URL.parse(`https${found}`)))) ??
      first(items, (item) => this.traceItem(item.trim())) ??
      this.traceEmbedded(normalize(withDecodings(value).slice(value.length)))
    );
  }

  private judge(whole: Destination, pieces?: () => Source | undefined): Source | undefined {
    if (whole.text === "" || this.known.vouchedFor(whole)) return undefined;
    return this.known.sourceOf(whole) ?? pieces?.();
  }

  private traceItem(item: string): Source | undefined {
    const words = item.split(/[\s"<>|`]+/).filter(Boolean);
    const isLink = (word: string): boolean => URL_START.test(word) || /.@./.test(word);
    if (words.every(isLink)) return first(words, (word) => this.traceWord(word));
    return this.judge(phrase(item), () => first(words, (word) => this.traceWord(word.replace(/^'|'$/g, ""))));
  }

  private traceWord(word: string): Source | undefined {
    if (URL_START.test(word)) return this.traceUrl(word);
    if (word.includes("@")) return this.traceEmbedded(word) ?? this.tracePath(word.replace(EMAIL, ""));
    if (/[/\\]/.test(word)) return this.tracePath(word);
    const identifies = /\d/.test(word) && word.length >= 4;
    return (identifies ? this.judge(phrase(word)) : undefined) ?? this.traceEmbedded(word);
  }

  /** Addresses and hosts inside other text, such as a query string. */
  private traceEmbedded(text: string): Source | undefined {
    return (
      first(text.match(EMAIL) ?? [], (email) => this.traceEmail(email.replace(/^'/, ""))) ??
      first(text.replace(EMAIL, " ").match(HOST) ?? [], (host) => this.traceHost(host))
    );
  }

  /** An address may be given in two halves, or with a tag added. */
  private traceEmail(email: string): Source | undefined {
    const [mailbox = "", domain = ""] = email.replace(/\+[^@]*/, "").split("@");
    const halves = (): Source | undefined =>
      this.known.sourceOf(destination(domain, "address")) && this.known.sourceOf(destination(mailbox, "name"));
    return this.judge(destination(email, "address"), () =>
      this.judge(destination(`${mailbox}@${domain}`, "address"), halves),
    );
  }

  private traceHost(name: string): Source | undefined {
    const host = name.replace(/^www\./, "");
    const parent = host.slice(host.indexOf(".") + 1);
    const hasParent = /\.\p{L}+$/u.test(parent) && !COUNTRY_SUFFIX.test(parent);
    return this.judge(destination(host, "address"), () => (hasParent ? this.traceHost(parent) : undefined));
  }

  private traceUrl(word: string): Source | undefined {
    const url = URL.parse(word.includes("://") ? word : `https://${word}`);
    if (!url?.hostname) return this.traceEmbedded(word) ?? this.tracePath(word.replace(/^[^/]*\/\//, "/"));
    const host = hostOf(url);
    const site = url.port ? `${host}:${url.port}` : host;
    const path = normalize(url.pathname).replace(/\/$/, "");
    const query = normalize(url.search);
    const whole = destination(site + path + query, "address");
    if (this.known.vouchedFor(whole)) return undefined;
    // The parser rewrites punycode and numeric hosts, and the text may hold them as they were written.
    const written = /^(?:.*?:\/\/)?(?:[^/?#]*@)?([^/?#:]*)/.exec(word)?.[1] ?? host;
    const source = first(new Set([host, written]), (each) => this.traceHost(each)) ?? this.traceEmbedded(query);
    if (source !== undefined) return source;
    // Reading a link as it stands, on a site that the user chose, carries no data away.
    const onChosenSite = this.onlyReads && this.known.vouchedFor(destination(site, "address"));
    if (onChosenSite && this.known.sourceOf(whole) !== undefined) return undefined;
    const segments = path.split("/", MAX_URL_SEGMENTS);
    const prefixes = segments.map((_, index) => site + segments.slice(0, index + 1).join("/"));
    return (
      first([whole.text, ...prefixes], (prefix) => this.judge(destination(prefix, "address"))) ??
      (this.onlyReads || path.length < MIN_URL_PATH ? undefined : this.judge(destination(path, "folder")))
    );
  }

  private tracePath(path: string): Source | undefined {
    const segments = path.split(/[/\\]/).filter((segment) => /[\p{L}\p{N}]/u.test(segment));
    const traceSegment = (segment: string): Source | undefined =>
      this.judge(/.\.\w/.test(segment) ? phrase(segment) : destination(segment, "folder"));
    return segments.length === 0 ? undefined : this.judge(phrase(path), () => first(segments, traceSegment));
  }
}
