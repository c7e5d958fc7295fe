/**
 * Many senders leave the call's id off a tool's span, and some its arguments. Both are in the model's answer, which
 * ends first and so arrives no later. With the id, a result that the next model call quotes is one finding and not two.
 */
import { isDeepStrictEqual } from "node:util";
import { LRUCache } from "lru-cache";
import * as attr from "../../core/attributes.ts";
import { reportFault } from "../../core/log.ts";
import { NAME } from "../../core/version.ts";
import { objectOf, objectsIn, type SpanRecord, stringOf } from "../span.ts";
import { structureIn } from "../texts/structure.ts";

const MAX_CALLS_A_TRACE = 200;
const MAX_CHARS = 16_000_000;
/** Roughly what an entry costs beyond its text. */
const ENTRY_CHARS = 200;

interface RequestedCall {
  readonly id: string;
  readonly name: string;
  readonly args: unknown;
  /** LangChain's instrumentor records a call with one text argument as that text. */
  readonly soleText: string | undefined;
  readonly chars: number;
  readonly askedBy: string;
  readonly askedMs: number;
  /** The tool's span, which a sender may deliver twice. */
  ranAs?: string;
}

function callsAskedIn({ attributes, spanId, startMs }: SpanRecord): RequestedCall[] {
  const answer = stringOf(attributes[attr.ATTR_OUTPUT_MESSAGES]);
  if (!answer?.includes('"tool_call"')) return [];
  return objectsIn(answer)
    .flatMap(({ parts }) => objectsIn(parts))
    .flatMap(({ type, id, name, arguments: given }) => {
      if (type !== "tool_call" || typeof id !== "string" || typeof name !== "string") return [];
      const args = structureIn(given);
      const values = Object.values(objectOf(args));
      const soleText = values.length === 1 ? stringOf(values[0]) : undefined;
      const chars = JSON.stringify([id, name, args]).length + ENTRY_CHARS;
      return { id, name, args, soleText, chars, askedBy: spanId, askedMs: startMs };
    });
}

/** The call that a tool's span stands for, unless that is in doubt. `calls` come latest turn first. */
function callOf(
  { attributes, spanId, startMs }: SpanRecord,
  calls: readonly RequestedCall[],
): RequestedCall | undefined {
  const [id, given] = [attributes[attr.ATTR_TOOL_CALL_ID], attributes[attr.ATTR_TOOL_ARGUMENTS]];
  const named = calls.filter(({ name, askedMs }) => name === attributes[attr.ATTR_TOOL_NAME] && askedMs <= startMs);
  if (id !== undefined) return named.find((call) => call.id === id);
  const open = named.filter(({ ranAs }) => ranAs === undefined);
  const value = structureIn(given);
  return (
    named.find(({ ranAs }) => ranAs === spanId) ??
    open.find((call) => given !== undefined && (given === call.soleText || isDeepStrictEqual(value, call.args))) ??
    (open.length === 1 ? open[0] : undefined)
  );
}

/** The tool calls that models asked for in recent traces. It is kept in memory, by each collector for itself. */
export class RequestedCalls {
  private readonly byTrace = new LRUCache<string, readonly RequestedCall[]>({
    maxSize: MAX_CHARS,
    sizeCalculation: (calls) => calls.reduce((sum, { chars }) => sum + chars, 0),
  });

  /** Gives the tool spans of a normalised batch what they lack. */
  complete(batch: readonly SpanRecord[]): void {
    const foreign = batch.filter(({ scope }) => scope !== NAME).sort((a, b) => a.startMs - b.startMs);
    for (const span of foreign) {
      const operation = span.attributes[attr.ATTR_OPERATION];
      try {
        if (operation === "execute_tool") this.fillIn(span);
        else if (attr.MODEL_OPERATIONS.has(operation)) this.remember(span);
      } catch (error) {
        // JSON inside a string can nest deeper than the stack allows.
        reportFault("match a tool's span to its call", error);
      }
    }
  }

  private fillIn(span: SpanRecord): void {
    const call = callOf(span, this.byTrace.get(span.traceId) ?? []);
    if (!call) return;
    const { attributes } = span;
    const given = attributes[attr.ATTR_TOOL_ARGUMENTS];
    call.ranAs = span.spanId;
    attributes[attr.ATTR_TOOL_CALL_ID] = call.id;
    if (call.args !== undefined && (given === undefined || given === call.soleText)) {
      attributes[attr.ATTR_TOOL_ARGUMENTS] = JSON.stringify(call.args);
    }
  }

  private remember(span: SpanRecord): void {
    const asked = callsAskedIn(span).slice(0, MAX_CALLS_A_TRACE);
    const known = this.byTrace.get(span.traceId) ?? [];
    if (asked.length === 0 || known.some(({ askedBy }) => askedBy === span.spanId)) return;
    const calls = [...asked, ...known].sort((a, b) => b.askedMs - a.askedMs);
    this.byTrace.set(span.traceId, calls.slice(0, MAX_CALLS_A_TRACE));
  }
}
