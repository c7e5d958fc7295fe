import { ProtobufWriter } from "./protobuf-writer.ts";

interface Field {
  readonly number: number;
  /** Of a varint. */
  readonly value: number;
  /** Of a nested message. */
  readonly bytes: Uint8Array;
  /** With its tag. */
  readonly whole: Uint8Array;
}

const DELIMITED = 2;
/** The field that holds the children, in ResourceSpans and in ScopeSpans alike. */
const CHILDREN = 2;

/** The fields of a message that has only varints and nested messages, as every level above a span does. */
export function fieldsOf(message: Uint8Array): Field[] {
  const fields: Field[] = [];
  let at = 0;
  const varint = (): number => {
    let value = 0;
    for (let scale = 1; ; scale *= 0x80) {
      const byte = message[at++];
      if (byte === undefined) throw new SyntaxError("The message is cut short.");
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
  };
  while (at < message.length) {
    const start = at;
    const tag = varint();
    const value = varint();
    const bodyAt = at;
    if ((tag & 7) === DELIMITED) at += value;
    if (at > message.length) throw new SyntaxError("The message is cut short.");
    fields.push({ number: tag >> 3, value, bytes: message.subarray(bodyAt, at), whole: message.subarray(start, at) });
  }
  return fields;
}

/** One copy of `parent` for each of the fields that `split` makes of its children. */
function withEachChild(parent: Field, split: (child: Field) => Uint8Array[]): Uint8Array[] {
  const fields = fieldsOf(parent.bytes);
  const shared = fields.filter(({ number }) => number !== CHILDREN);
  const children = fields.filter(({ number }) => number === CHILDREN).flatMap(split);
  const childBytes = parent.bytes.length - shared.reduce((sum, { whole }) => sum + whole.length, 0);
  return children.map((child) => {
    const writer = new ProtobufWriter(Buffer.allocUnsafe(parent.whole.length - childBytes + child.length + 5));
    const mark = writer.open(parent.number);
    for (const { whole } of shared) writer.raw(whole);
    writer.raw(child);
    writer.close(mark);
    return writer.bytes();
  });
}

/** Makes one request of each span in an ExportTraceServiceRequest. */
export function protobufSpansOf(request: Uint8Array): Uint8Array[] {
  return fieldsOf(request).flatMap((resource) =>
    withEachChild(resource, (scope) => withEachChild(scope, (span) => [span.whole])),
  );
}
