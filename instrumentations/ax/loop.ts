/** Hand-written loops over a service's `chat`, whose functions the app runs itself. */
import {
  applyTurn,
  isWithheld,
  type LoopFormat,
  noticeOf,
  type Rulings,
  restoreTurn,
} from "../../core/pipeline/loop-format.ts";
import type { ChatResponse, FunctionCall, Result } from "./messages.ts";

function withParams(call: FunctionCall, args: unknown): FunctionCall {
  const params = typeof call.function.params === "string" ? JSON.stringify(args) : args;
  return { ...call, function: { ...call.function, params } };
}

/** The chunks of a response, or a whole one, as the rulings leave them. A turn's calls go whole where its first began. */
export function applyRulings(chunks: readonly ChatResponse[], rulings: Rulings, whole: ChatResponse): ChatResponse[] {
  const placed = new Set<number>();
  const rule = (result: Result, position: number): Result => {
    const { index = position } = result;
    const [turn = [], { content, functionCalls = [] } = {}] = [rulings[index], whole.results[index]];
    const notice = noticeOf(turn, Boolean(content));
    const ruled = notice && result.finishReason ? { ...result, finishReason: "stop" } : result;
    if (!result.functionCalls?.length) return ruled;
    if (placed.has(index)) return { ...ruled, functionCalls: undefined };
    placed.add(index);
    if (notice) return { ...ruled, content: (result.content ?? "") + notice, functionCalls: undefined };
    return { ...ruled, functionCalls: applyTurn(functionCalls, turn, withParams) };
  };
  return chunks.map((chunk) => ({ ...chunk, results: chunk.results.map(rule) }));
}

export const axLoop: LoopFormat = {
  restore(history, at, turn) {
    const asking = history[at] as Result;
    if (!asking.functionCalls) return history;
    const functionCalls = restoreTurn(asking.functionCalls, turn, ({ call: { id = "", name, arguments: params } }) => ({
      id,
      type: "function",
      function: { name, params },
    }));
    const refusals = turn
      .filter(isWithheld)
      .map(({ call, refusal }) => ({ role: "function", functionId: call.id, result: refusal, isError: true }));
    return history.toSpliced(at, 1, { ...asking, functionCalls }, ...refusals);
  },
  // `content` is the same result in parts, which a provider would send in its place.
  withResult: (item: object, _part, result) => ({ ...item, result, content: undefined }),
};
