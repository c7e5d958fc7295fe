/** MIMORI sends a call as a start event and an end event, which may come in any order and in different requests. */
import type { Finding } from "../../core/pipeline/verdict.ts";
import type { EventType } from "../../exporter/mimori/events.ts";
import { derivedId } from "../ids.ts";
import { type Attributes, objectOf, stringOf } from "../span.ts";

/** A start that has this many later ones open is taken never to end. */
export const MAX_OPEN_CALLS = 256;

export interface MimoriEvent {
  readonly sequence: number;
  readonly type: EventType;
  readonly timeMs: number;
  readonly payload: Attributes;
  readonly findings: readonly Finding[];
}

/** One span's events. `first` is its start, or else the one event that it has. */
export interface Call {
  readonly spanId: string;
  readonly parentSpanId: string | null;
  readonly first: MimoriEvent;
  end?: MimoriEvent;
  /** Its events have no id, and its end may be another call's, or hold another call's result too. */
  isUncertain?: boolean;
}

export const kindOf = ({ type }: MimoriEvent): string => type.replace(/_(start|end)$/, "");
export const isOpen = ({ first, end }: Call): boolean => first.type.endsWith("_start") && !end;

export function nameIn(payload: Attributes): string | undefined {
  const { tool, tool_call, serialized, chain, name, action } = payload;
  const holders = [tool, objectOf(tool_call).function, tool_call, payload.function, serialized, chain, payload.kwargs];
  return [...holders.map((holder) => objectOf(holder).name), tool, name, objectOf(action).tool]
    .map(stringOf)
    .find(Boolean);
}

function idIn({ payload }: MimoriEvent, key: string): string | undefined {
  return stringOf(objectOf(payload.kwargs)[key] ?? payload[key]);
}

const runOf = (event: MimoriEvent): string | undefined =>
  idIn(event, "span_id") ?? idIn(event, "run_id") ?? idIn(event, "tool_call_id");

/** Belay's own exporter sends the ids of the span that an event came from. */
function hexIn(event: MimoriEvent, key: string): string | undefined {
  return idIn(event, key)?.match(/^[\da-f]{16}$/)?.[0];
}

function closes(end: MimoriEvent, { first }: Call): boolean {
  if (kindOf(first) !== kindOf(end)) return false;
  const [started, ended] = [runOf(first), runOf(end)];
  if (started && ended) return started === ended;
  const [name, endName] = [nameIn(first.payload), nameIn(end.payload)];
  return !name || !endName || name === endName;
}

function callOf(event: MimoriEvent, open: readonly Call[]): Call {
  const spanId = derivedId(16, event.sequence);
  const given = hexIn(event, "span_id");
  if (given) {
    const isWholeSpan = event.type.endsWith("_start") || (event.type === "manual" && "duration_ms" in event.payload);
    return isWholeSpan
      ? { spanId: given, parentSpanId: hexIn(event, "parent_span_id") ?? null, first: event }
      : { spanId, parentSpanId: given, first: event };
  }
  const parentRun = idIn(event, "parent_run_id");
  const parent = idIn(event, "run_id")
    ? open.findLast(({ first }) => [parentRun, idIn(event, "run_id")].includes(runOf(first) ?? ""))
    : open.findLast(({ first }) => first.type === "chain_start");
  return { spanId, parentSpanId: parent?.spanId ?? null, first: event };
}

/** smolagents gives each call of a step the results of them all, a line for each. */
export function repeatsResult(earlier: MimoriEvent | undefined, end: MimoriEvent): boolean {
  const output = stringOf(end.payload.output);
  const isPair = end.type === "tool_end" && earlier?.type === "tool_end" && earlier.sequence === end.sequence - 2;
  return isPair && !runOf(end) && !!output?.includes("\n") && output === earlier.payload.output;
}

/** The latest start that the end fits. Tools that began together with no ids most often end in that order. */
function closedBy(end: MimoriEvent, open: readonly Call[]): Call | undefined {
  const fitting = open.filter((call) => closes(end, call));
  let call = fitting.at(-1);
  if (!call || end.type !== "tool_end" || (runOf(end) && runOf(call.first))) return call;
  for (const earlier of fitting.toReversed()) if (earlier.first.sequence === call.first.sequence - 1) call = earlier;
  const isApart = end.sequence > call.first.sequence + 1 && !nameIn(end.payload);
  if (fitting.length > 1 || isApart) for (const each of fitting) each.isUncertain = true;
  return call;
}

/** Pairs by run id where both events have one, and else by kind and name. */
export function pairEvents(events: readonly MimoriEvent[]): Call[] {
  const calls: Call[] = [];
  const open: Call[] = [];
  let lastEnded: Call | undefined;
  for (const event of events.toSorted((a, b) => a.sequence - b.sequence)) {
    const ended = event.type.endsWith("_end") ? closedBy(event, open) : undefined;
    if (ended) {
      open.splice(open.indexOf(ended), 1);
      ended.end = event;
      if (lastEnded && repeatsResult(lastEnded.end, event)) ended.isUncertain = lastEnded.isUncertain = true;
      lastEnded = ended;
      continue;
    }
    const call = callOf(event, open);
    calls.push(call);
    if (isOpen(call) && open.push(call) > MAX_OPEN_CALLS) open.shift();
  }
  return calls;
}
