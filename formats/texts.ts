/**
 * Finds the readable texts in a provider's JSON. Every string counts unless its key is known to hold something else,
 * so that a field which a provider adds tomorrow meets the output rules too.
 */
import { contentOf, type Part } from "../core/messages.ts";

type Holder = Readonly<Record<string, unknown>>;

/** `path` is the keys that lead to the text, joined by dots. `holder` is the nearest object around it. */
export type FieldVisitor = (text: string, path: string, holder: Holder) => string;
export type TextPart = Extract<Part, { content?: string }> & { content: string };

const NOT_TEXT = new Set([
  ...["id", "type", "object", "role", "name", "model", "status", "phase", "format", "language", "outcome", "detail"],
  ...["signature", "obfuscation", "fingerprint", "caller", "container", "environment", "execution", "extra_content"],
  ...["server_label", "error_code", "page_age", "safetyRatings", "content_filter_results", "usage", "tools"],
  // Tool rules judge these.
  ...["tool_calls", "function_call", "functionCall"],
]);
const NOT_TEXT_AFFIX = /^encrypted|_(?:ids?|type|name|at|b64|reason|signature)$|(?:Id|Type|Reason|Status|Signature)$/;
const REASONING = /(?:^|\.)(?:reasoning|thinking)/;

function isMedia(text: string, key: string, { type }: Holder): boolean {
  if (key === "data") return type !== "text";
  return type === "image_generation_call" ? key === "result" : key.endsWith("url") && text.startsWith("data:");
}

/** Tokens spell out the text as it was, and their bytes do too, so a changed copy has none. */
function withoutLogprobs(logprobs: object, path: string, visit: FieldVisitor): unknown {
  let [chosen, alternatives] = ["", ""];
  const collect = (value: object, isAlternative: boolean): void => {
    for (const [key, child] of Object.entries(value)) {
      if (typeof child === "object" && child) collect(child, isAlternative || key.startsWith("top"));
      else if (key === "token" && isAlternative) alternatives += `${child}\n`;
      else if (key === "token") chosen += child;
    }
  };
  collect(logprobs, false);
  if (chosen) visit(chosen, path, {});
  if (alternatives) visit(alternatives, `${path}.top`, {});
  return Array.isArray(logprobs) ? [] : null;
}

function mapField(value: unknown, key: string, path: string, holder: Holder, visit: FieldVisitor): unknown {
  if (typeof value === "string")
    return value === "" || isMedia(value, key, holder) ? value : visit(value, path, holder);
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return value;
  if (key === "logprobs" || key === "logprobsResult") return withoutLogprobs(value, path, visit);
  if (!Array.isArray(value)) return mapTexts(value, visit, `${path}.`);
  const mapped = value.map((each) => mapField(each, key, path, holder, visit));
  return mapped.every((each, index) => each === value[index]) ? value : mapped;
}

/** The object with each readable text passed through `visit`. What is unchanged is not copied. */
export function mapTexts<Value extends object>(value: Value, visit: FieldVisitor, prefix = ""): Value {
  let copy: Record<string, unknown> | undefined;
  for (const key in value) {
    const given = value[key];
    if (!given || typeof given === "number" || NOT_TEXT.has(key) || NOT_TEXT_AFFIX.test(key)) continue;
    const mapped = mapField(given, key, prefix + key, value as Holder, visit);
    if (mapped === given) continue;
    copy ??= { ...value } as Record<string, unknown>;
    copy[key] = mapped;
  }
  return (copy ?? value) as Value;
}

export function toTextPart(content: string, path: string, holder: Holder): TextPart {
  const part: TextPart = REASONING.test(path) ? { type: "reasoning", content } : { type: "other", kind: path, content };
  return holder.signature || path.endsWith("transcript") ? { ...part, immutable: true } : part;
}

/** `parts` with those of `found` whose text is new: reasoning before them, and the rest after. */
export function withParts(parts: Part[], found: readonly TextPart[]): Part[] {
  if (found.length === 0) return parts;
  const known = new Map(parts.map((part) => [contentOf(part), part]));
  const added: Part[] = [];
  for (const part of found) {
    const same = known.get(part.content);
    if (same && part.immutable) Object.assign(same, { immutable: true });
    if (same) continue;
    known.set(part.content, part);
    added.push(part);
  }
  const isReasoning = ({ type }: Part): boolean => type === "reasoning";
  return [...added.filter(isReasoning), ...parts, ...added.filter((part) => !isReasoning(part))];
}

/** An answer's `parts`, with a part for each other readable text in the objects that they were read from. */
export function withOtherTexts<Source>(
  parts: Part[],
  sources: readonly Source[],
  map: (source: Source & object, visit: FieldVisitor) => unknown = mapTexts,
): Part[] {
  const first = parts[0] && contentOf(parts[0]);
  const found: TextPart[] = [];
  const collect: FieldVisitor = (text, path, holder) => {
    if (text !== first || path.endsWith("transcript") || holder.signature) found.push(toTextPart(text, path, holder));
    return text;
  };
  for (const source of sources) if (typeof source === "object" && source) map(source, collect);
  return withParts(parts, found);
}
