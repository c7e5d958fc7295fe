import * as attr from "../../core/attributes.ts";
import type { Severity } from "../../core/pipeline/verdict.ts";
import type { FindingSource } from "../api-types.ts";
import type { FindingRow } from "../database/tables.ts";
import { derivedId } from "../ids.ts";
import { type Attributes, isVetoed, type SpanEvent, type SpanRecord, titleOf } from "../span.ts";
import type { Piece } from "../texts/histories.ts";
import { packSpan } from "../texts/pack.ts";
import { pieceOf, type Splitter } from "../texts/split.ts";
import { Unpacker } from "../texts/unpack.ts";
import { factsOf, labelOf, nameOf, type SpanFacts } from "./span-facts.ts";
import { type Outline, outlineOf } from "./trace-aggregate.ts";

export const SEVERITIES: readonly Severity[] = ["low", "medium", "high", "critical"];
const SOURCES: readonly FindingSource[] = ["guard", "collector", "judge"];

export type NewFinding = Omit<FindingRow, "trace">;

/**
 * A span made ready for the store, so that as little as possible is done while other writers wait. It lets go of the
 * decoded span, which the garbage collector would otherwise copy again and again until the commit.
 */
export interface Entry {
  readonly span: Outline;
  readonly facts: SpanFacts;
  /** The packed span as JSON, without its ids, its resource and its refs. */
  readonly body: string;
  readonly refs: readonly Piece[];
  readonly resource: Piece;
  readonly findings: readonly NewFinding[];
}

const resources = new WeakMap<Attributes, Entry["resource"]>();

function resourceOf(resource: Attributes): Entry["resource"] {
  let stored = resources.get(resource);
  if (!stored) {
    stored = pieceOf(JSON.stringify(resource));
    resources.set(resource, stored);
  }
  return stored;
}

export function findingFor(span: SpanRecord, { attributes, timeMs }: SpanEvent): NewFinding {
  const rule = nameOf(attributes.rule) ?? "unknown";
  const surface = nameOf(attributes.surface) ?? "unknown";
  const sequence = Number.isSafeInteger(attributes.sequence_number) ? (attributes.sequence_number as number) : null;
  const place = sequence ?? attributes.about ?? span.attributes[attr.ATTR_TOOL_CALL_ID] ?? span.spanId;
  return {
    id: derivedId(24, span.traceId, place, rule, surface),
    span_id: span.spanId,
    span_name: labelOf(titleOf(span)) ?? "",
    sequence_number: sequence,
    time_ms: timeMs || span.startMs,
    rule,
    category: nameOf(attributes.category) ?? "other",
    severity: SEVERITIES.find((name) => name === attributes.severity) ?? "low",
    surface,
    source: SOURCES.find((name) => name === attributes.source) ?? "guard",
    stopped: Number(isVetoed(span)),
    quoted: Number(attributes.about !== undefined),
    resolved_ms: null,
  };
}

/** A splitter that has seen a conversation's earlier turns is much quicker. */
export function entryFor(span: SpanRecord, splitter: Splitter): Entry {
  const {
    name,
    kind,
    startMs,
    endMs,
    status,
    attributes,
    events,
    links,
    scope,
    slots,
    refs = [],
  } = packSpan(span, splitter);
  return {
    span: outlineOf(span),
    facts: factsOf(span),
    body: JSON.stringify({ name, kind, startMs, endMs, status, attributes, events, links, scope, slots }),
    refs,
    resource: resourceOf(span.resource),
    findings: events.filter((event) => event.name === attr.EVENT_FINDING).map((event) => findingFor(span, event)),
  };
}

/** The span that an entry was made from. */
export function wholeSpan({ span, body, refs }: Entry): SpanRecord {
  const { traceId, spanId, parentSpanId, resource } = span;
  return new Unpacker((piece: Piece) => piece).span({
    traceId,
    spanId,
    parentSpanId,
    ...JSON.parse(body),
    resource,
    refs,
  });
}
