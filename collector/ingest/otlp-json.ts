import { parseJson } from "../http.ts";
import { type Attributes, isObject, type LogRecord, type SpanRecord } from "../span.ts";
import { Batch, type Encoded, lastResource } from "./batch.ts";
import { outlineOf } from "./json-records.ts";
import { MAX_DEPTH, MAX_RECORDS, malformed, tooDeep, tooMany } from "./limits.ts";

const NOTHING: Readonly<Attributes> = {};
/** OTLP asks for numbers, but protobuf's own JSON writers give names. */
const SPAN_KINDS = ["UNSPECIFIED", "INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER"].map(
  (name) => `SPAN_KIND_${name}`,
);
const STATUS_CODES = ["UNSET", "OK", "ERROR"].map((name) => `STATUS_CODE_${name}`);

function object(value: unknown, name: string): Readonly<Attributes> {
  if (isObject(value)) return value;
  if (value === undefined || value === null) return NOTHING;
  throw malformed(`${name} must be an object`);
}

function list(value: unknown, name: string): readonly Attributes[] {
  if (value === undefined || value === null) return [];
  if (Array.isArray(value) && value.every(isObject)) return value;
  throw malformed(`${name} must be a list of objects`);
}

function text(value: unknown, name: string): string {
  if (typeof value === "string") return value;
  if (value === undefined || value === null) return "";
  throw malformed(`${name} must be a string`);
}

function number(value: unknown, name: string): number {
  const read = typeof value === "string" ? Number(value) : (value ?? 0);
  if (typeof read === "number" && (!Number.isNaN(read) || value === "NaN")) return read;
  throw malformed(`${name} must be a number`);
}

const id = (value: unknown, name: string): string => text(value, name).toLowerCase();
const time = (value: unknown, name: string): number => number(value, name) / 1e6;

function choice(value: unknown, names: readonly unknown[], name: string): number {
  return names.includes(value) ? names.indexOf(value) : number(value, name);
}

function toValue(given: unknown, depth: number): unknown {
  const value = object(given, "a value");
  if (value.stringValue != null) return text(value.stringValue, "stringValue");
  if (value.intValue != null) return number(value.intValue, "intValue");
  if (value.doubleValue != null) return number(value.doubleValue, "doubleValue");
  if (value.boolValue != null) return value.boolValue === true;
  if (value.bytesValue != null) return text(value.bytesValue, "bytesValue");
  if (!value.arrayValue && !value.kvlistValue) return null;
  if (depth >= MAX_DEPTH) throw tooDeep();
  if (value.kvlistValue) return toAttributes(object(value.kvlistValue, "kvlistValue").values, depth + 1);
  return list(object(value.arrayValue, "arrayValue").values, "values").map((item) => toValue(item, depth + 1));
}

function toAttributes(pairs: unknown, depth = 0): Attributes {
  const attributes: Attributes = {};
  for (const { key, value } of list(pairs, "attributes")) {
    if (key !== "__proto__") attributes[text(key, "key")] = toValue(value, depth);
  }
  return attributes;
}

function toSpan(span: Attributes, resource: Attributes, scope: string | undefined): SpanRecord {
  const { code, message } = object(span.status, "status");
  const links = list(span.links, "links").map((link) => ({
    traceId: id(link.traceId, "traceId"),
    spanId: id(link.spanId, "spanId"),
    attributes: toAttributes(link.attributes),
  }));
  return {
    traceId: id(span.traceId, "traceId"),
    spanId: id(span.spanId, "spanId"),
    parentSpanId: id(span.parentSpanId, "parentSpanId") || null,
    name: text(span.name, "name"),
    kind: choice(span.kind, SPAN_KINDS, "kind"),
    startMs: time(span.startTimeUnixNano, "startTimeUnixNano"),
    endMs: time(span.endTimeUnixNano, "endTimeUnixNano"),
    status: { code: choice(code, STATUS_CODES, "code"), message: text(message, "message") || undefined },
    attributes: toAttributes(span.attributes),
    events: list(span.events, "events").map((event) => ({
      name: text(event.name, "name"),
      timeMs: time(event.timeUnixNano, "timeUnixNano"),
      attributes: toAttributes(event.attributes),
    })),
    links: links.length > 0 ? links : undefined,
    scope,
    resource,
  };
}

function toLog(log: Attributes): LogRecord {
  return {
    traceId: id(log.traceId, "traceId"),
    spanId: id(log.spanId, "spanId"),
    name: text(log.eventName, "eventName"),
    body: toValue(log.body, 0),
    attributes: toAttributes(log.attributes),
  };
}

/** A smaller body is parsed whole. */
const MAX_WHOLE_BYTES = 1024 * 1024;

function batchOf<Item>(
  body: Buffer,
  [resourcesKey, scopesKey, itemsKey]: [string, string, string],
  toItem: (item: Attributes, resource: Attributes, scope: string | undefined) => Item,
): Batch<Item> {
  const { outline, parts } = body.length > MAX_WHOLE_BYTES ? outlineOf(body) : { outline: body, parts: undefined };
  // An empty request is `{}`. No bytes, or `null`, is what is left when a sender has lost its batch.
  const request = parseJson(outline);
  if (!isObject(request)) throw malformed("the body must be an object");
  // To ignore it as an unknown field would drop every span without a word.
  if ("resource_spans" in request) throw malformed("its keys must be in lowerCamelCase, such as resourceSpans");

  const bounds = ({ at }: Attributes) => [parts?.[at as number] ?? 0, parts?.[(at as number) + 1] ?? 0] as const;
  const sizeOf = (part: Attributes): number => bounds(part)[1] - bounds(part)[0];
  const attributesOf = (resource: unknown): Attributes => toAttributes((resource as Attributes).attributes);
  const resourceIn = lastResource((bytes) => attributesOf(parseJson(bytes)));
  const records: Encoded<Item>[] = [];
  for (const group of list(request[resourcesKey], resourcesKey)) {
    const given = object(group.resource, "resource");
    const whole = sizeOf(given) === 0 ? attributesOf(given) : undefined;
    for (const scoped of list(group[scopesKey], scopesKey)) {
      const scope = text(object(scoped.scope, "scope").name, "name") || undefined;
      for (const item of list(scoped[itemsKey], itemsKey)) {
        const decode = (): Item => {
          const record = parts ? (parseJson(body.subarray(...bounds(item))) as Attributes) : item;
          return toItem(record, whole ?? resourceIn(body.subarray(...bounds(given))), scope);
        };
        if (records.push({ bytes: sizeOf(item) + sizeOf(given), decode }) > MAX_RECORDS)
          throw tooMany("records", MAX_RECORDS);
      }
    }
  }
  return new Batch(records);
}

export const jsonSpans = (body: Buffer): Batch<SpanRecord> =>
  batchOf(body, ["resourceSpans", "scopeSpans", "spans"], toSpan);
export const jsonLogs = (body: Buffer): Batch<LogRecord> =>
  batchOf(body, ["resourceLogs", "scopeLogs", "logRecords"], toLog);

export const decodeJson = (body: Uint8Array): SpanRecord[] => jsonSpans(Buffer.from(body)).all();
