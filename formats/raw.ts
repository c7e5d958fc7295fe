/** The readable texts in what a framework passes on from its provider, whose format it does not name. */
import type { Part } from "../core/messages.ts";
import type { TextRewrite } from "../core/pipeline/model.ts";
import type { TextVisitor } from "../core/pipeline/stream-texts.ts";
import { type FieldVisitor, mapTexts, withOtherTexts } from "./texts.ts";

interface Raw {
  type?: unknown;
  object?: unknown;
  output?: unknown;
  response?: Raw;
}

const TOOL_ARGUMENTS = /(?:^|\.)(?:arguments|args|input|params|partial_json)(?:\.|$)/;
const TOOL_ARGUMENT_EVENT = /arguments|tool[-_](?:input|call)/;
const LABEL =
  /(?:tier|fingerprint|provider|version|toolname|created|timestamp)$|signatures|encrypted|redacted|headers|usage|gateway\./i;
/** Frameworks put images and audio under many names. */
const MIN_MEDIA_LENGTH = 1000;
const BASE64 = /^(?:data:[^,]{0,100},)?[A-Za-z0-9+/]+=*$/;
/** A Responses API answer repeats the request's instructions and settings beside its output. */
const RESPONSES_OUTPUT = /^(?:response\.)?output/;
/** Any other text of a chunk counts as a piece of a running one, so that a match is found wherever it is split. */
const WHOLE_IN_A_CHUNK = /(?:^|\.)output\.|grounding|citation|annotation|search_results/i;

function mapRaw<Value>(value: Value, visit: FieldVisitor): Value {
  if (typeof value !== "object" || value === null) return value;
  const { type, response } = value as Raw;
  if (typeof type === "string" && TOOL_ARGUMENT_EVENT.test(type)) return value;
  const body = response ?? (value as Raw);
  const repeatsRequest = body.object === "response" || Array.isArray(body.output);
  return mapTexts(value, (text, path, holder) => {
    if (text.length >= MIN_MEDIA_LENGTH && BASE64.test(text)) return text;
    const isOwn = !TOOL_ARGUMENTS.test(path) && !LABEL.test(path) && (!repeatsRequest || RESPONSES_OUTPUT.test(path));
    return isOwn ? visit(text, path, holder) : text;
  });
}

/** An answer's `parts`, with a part for each other readable text in `sources`. */
export function withRawTexts(parts: Part[], sources: readonly unknown[]): Part[] {
  return withOtherTexts(parts, sources, mapRaw);
}

export function rewriteRaw<Value>(value: Value, rewrite: TextRewrite): Value {
  return mapRaw(value, (text) => rewrite(text));
}

/** Each field of a stream's chunks is a channel of its own. `name` keeps apart two sources with the same fields. */
export function mapRawChunk<Value>(chunk: Value, visit: TextVisitor, name = "raw"): Value {
  const type = String((chunk as Raw | undefined)?.type ?? "");
  const repeatsDeltas = type.startsWith("response.") && !type.endsWith("delta");
  return mapRaw(chunk, (text, path, { thought }) =>
    repeatsDeltas || WHOLE_IN_A_CHUNK.test(path)
      ? visit(text)
      : visit(text, `${name} ${type} ${path} ${Boolean(thought)}`),
  );
}
