import type { Message } from "../../core/messages.ts";
import type { Check } from "../../core/pipeline/guard.ts";
import type { ModelOperation } from "../../core/pipeline/model.ts";
import { andThen, deny, type MaybePromise, type Verdict } from "../../core/pipeline/verdict.ts";
import { TextCache } from "../../core/text-cache.ts";

type Judge = (text: string, index: number) => MaybePromise<Verdict | undefined>;
export type Changes = ReadonlyMap<string, string>;

export function textsOf(messages: readonly Message[]): string[] {
  return messages.flatMap(({ parts }) => parts.flatMap((part) => (part.type === "text" && part.content) || []));
}

/** Judges texts in order. Answers with the first denial, or else with the changes as `apply` makes them. */
export function judgeTexts<Value>(
  texts: readonly string[],
  judge: Judge,
  apply: (changes: Changes) => Value,
): MaybePromise<Verdict<Value> | undefined> {
  const changes = new Map<string, string>();
  let reason = "";
  function take(text: string, verdict: Verdict | undefined): Verdict<Value> | undefined {
    if (!verdict || verdict.action === "deny") return verdict;
    if (verdict.action !== "modify" || typeof verdict.value !== "string") {
      return deny("a text may only be passed, blocked or changed to another text");
    }
    if (verdict.value !== text) changes.set(text, verdict.value);
    reason = verdict.reason;
    return undefined;
  }
  function from(first: number): MaybePromise<Verdict<Value> | undefined> {
    for (let index = first; index < texts.length; index++) {
      const text = texts[index] as string;
      const verdict = judge(text, index);
      if (verdict instanceof Promise) return verdict.then((late) => take(text, late) ?? from(index + 1));
      const denial = take(text, verdict);
      if (denial) return denial;
    }
    return changes.size > 0 ? { action: "modify", reason, value: apply(changes) } : undefined;
  }
  return from(0);
}

const TEXT_FIELDS = ["content", "text", "parts"];

/** A copy of a history item, in any API's shape, with its texts changed. */
function withChanges(item: unknown, changes: Changes): unknown {
  if (typeof item === "string") return changes.get(item) ?? item;
  if (Array.isArray(item)) return item.map((each) => withChanges(each, changes));
  if (typeof item !== "object" || item === null) return item;
  const copy = Object.assign(Object.create(Object.getPrototypeOf(item)), item);
  for (const field of TEXT_FIELDS) if (Object.hasOwn(copy, field)) copy[field] = withChanges(copy[field], changes);
  return copy;
}

function changedHistory({ history = [], messages, request }: ModelOperation, changes: Changes): readonly unknown[] {
  return history.map((item, index) => {
    const message = messages[index] as Message;
    const texts = message.role === "user" ? textsOf([message]) : [];
    if (!texts.some((text) => changes.has(text))) return item;
    const changed = withChanges(item, changes);
    const now = textsOf([request.format?.toMessage(changed as never) as Message]);
    if (now.join("") !== texts.map((text) => changes.get(text) ?? text).join("")) {
      throw new TypeError("this message's text cannot be changed");
    }
    return changed;
  });
}

/** Judges what the user wrote. Earlier turns come again with each request, and keep the answer that they had. */
export function inputCheck(
  judge: (text: string, call: ModelOperation) => MaybePromise<Verdict | undefined>,
): Check<ModelOperation, readonly unknown[]> {
  const answers = new TextCache<{ sessionKey?: string; verdict?: Verdict }>(() => ({}));
  return (call) => {
    const { messages, sessionKey } = call;
    const texts = textsOf(messages.filter(({ role }) => role === "user"));
    const newest = messages.at(-1)?.role === "user" ? texts.length - 1 : -1;
    const once: Judge = (text, index) => {
      // The cache passes over short texts.
      const known = answers.get(text.padEnd(12, "\0"));
      if (index !== newest && known.sessionKey === sessionKey) return known.verdict;
      return andThen(judge(text, call), (verdict) => Object.assign(known, { sessionKey, verdict }).verdict);
    };
    return judgeTexts(texts, once, (changes) => changedHistory(call, changes));
  };
}
