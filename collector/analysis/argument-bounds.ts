/** The narrowest `bounded` section that a tool's recorded arguments all fit, with some room for amounts. */
import { posix } from "node:path";
import { type Attributes, isObject } from "../span.ts";
import { entryOf } from "../store/figures.ts";
import { typeOf } from "./profile.ts";
import { gapIn } from "./recorded.ts";

/** Limits are this many times the most that was seen. */
export const HEADROOM = 2;
const ROUNDING_ERROR = 1e-9;
const MAX_FIELDS = 50;
const MAX_PLACES = 10;
const MAX_CHOICES = 5;
/** A few values are a closed set only once each has been seen about this often. */
const CALLS_PER_CHOICE = 10;
const AMOUNT = /amount|price|total|cost|quantity|count$|limit$/i;
const NOT_AMOUNT = /account|id$/i;
const PATH = /path|file|dir|folder/i;

/** `value` times the headroom, rounded up to two digits. */
export function withHeadroom(value: number): number {
  const unit = 10 ** (Math.floor(Math.log10(value * HEADROOM)) - 1);
  return Number((Math.ceil((value * HEADROOM) / unit - ROUNDING_ERROR) * unit).toPrecision(2));
}

/** A set that gives up once something does not belong in it, or it grows too large. */
class Few {
  values: Set<string> | undefined = new Set();
  private readonly most: number;

  constructor(most: number) {
    this.most = most;
  }

  add(value: string | undefined): void {
    if (value === undefined || (this.values?.add(value).size ?? 0) > this.most) this.values = undefined;
  }

  get list(): string[] | undefined {
    return this.values?.size ? [...this.values].sort() : undefined;
  }
}

function hostOf(text: string): string | undefined {
  const host = /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text).host : "";
  return /^[\w.:-]+$/.test(host) ? host : undefined;
}

function folderOf(text: string, name: string): string | undefined {
  if (!PATH.test(name) || /^~|[:\\*]|\.\./.test(text) || !text.includes("/")) return undefined;
  const folder = posix.normalize(/dir|folder/i.test(name) ? text : posix.dirname(text));
  return folder.startsWith("/") || folder === "." ? folder : `./${folder.split("/")[0]}`;
}

class Field {
  readonly types = new Set<string>();
  readonly choices = new Few(MAX_CHOICES);
  readonly hosts = new Few(MAX_PLACES);
  readonly folders = new Few(MAX_PLACES);
  calls = 0;
  private least = Infinity;
  private most = -Infinity;
  private hasGap = false;
  private readonly name: string;

  constructor(name: string) {
    this.name = name;
  }

  add(value: unknown): void {
    this.calls++;
    this.types.add(typeOf(value));
    // A masked number reads as text, so nothing is known of such a field.
    this.hasGap ||= typeof value === "string" && gapIn(value) !== undefined;
    if (typeof value === "number") [this.least, this.most] = [Math.min(this.least, value), Math.max(this.most, value)];
    const text = typeof value === "string" && !this.hasGap ? value : undefined;
    this.choices.add(text?.match(/^[a-z][a-z_-]{0,19}$/i)?.[0]);
    this.hosts.add(text && hostOf(text));
    this.folders.add(text && folderOf(text, this.name));
  }

  get schema(): Attributes {
    if (this.hasGap) return {};
    const types = [...this.types].sort();
    const choices = this.choices.list;
    const isAmount = AMOUNT.test(this.name) && !NOT_AMOUNT.test(this.name) && this.most > 0;
    return {
      type: types.length === 1 ? types[0] : types,
      enum: choices && this.calls >= Math.max(2, choices.length) * CALLS_PER_CHOICE ? choices : undefined,
      minimum: isAmount && this.least >= 0 ? 0 : undefined,
      maximum: isAmount ? withHeadroom(this.most) : undefined,
    };
  }
}

export class ArgumentBounds {
  private readonly fields = new Map<string, Field>();
  private calls = 0;
  private isOpen = false;

  add(args: unknown): void {
    this.calls++;
    this.isOpen ||= !isObject(args) || this.fields.size > MAX_FIELDS || Object.keys(args).some(gapIn);
    if (this.isOpen) return;
    for (const [name, value] of Object.entries(args as Attributes))
      entryOf(this.fields, name, () => new Field(name)).add(value);
  }

  /** Answers nothing where the arguments have no fixed fields. */
  section(): Attributes | undefined {
    if (this.calls === 0 || this.isOpen || this.fields.has("__proto__")) return undefined;
    const fields = [...this.fields];
    const schema = {
      type: "object",
      properties: Object.fromEntries(fields.map(([name, field]) => [name, field.schema])),
      required: fields.filter(([, { calls }]) => calls === this.calls).map(([name]) => name),
      additionalProperties: false,
    };
    const places = (kind: "hosts" | "folders", listKey: string, paramKey: string): Attributes => {
      const bounded = fields.filter(([name, field]) => field[kind].list && /^[\w-]+$/.test(name));
      const list = [...new Set(bounded.flatMap(([, field]) => field[kind].list ?? []))];
      return list.length > 0 ? { [listKey]: list, [paramKey]: bounded.map(([name]) => name) } : {};
    };
    return {
      schema,
      ...places("hosts", "allowed_hosts", "url_param"),
      ...places("folders", "allowed_paths", "path_param"),
    };
  }
}
