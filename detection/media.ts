/** Tells inline media from prose. A label alone never does, since any text can carry one: the data must be Base64 too. */
import { isUtf8 } from "node:buffer";
import { type Range, replaceRanges } from "../core/redaction/secrets.ts";

/** How PNG, JPEG, GIF, RIFF (WebP, WAV), MP3, Ogg, FLAC, WebM, MP4, PDF, ZIP and gzip files begin in Base64. */
const SIGNATURES = "iVBORw0KGg|/9j/|R0lGOD|UklGR|SUQz|T2dnUw|ZkxhQ|GkXfo|AAAA[A-Za-z]{2}Z0eX|JVBERi0|UEsDB|H4sI";
const SIGNED = new RegExp(`^(?:${SIGNATURES})`);
const BASE64_END = /^[A-Za-z0-9+/]+={0,2}$/;
const LINE_BREAKS = /\r?\n(?:$|(?<=[A-Za-z0-9+/]{60}\r?\n))/g;
const DATA_URL = /^data:([^,\s;]{0,100})(?:;[\w-]{1,20}=[\w.-]{1,60})?;base64,/;
/** Base64 inside a text: after the head of a data URL, in a field of JSON text, or known by its signature. */
const EMBEDDED = new RegExp(
  String.raw`(data:[\w.+/-]{0,100}(?:;[\w-]{1,20}=[\w.-]{1,60})?;base64,|"(?:data|blob|base64|b64_json)\\?": ?\\?"|(?<![A-Za-z0-9+/])(?=${SIGNATURES}))([A-Za-z0-9+/]+={0,2})`,
  "g",
);
const DATA_KEYS = new Set(["data", "blob", "base64", "b64_json", "bytes", "image", "audio", "file_data"]);
const MEDIA_KIND = /image|audio|video|media|file|document|base64|^(?:wav|mp3|pcm)/;
const TEXT_TYPE = /^text\/|^application\/(?:[\w.-]+\+)?(?:json|xml|yaml|x-yaml|javascript|sql|x-sh)\b/i;
const OBJECT_REPLACEMENT = "\ufffc";
const MIN_TEXT_CHARS = 12;
const MIN_SIGNED_CHARS = 24;
const MIN_UNSIGNED_CHARS = 128;
/** Of Base64's 64 characters. Words, numbers and padding that are run together use fewer. */
const MIN_DISTINCT_CHARS = 44;

function isVaried(text: string): boolean {
  const seen = new Set<number>();
  for (let at = 0; at < text.length && seen.size < MIN_DISTINCT_CHARS; at++) seen.add(text.charCodeAt(at));
  return text.length >= MIN_UNSIGNED_CHARS && seen.size >= MIN_DISTINCT_CHARS;
}

/** A history brings each picture back on every turn, and a round trip is far faster than a pattern. */
function isBase64(data: string): boolean {
  const body = data.slice(0, Math.max(0, data.length - 4) & ~3);
  return BASE64_END.test(data.slice(body.length)) && Buffer.from(body, "base64").toString("base64") === body;
}

function isSigned(data: string): boolean {
  return data.length >= MIN_SIGNED_CHARS && SIGNED.test(data);
}

function encodesText(data: string): boolean {
  return data.length >= MIN_TEXT_CHARS && !/[^\P{Cc}\s]|\ufffd/u.test(Buffer.from(data, "base64").toString());
}

/** Whether characters of Base64's alphabet encode something, and are not a word, a number or a key. */
function encodesBytes(data: string): boolean {
  return isSigned(data) || isVaried(data) || encodesText(data);
}

/** The media type that an object gives the data in one of its fields: "" if it names none, nothing if it is no media. */
export function declaredType(holder: object, key: string): string | undefined {
  if (!DATA_KEYS.has(key)) return undefined;
  const { mimeType, mediaType, mime_type, media_type, type, format } = holder as Record<string, unknown>;
  const named = mimeType ?? mediaType ?? mime_type ?? media_type;
  if (typeof named === "string") return named;
  const kind = type ?? format;
  return key !== "data" || (typeof kind === "string" && MEDIA_KIND.test(kind)) ? "" : undefined;
}

export interface Media {
  /** Set for a text file, which is read as the text that it holds. */
  readonly text?: string;
  withText(text: string): string;
}

/** What a whole value holds, if it is media. `declared` comes from `declaredType`. */
export function mediaIn(value: string, declared?: string): Media | undefined {
  const url = value.startsWith("data:") ? DATA_URL.exec(value) : null;
  const type = url ? url[1] : declared;
  if (type === undefined && !isSigned(value)) return undefined;
  const head = url?.[0] ?? "";
  const data = value.includes("\n") ? value.slice(head.length).replace(LINE_BREAKS, "") : value.slice(head.length);
  if (!isBase64(data) || !encodesBytes(data)) return undefined;
  const bytes = type && TEXT_TYPE.test(type) ? Buffer.from(data, "base64") : undefined;
  return {
    text: bytes && isUtf8(bytes) ? bytes.toString() : undefined,
    withText: (text) => head + Buffer.from(text).toString("base64"),
  };
}

/** Where a text holds media, as a page does in a data URL and a history in a result's JSON. */
export function mediaRanges(text: string): Range[] {
  const ranges: Range[] = [];
  let namesType: boolean | undefined;
  for (const { 1: head = "", 2: data = "", index } of text.matchAll(EMBEDDED)) {
    if (head.startsWith('"data')) namesType ??= /mime_?type|media_?type/i.test(text);
    const isDeclared = head.startsWith('"data') ? namesType : head !== "";
    const start = index + head.length;
    if (isDeclared ? encodesBytes(data) : isSigned(data)) ranges.push([start, start + data.length]);
  }
  return ranges;
}

/** A text with one character in place of each piece of media. */
export function withoutMedia(text: string, media: readonly Range[]): string {
  return replaceRanges(text, media, OBJECT_REPLACEMENT);
}

/** Where the place `index` of `withoutMedia(text, media)` lies in the text. Call the answer with places in order. */
export function placesAround(media: readonly Range[]): (index: number) => number {
  let passed = 0;
  let shift = 0;
  return (index) => {
    for (let next = media[passed]; next && next[0] < index + shift; next = media[++passed])
      shift += next[1] - next[0] - 1;
    return index + shift;
  };
}
