/** Field numbers are those of opentelemetry-proto's trace.proto, logs.proto and common.proto. */

import { PbfWriter } from "pbf";
import { ATTR_INPUT_MESSAGES } from "../../core/attributes.ts";
import { Refusal } from "../http.ts";
import type { Attributes, LogRecord, SpanEvent, SpanLink, SpanRecord } from "../span.ts";
import { type Abridged, abridge, EARLIER, type Earlier } from "../texts/earlier.ts";
import type { Histories } from "../texts/histories.ts";
import { Batch, type Encoded, lastResource } from "./batch.ts";
import { MAX_DEPTH, MAX_RECORDS, malformed, tooDeep, tooMany } from "./limits.ts";
import { BYTES, FIXED64, type FieldReader, tag, VARINT, WireReader } from "./wire-reader.ts";

interface Pair {
  key: string;
  value: unknown;
}

const readValue: FieldReader<Pair> = (found, pair, reader) => {
  if (found === tag(1, BYTES)) pair.value = reader.text();
  else if (found === tag(2, VARINT)) pair.value = reader.readBoolean();
  else if (found === tag(3, VARINT)) pair.value = reader.readVarint(true);
  else if (found === tag(4, FIXED64)) pair.value = reader.readDouble();
  else if (found === tag(5, BYTES)) pair.value = nested(reader, readListItem, []);
  else if (found === tag(6, BYTES)) pair.value = nested(reader, readAttributeList, {});
  else if (found === tag(7, BYTES)) pair.value = reader.text("base64");
};

function nested<Target>(reader: WireReader, read: FieldReader<Target>, target: Target): Target {
  if (++reader.depth > MAX_DEPTH) throw tooDeep();
  reader.message(read, target);
  reader.depth--;
  return target;
}

const anyValue = (reader: WireReader): unknown => reader.message(readValue, { key: "", value: null }).value;

const readListItem: FieldReader<unknown[]> = (found, list, reader) =>
  found === tag(1, BYTES) && list.push(anyValue(reader));

const readPair: FieldReader<Pair> = (found, pair, reader) => {
  if (found === tag(1, BYTES)) pair.key = reader.text();
  else if (found === tag(2, BYTES)) reader.message(readValue, pair);
};

function readAttribute(attributes: Attributes, reader: WireReader): void {
  const { key, value } = reader.message(readPair, { key: "", value: null });
  if (key !== "__proto__") attributes[key] = value;
}

const readAttributeList: FieldReader<Attributes> = (found, attributes, reader) =>
  found === tag(1, BYTES) && readAttribute(attributes, reader);

const readEvent: FieldReader<SpanEvent> = (found, event, reader) => {
  if (found === tag(1, FIXED64)) event.timeMs = reader.time();
  else if (found === tag(2, BYTES)) event.name = reader.text();
  else if (found === tag(3, BYTES)) readAttribute(event.attributes, reader);
};

const readLink: FieldReader<SpanLink> = (found, link, reader) => {
  if (found === tag(1, BYTES)) link.traceId = reader.text("hex");
  else if (found === tag(2, BYTES)) link.spanId = reader.text("hex");
  else if (found === tag(4, BYTES)) readAttribute(link.attributes, reader);
};

const readStatus: FieldReader<SpanRecord["status"]> = (found, status, reader) => {
  if (found === tag(2, BYTES)) status.message = reader.text();
  else if (found === tag(3, VARINT)) status.code = reader.readVarint();
};

const readSpan: FieldReader<SpanRecord> = (found, span, reader) => {
  if (found === tag(9, BYTES)) readAttribute(span.attributes, reader);
  else if (found === tag(1, BYTES)) span.traceId = reader.text("hex");
  else if (found === tag(2, BYTES)) span.spanId = reader.text("hex");
  else if (found === tag(4, BYTES)) span.parentSpanId = reader.text("hex") || null;
  else if (found === tag(5, BYTES)) span.name = reader.text();
  else if (found === tag(6, VARINT)) span.kind = reader.readVarint();
  else if (found === tag(7, FIXED64)) span.startMs = reader.time();
  else if (found === tag(8, FIXED64)) span.endMs = reader.time();
  else if (found === tag(15, BYTES)) reader.message(readStatus, span.status);
  else if (found === tag(11, BYTES))
    span.events.push(reader.message(readEvent, { name: "", timeMs: 0, attributes: {} }));
  else if (found === tag(13, BYTES)) {
    span.links ??= [];
    span.links.push(reader.message(readLink, { traceId: "", spanId: "", attributes: {} }));
  }
};

function abridging(histories: Histories): FieldReader<SpanRecord> {
  const readHistory: FieldReader<Pair & { earlier?: Earlier }> = (found, pair, reader) => {
    if (found !== tag(1, BYTES)) return readValue(found, pair, reader);
    const bytes = reader.field();
    [pair.value, pair.earlier] = abridge(histories, bytes) ?? [bytes.toString()];
  };
  const readSpanPair: FieldReader<Pair & { earlier?: Earlier }> = (found, pair, reader) =>
    found === tag(2, BYTES) && pair.key === ATTR_INPUT_MESSAGES
      ? reader.message(readHistory, pair)
      : readPair(found, pair, reader);
  return (found, span, reader) => {
    if (found !== tag(9, BYTES)) return readSpan(found, span, reader);
    const { key, value, earlier } = reader.message(readSpanPair, { key: "", value: null, earlier: undefined });
    const attributes: Abridged = span.attributes;
    if (key !== "__proto__") attributes[key] = value;
    if (key === ATTR_INPUT_MESSAGES && (earlier || EARLIER in attributes)) attributes[EARLIER] = earlier;
  };
}

const readLog: FieldReader<LogRecord> = (found, log, reader) => {
  if (found === tag(5, BYTES)) log.body = anyValue(reader);
  else if (found === tag(6, BYTES)) readAttribute(log.attributes, reader);
  else if (found === tag(9, BYTES)) log.traceId = reader.text("hex");
  else if (found === tag(10, BYTES)) log.spanId = reader.text("hex");
  else if (found === tag(12, BYTES)) log.name = reader.text();
};

const readScopeName: FieldReader<{ name?: string }> = (found, scope, reader) => {
  if (found === tag(1, BYTES)) scope.name = reader.text();
};

const NO_BYTES = Buffer.alloc(0);

function reading<Result>(read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    throw error instanceof Refusal ? error : malformed("it is not protobuf");
  }
}

/** Spans and logs come in the same two envelopes: by resource, then by scope. */
function batchOf<Item extends { scope?: string }>(
  body: Buffer,
  read: FieldReader<Item>,
  empty: (resource: Attributes) => Item,
): Batch<Item> {
  const records: Encoded<Item>[] = [];
  const reader = new WireReader(body);
  const resourceIn = lastResource((bytes) => new WireReader(bytes).fields(readAttributeList, {}));
  const readScope: FieldReader<{ group: { resource: Buffer }; name?: string }> = (found, scope) => {
    if (found === tag(1, BYTES)) reader.message(readScopeName, scope);
    if (found !== tag(2, BYTES)) return;
    const start = reader.pos;
    const bytes = reader.skipField();
    const decode = (): Item => {
      const item = reading(() => reader.recordAt(start, read, empty(resourceIn(scope.group.resource))));
      item.scope = scope.name || undefined;
      return item;
    };
    if (records.push({ bytes: bytes + scope.group.resource.length, decode }) > MAX_RECORDS)
      throw tooMany("records", MAX_RECORDS);
  };
  const readGroup: FieldReader<{ resource: Buffer }> = (found, group) => {
    if (found === tag(2, BYTES)) reader.message(readScope, { group, name: "" });
    else if (found === tag(1, BYTES)) group.resource = reader.field();
  };
  reading(() =>
    reader.fields((found) => found === tag(1, BYTES) && reader.message(readGroup, { resource: NO_BYTES }), null),
  );
  return new Batch(records);
}

/** With `histories`, the spans' own are abridged. */
export function protobufSpans(body: Buffer, histories?: Histories): Batch<SpanRecord> {
  return batchOf<SpanRecord>(body, histories ? abridging(histories) : readSpan, (resource) => ({
    traceId: "",
    spanId: "",
    parentSpanId: null,
    name: "",
    kind: 0,
    startMs: 0,
    endMs: 0,
    status: { code: 0 },
    attributes: {},
    events: [],
    links: undefined,
    scope: undefined,
    resource,
  }));
}

export const decodeProtobuf = (body: Uint8Array): SpanRecord[] => protobufSpans(Buffer.from(body)).all();

export function protobufLogs(body: Buffer): Batch<LogRecord> {
  return batchOf<LogRecord>(body, readLog, () => ({ traceId: "", spanId: "", name: "", body: null, attributes: {} }));
}

/** A `google.rpc.Status`. */
export function encodeStatus(message: string): Uint8Array {
  const writer = new PbfWriter();
  writer.writeStringField(2, message);
  return writer.finish();
}

/** An `ExportTraceServiceResponse` with a partial success. */
export function encodeRejection(count: number, message: string): Uint8Array {
  const writer = new PbfWriter();
  const write = (): void => {
    writer.writeVarintField(1, count);
    writer.writeStringField(2, message);
  };
  writer.writeMessage(1, write, null);
  return writer.finish();
}
