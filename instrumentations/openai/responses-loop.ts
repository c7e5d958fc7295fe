/**
 * Hand-written tool loops on the Responses API. It refuses a reasoning item without the item that followed it, and a
 * stored call without an output, so a turn that was withheld whole must be restored too.
 */
import { randomUUID } from "node:crypto";
import { refusedTurns, rememberRefused } from "../../core/pipeline/handed-over.ts";
import {
  applyTurn,
  isWithheld,
  type LoopFormat,
  noticeOf,
  type Ruling,
  type Rulings,
  toText,
} from "../../core/pipeline/loop-format.ts";
import { type Item, isToolCall, type ResponsesResult } from "./responses-items.ts";

const NOTICE_ID = "msg_belay_";

function withArguments(item: Item, args: unknown): Item {
  return item.type === "function_call"
    ? { ...item, arguments: JSON.stringify(args) }
    : { ...item, input: toText(args) };
}

function refusalsOf(turn: readonly Ruling[]): Item[] {
  return turn.filter(isWithheld).map(({ call, refusal, source }) => ({
    type: `${(source?.item as Item | undefined)?.type ?? "function_call"}_output`,
    call_id: call.id,
    output: refusal,
  }));
}

/** The items with the withheld calls put back, each after the item that it followed or else at `fallback`. */
function withCalls(items: readonly Item[], turn: readonly Ruling[], fallback: number): { items: Item[]; end: number } {
  const restored = [...items];
  let end = fallback;
  for (const { source } of turn.filter(isWithheld)) {
    const { id, call_id: callId } = (source?.before ?? {}) as Item;
    const follows = (item: Item): boolean => (callId ? isToolCall(item) && item.call_id === callId : item.id === id);
    const before = id || callId ? restored.findLastIndex((item, at) => at <= end + turn.length && follows(item)) : -1;
    const at = before < 0 ? end : before + 1;
    restored.splice(at, 0, source?.item as Item);
    end = Math.max(end, at) + 1;
  }
  return { items: restored, end };
}

export const responsesLoop: LoopFormat = {
  restore(history, at, turn) {
    const stored = !isToolCall(history[at] as Item);
    const { items, end } = stored ? { items: history as Item[], end: at } : withCalls(history as Item[], turn, at);
    const answers = items.findIndex((item, index) => index >= end && item.type?.endsWith("_output"));
    return items.toSpliced(answers < 0 ? items.length : answers, 0, ...refusalsOf(turn));
  },
  withResult: (item: Item, _part, output) => ({ ...item, output }),
};

export function applyResponsesRulings(result: ResponsesResult, [turn = []]: Rulings): void {
  const output = applyTurn(result.output ?? [], turn, withArguments, isToolCall);
  const afterText = output.some(({ type }) => type === "message");
  const text = noticeOf(turn, afterText);
  result.output = output;
  if (text === undefined) return;
  const id = NOTICE_ID + randomUUID().replaceAll("-", "");
  const content = [{ type: "output_text", text, annotations: [] }];
  output.push({ type: "message", id, role: "assistant", status: "completed", content });
  if (result.output_text !== undefined) result.output_text += text;
  rememberRefused([id, result.id, result.conversation?.id], turn);
}

/** The input with every turn that was withheld whole put back. `continues` names what the provider has stored. */
export function withRefusedTurns(input: readonly Item[], continues: string | undefined): readonly Item[] {
  let restored = input;
  for (let at = input.length - 1; at >= 0; at--) {
    const { id, content } = restored[at] ?? {};
    if (!id?.startsWith(NOTICE_ID)) continue;
    const turn = refusedTurns.get(id) ?? [];
    const text = typeof content === "string" ? content : content?.[0]?.text;
    // The provider knows no item by the notice's id.
    const notice = { role: "assistant", content: text };
    const { items } = withCalls(restored.slice(0, at), turn, at);
    restored = [...items, ...refusalsOf(turn), notice, ...restored.slice(at + 1)];
  }
  const stored = continues && refusedTurns.get(continues);
  if (!stored) return restored;
  // A conversation keeps the outputs, whereas any number of requests may continue one response.
  if (continues.startsWith("conv")) refusedTurns.delete(continues);
  return [...refusalsOf(stored), ...restored];
}
