/**
 * What the Messages API demands of a history, where a guard's change could break it.
 *
 * A thinking block is bound to all that precedes it, though a leading run of such blocks may be left out:
 * https://platform.claude.com/docs/build-with-claude/preserved-thinking
 * A hosted tool that is called beside the app's own runs only once their results come back:
 * https://platform.claude.com/docs/agents-and-tools/tool-use/server-tools
 */
import { beginsTurn } from "../../core/messages.ts";
import { type Block, type Body, isHostedCall, isThinking, type MessageParam, toMessage } from "./messages.ts";

export const UNBOUND_THINKING = /bound to a different conversation|invalid `?signature`? in `?(?:redacted_)?thinking/i;
const STRANDED_CALL = /server_tool_use|srvtoolu_|mcptoolu_|without a corresponding `?\w+_tool_result/;

/** Models from Claude Fable 5.1 on check the binding. */
export function bindsThinking(model: string): boolean {
  const version = /claude-[a-z]+-(\d\d?)(?!\d)(?:[-.](\d)(?!\d))?/.exec(model);
  return version !== null && Number(`${version[1]}.${version[2] ?? 0}`) > 5;
}

/** Tells the calls of hosted tools that have no result among these blocks. */
export function strandedIn(blocks: readonly Block[]): (block: Block) => boolean {
  const answered = new Set(blocks.map((block) => block.tool_use_id));
  return (block) => isHostedCall(block) && !answered.has(block.id);
}

/** The API takes no empty message, and joins the neighbours of one that is left out. */
function without(messages: readonly unknown[], drops: (block: Block) => boolean, end: number): readonly unknown[] {
  const kept = (messages as MessageParam[]).flatMap((message, index) => {
    if (index >= end || typeof message.content === "string" || !message.content.some(drops)) return [message];
    const content = message.content.filter((block) => !drops(block));
    return content.length > 0 ? [{ ...message, content }] : [];
  });
  return messages.every((message, index) => message === kept[index]) ? messages : kept;
}

function startOfTurn(messages: readonly unknown[]): number {
  return (messages as MessageParam[]).findLastIndex((message) => beginsTurn(toMessage(message)));
}

/** Thinking cannot outlive a message before it. Older models need that of the turn in progress, and do not check it. */
export function withHistory(body: Body, messages: readonly unknown[]): Body {
  if (messages.length >= body.messages.length) return { ...body, messages };
  const end = bindsThinking(body.model) ? messages.length : startOfTurn(messages);
  return { ...body, messages: without(messages, isThinking, end) };
}

/** No request shows what another replica, or an earlier policy, changed in the history. Only the API's error does. */
export function recover(body: Body, errorMessage: string): Body | undefined {
  let { messages } = body;
  if (UNBOUND_THINKING.test(errorMessage)) {
    if (body.thinking?.block_binding?.prefix_mismatch_behavior === "error") return undefined;
  } else if (STRANDED_CALL.test(errorMessage)) {
    const blocks = (messages as MessageParam[]).flatMap(({ content }) => (Array.isArray(content) ? content : []));
    messages = without(messages, strandedIn(blocks), startOfTurn(messages));
    if (messages === body.messages) return undefined;
  } else return undefined;
  messages = without(messages, isThinking, messages.length);
  return messages === body.messages ? undefined : { ...body, messages };
}
