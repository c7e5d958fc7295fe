/** Tells, without parsing it, whether a request's body is the model call that a framework's patch has judged. */

import type { Part } from "../../core/messages.ts";
import type { ModelOperation } from "../../core/pipeline/model.ts";
import { perRuntime } from "../../core/runtime-state.ts";
import { TextCache } from "../../core/text-cache.ts";

const LONG_CHARS = 64;
const ROLE = '"role":';
const TEXT_FIELDS = ['"text":"', '"content":"'];
const INSTRUCTIONS = /"(?:system|instructions|systemInstruction)":/;

/** A history repeats its texts, and writing them as JSON would cost more than all the rest. */
const spellingsOf = perRuntime(() => new TextCache((text) => JSON.stringify(text)));

function countOf(text: string, sought: string): number {
  let count = 0;
  for (let at = text.indexOf(sought); at >= 0; at = text.indexOf(sought, at + sought.length)) count++;
  return count;
}

const textIn = (part: Part | undefined): unknown =>
  part?.type === "text" ? part.content : part?.type === "tool_call_response" ? part.response : undefined;

/**
 * True if the body names the call's model, has its instructions and all its texts whole and in order, and has no more
 * messages or texts. False proves nothing, since a client may join or escape texts in its own way.
 */
export function spellsCall({ request, messages, runtime }: ModelOperation, url: string, body: string): boolean {
  const { model, system } = request;
  const spellings = spellingsOf(runtime);
  const has = (text: string): boolean => body.includes(spellings.get(text, true));
  if (!model || !(has(model) || url.includes(model)) || request.operation === "embeddings") return false;
  if (system && !has(system)) return false;
  /** The body without its long texts, which leaves little to search. */
  let rest = "";
  let at = 0;
  let mostRoles = system ? 1 : 0;
  let texts = 0;
  const latest = messages.at(-1)?.parts.at(-1);
  for (const { role, parts } of messages) {
    mostRoles += role === "tool" ? parts.length : 1;
    for (const part of parts) {
      const text = textIn(part);
      if (text !== undefined) texts++;
      if (typeof text !== "string") continue;
      const spelt = spellings.get(text, part === latest);
      // A long pattern is slow to search for, and quick to compare.
      const found = body.indexOf(spelt.slice(0, 6), at);
      const start = found >= 0 && body.slice(found, found + spelt.length) === spelt ? found : body.indexOf(spelt, at);
      if (start < 0) return false;
      // A short text, such as a colon, may have matched the JSON between two strings.
      rest += body.slice(at, start) + (spelt.length < LONG_CHARS ? spelt : '""');
      at = start + spelt.length;
    }
  }
  rest += body.slice(at);
  if (!system && messages[0]?.role !== "system" && INSTRUCTIONS.test(rest)) return false;
  return (
    texts > 0 &&
    countOf(rest, ROLE) <= mostRoles &&
    TEXT_FIELDS.reduce((sum, field) => sum + countOf(rest, field), 0) <= texts + (system ? 1 : 0)
  );
}
