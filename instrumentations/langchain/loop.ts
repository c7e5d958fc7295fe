/** Hand-written loops over `bindTools`, for providers whose client Belay does not instrument. */
import {
  applyTurn,
  isWithheld,
  type LoopFormat,
  noticeOf,
  type Ruling,
  restoreTurn,
} from "../../core/pipeline/loop-format.ts";
import { copyWith, type Generation, isCallBlock, type LangChainMessage, type ToolCall, textIn } from "./messages.ts";

type MessageClass = new (fields: object) => LangChainMessage;

/** A provider's own copies of the calls are dropped, since every provider rebuilds them from `tool_calls`. */
function withCalls(message: LangChainMessage, calls: ToolCall[], notice?: string): LangChainMessage {
  const { tool_calls: _, ...additional_kwargs } = message.additional_kwargs ?? {};
  const { content: given, tool_call_chunks: fragments } = message;
  const added = notice ? [{ type: "text", text: notice }] : [];
  const content =
    typeof given === "string" ? given + (notice ?? "") : [...given.filter((block) => !isCallBlock(block)), ...added];
  const whole = fragments && {
    tool_call_chunks: calls.map((call, index) => ({
      ...call,
      index,
      args: JSON.stringify(call.args),
      type: "tool_call_chunk",
    })),
  };
  return copyWith(message, { content, additional_kwargs, tool_calls: calls, ...whole });
}

export function applyRulings<Given extends Generation>(
  generation: Given,
  turn: readonly Ruling[],
  afterText: boolean,
): Given {
  const calls = applyTurn(generation.message.tool_calls ?? [], turn, (call, args) => ({ ...call, args }));
  const message = withCalls(generation.message, calls, noticeOf(turn, afterText));
  return copyWith<Generation>(generation, { message, text: textIn(message) }) as Given;
}

export const langchainLoop: LoopFormat = {
  restore(history, at, turn) {
    const [message, answer] = history.slice(at, at + 2) as LangChainMessage[];
    if (!message?.tool_calls || answer?.tool_call_id === undefined) return history;
    const calls = restoreTurn(message.tool_calls, turn, ({ call: { id, name, arguments: args } }) => ({
      id,
      name,
      args,
      type: "tool_call",
    }));
    const ToolMessage = answer.constructor as MessageClass;
    const refusals = turn
      .filter(isWithheld)
      .map(
        ({ call, refusal }) =>
          new ToolMessage({ tool_call_id: call.id, name: call.name, content: refusal, status: "error" }),
      );
    return history.toSpliced(at, 1, withCalls(message, calls), ...refusals);
  },
  withResult: (message: LangChainMessage, _part, content) => copyWith(message, { content }),
};
