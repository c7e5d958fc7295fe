/** Takes spans out of a spooled payload, in any of the encodings that are spooled. */
import * as attr from "../../core/attributes.ts";
import { fieldAt, readFields } from "../otlp/protobuf-reader.ts";
import type { Payload } from "./types.ts";

export interface SpooledSpan {
  readonly trace?: string;
  readonly user?: string;
  readonly tenant?: string;
  readonly session?: string;
}

type Keep = (span: SpooledSpan) => boolean;

interface JsonSpan {
  traceId: string;
  attributes?: { key: string; value: { stringValue?: string } }[];
}

/** The numbers of `resource_spans`, `scope_spans` and `spans`, and of a span's `trace_id` and `attributes`. */
const PATH_TO_SPANS = [1, 2, 2];
const [TRACE_ID, ATTRIBUTES] = [1, 9];
const DELIMITED = 2;

function spanOf(trace: string | undefined, pairs: [string | undefined, string | undefined][]): SpooledSpan {
  const attributes = new Map(pairs);
  const [user, tenant, session] = [attr.ATTR_USER_ID, attr.ATTR_TENANT_ID, attr.ATTR_CONVERSATION_ID].map((key) =>
    attributes.get(key),
  );
  return { trace, user, tenant, session };
}

const varint = (value: number): number[] => (value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...varint(value >>> 7)]);

function filterProtobuf(message: Uint8Array, [step, ...rest]: number[], keep: Keep): Buffer {
  const fields = readFields(message).flatMap(({ number, bytes, whole }) => {
    if (number !== step) return whole;
    if (rest.length > 0) {
      const inner = filterProtobuf(bytes, rest, keep);
      return [Buffer.from([(number << 3) | DELIMITED, ...varint(inner.length)]), inner];
    }
    const attributes = readFields(bytes).filter((field) => field.number === ATTRIBUTES);
    const span = spanOf(
      fieldAt(bytes, TRACE_ID)?.bytes.toString("hex"),
      attributes.map((pair) => [fieldAt(pair.bytes, 1)?.bytes.toString(), fieldAt(pair.bytes, 2, 1)?.bytes.toString()]),
    );
    return keep(span) ? whole : [];
  });
  return Buffer.concat(fields);
}

export function filterPayload({ body, count }: Payload, keep: Keep): Payload {
  let left = count;
  const counting: Keep = (span) => {
    const isKept = keep(span);
    if (!isKept) left--;
    return isKept;
  };
  if (body[0] !== "{".charCodeAt(0)) return { body: filterProtobuf(body, PATH_TO_SPANS, counting), count: left };
  const lines = Buffer.from(body).toString().split("\n").filter(Boolean);
  const kept = lines.flatMap((line) => {
    const parsed = JSON.parse(line);
    if (parsed.envelope) {
      // One of MIMORI's events. The last of a span's stands for the span.
      const event = { trace: JSON.parse(parsed.payload).trace_id, session: parsed.envelope.session_id };
      return (parsed.closes ? counting : keep)(event) ? `${line}\n` : [];
    }
    for (const { scopeSpans } of parsed.resourceSpans) {
      for (const scope of scopeSpans) {
        scope.spans = scope.spans.filter(({ traceId, attributes = [] }: JsonSpan) =>
          counting(
            spanOf(
              traceId,
              attributes.map(({ key, value }) => [key, value.stringValue]),
            ),
          ),
        );
      }
    }
    return `${JSON.stringify(parsed)}\n`;
  });
  return { body: Buffer.from(kept.join("")), count: left };
}
