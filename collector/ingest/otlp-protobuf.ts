/** Field numbers are those of opentelemetry-proto's trace.proto and common.proto. */
import { PbfReader } from "pbf";
import type { Attributes, SpanEvent, SpanRecord } from "../span.ts";

function readHex(reader: PbfReader): string {
  return Buffer.from(reader.readBytes()).toString("hex");
}

function readValue(field: number, box: { value: unknown }, reader: PbfReader): void {
  if (field === 1) box.value = reader.readString();
  else if (field === 2) box.value = reader.readBoolean();
  else if (field === 3) box.value = reader.readVarint(true);
  else if (field === 4) box.value = reader.readDouble();
  else if (field === 5) box.value = reader.readMessage(readListItem, []);
  else if (field === 6) box.value = reader.readMessage(readAttributeList, {});
  else if (field === 7) box.value = Buffer.from(reader.readBytes()).toString("base64");
}

function readListItem(field: number, list: unknown[], reader: PbfReader): void {
  if (field === 1) list.push(reader.readMessage(readValue, { value: null }).value);
}

function readPair(field: number, pair: { key: string; value: unknown }, reader: PbfReader): void {
  if (field === 1) pair.key = reader.readString();
  else if (field === 2) reader.readMessage(readValue, pair);
}

function readAttribute(attributes: Attributes, reader: PbfReader): void {
  const { key, value } = reader.readMessage(readPair, { key: "", value: null });
  if (key !== "__proto__") attributes[key] = value;
}

function readAttributeList(field: number, attributes: Attributes, reader: PbfReader): void {
  if (field === 1) readAttribute(attributes, reader);
}

function readEvent(field: number, event: SpanEvent, reader: PbfReader): void {
  if (field === 1) event.timeMs = reader.readFixed64() / 1e6;
  else if (field === 2) event.name = reader.readString();
  else if (field === 3) readAttribute(event.attributes, reader);
}

function readStatus(field: number, status: SpanRecord["status"], reader: PbfReader): void {
  if (field === 2) status.message = reader.readString();
  else if (field === 3) status.code = reader.readVarint();
}

function readSpan(field: number, span: SpanRecord, reader: PbfReader): void {
  if (field === 1) span.traceId = readHex(reader);
  else if (field === 2) span.spanId = readHex(reader);
  else if (field === 4) span.parentSpanId = readHex(reader) || null;
  else if (field === 5) span.name = reader.readString();
  else if (field === 7) span.startMs = reader.readFixed64() / 1e6;
  else if (field === 8) span.endMs = reader.readFixed64() / 1e6;
  else if (field === 9) readAttribute(span.attributes, reader);
  else if (field === 11) span.events.push(reader.readMessage(readEvent, { name: "", timeMs: 0, attributes: {} }));
  else if (field === 15) reader.readMessage(readStatus, span.status);
}

interface ResourceSpans {
  resource: Attributes;
  spans: SpanRecord[];
}

function readScopeSpans(field: number, { resource, spans }: ResourceSpans, reader: PbfReader): void {
  if (field !== 2) return;
  const ids = { traceId: "", spanId: "", parentSpanId: null };
  const empty = {
    ...ids,
    name: "",
    kind: 0,
    startMs: 0,
    endMs: 0,
    status: { code: 0 },
    attributes: {},
    events: [],
    resource,
  };
  spans.push(reader.readMessage(readSpan, empty));
}

function readResourceSpans(field: number, group: ResourceSpans, reader: PbfReader): void {
  if (field === 1) reader.readMessage(readAttributeList, group.resource);
  else if (field === 2) reader.readMessage(readScopeSpans, group);
}

export function decodeProtobuf(body: Uint8Array): SpanRecord[] {
  const spans: SpanRecord[] = [];
  new PbfReader(body).readFields((field, _, reader) => {
    if (field === 1) reader.readMessage(readResourceSpans, { resource: {}, spans });
  }, undefined);
  return spans;
}
