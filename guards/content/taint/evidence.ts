/** Says where a stopped value came from. The refusal goes to the model, so it has none of the passage's words. */
import * as attr from "../../../core/attributes.ts";
import type { ToolOperation } from "../../../core/pipeline/tool.ts";
import type { Destination } from "./destinations.ts";
import { baresSecret, type Origin, type StoredNote, secretWordsIn } from "./note.ts";
import { Passage } from "./passage.ts";

const MAX_PASSAGE_CHARS = 600;
const MAX_SEARCHED_PIECES = 2000;
const PIECE = new RegExp(String.raw`\S(?:(?![.!?]\s).){0,${MAX_PASSAGE_CHARS - 2}}[.!?]?`, "g");

export interface Evidence extends Origin {
  readonly tool: string;
  readonly passage?: string;
}

/** A name that a model or a stranger chose is shown only if it cannot be a sentence. */
export function plainName(name: string | undefined): string | undefined {
  return name !== undefined && /^[\w.*-]{1,64}$/.test(name) ? name : undefined;
}

/** The sentence of a whole result that has the destination. */
export function evidenceIn({ tool = "", origin, passage: { text } }: StoredNote, destination: Destination): Evidence {
  const written = text.toLowerCase().indexOf(destination.text);
  const from = written < 0 ? 0 : Math.max(text.lastIndexOf("\n", written), written - 2 * MAX_PASSAGE_CHARS, 0);
  let searched = 0;
  for (const { 0: passage, index } of text.slice(from).matchAll(PIECE)) {
    const start = from + index;
    if (new Passage(passage).mentions(destination)) {
      const hidesSecret = origin?.hidesSecret || baresSecret(passage, secretWordsIn(text));
      return { tool, ...origin, passage, start, end: start + passage.length, hidesSecret };
    }
    if (++searched > MAX_SEARCHED_PIECES) break;
  }
  return { tool, ...origin };
}

/** Such as `read_mail (call call_1, characters 120 to 214)`. */
export function describeSource({ tool, callId, start, end }: Evidence): string {
  const place = [plainName(callId) && `call ${callId}`, start !== undefined && `characters ${start} to ${end}`].filter(
    Boolean,
  );
  return place.length > 0 ? `${tool} (${place.join(", ")})` : tool;
}

export function recordEvidence(call: ToolOperation, evidence: Evidence, argument?: string, value?: string): void {
  const captured = (text: string | undefined): string | undefined =>
    evidence.hidesSecret ? undefined : text && call.recorder?.text(text).slice(0, MAX_PASSAGE_CHARS);
  const attributes = {
    [attr.ATTR_TAINT_ARGUMENT]: plainName(argument),
    [attr.ATTR_TAINT_SOURCE_TOOL]: evidence.tool,
    [attr.ATTR_TAINT_SOURCE_CALL_ID]: evidence.callId,
    [attr.ATTR_TAINT_SOURCE_SPAN_ID]: evidence.spanId,
    [attr.ATTR_TAINT_SOURCE_TRACE_ID]: evidence.traceId,
    [attr.ATTR_TAINT_PASSAGE_START]: evidence.start,
    [attr.ATTR_TAINT_PASSAGE_END]: evidence.end,
    [attr.ATTR_TAINT_PASSAGE]: captured(evidence.passage),
    [attr.ATTR_TAINT_VALUE]: captured(value),
  };
  (call.outer ?? call).setAttributes(
    Object.fromEntries(Object.entries(attributes).filter(([, each]) => each !== undefined)),
  );
}
