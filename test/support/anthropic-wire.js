import { pieces } from "./openai-wire.js";

function blockEvents(block, index, turn) {
  const start = (empty) => ({ type: "content_block_start", index, content_block: { ...block, ...empty } });
  const delta = (type, fields) => ({ type: "content_block_delta", index, delta: { type, ...fields } });
  const { text, thinking, signature, input } = block;
  const events = {
    text: () => [start({ text: "" }), ...(turn.pieces ?? pieces(text)).map((text) => delta("text_delta", { text }))],
    thinking: () => [
      start({ thinking: "", signature: "" }),
      delta("thinking_delta", { thinking }),
      delta("signature_delta", { signature }),
    ],
    tool_use: () => [
      start({ input: {} }),
      ...pieces(JSON.stringify(input)).map((partial_json) => delta("input_json_delta", { partial_json })),
    ],
  };
  return [...events[block.type](), { type: "content_block_stop", index }];
}

/** A request that continues a thread holds only what is new. The model reads it after the turns that the server kept. */
export function withThread(body, threads) {
  const kept = threads.get(body.thread?.previous_message_id);
  return kept ? { ...body, messages: [...kept, ...body.messages] } : body;
}

/** A scripted turn on Anthropic's Messages API, which counts cached tokens apart from `input_tokens`. */
export function messagesReply(turn, body, _url, threads) {
  const { input, output, cached = 0, cacheWrite = 0 } = turn.usage;
  const content = [
    ...(turn.reasoning ? [{ type: "thinking", thinking: turn.reasoning, signature: "signed" }] : []),
    ...(turn.text ? [{ type: "text", text: turn.text }] : []),
    ...(turn.calls ?? []).map(({ args, ...call }) => ({ type: "tool_use", ...call, input: args })),
  ];
  if (body.thread) threads.set(turn.id, [...body.messages, { role: "assistant", content }]);
  const usage = {
    input_tokens: input - cached - cacheWrite,
    cache_read_input_tokens: cached,
    cache_creation_input_tokens: cacheWrite,
    output_tokens: output,
  };
  const stop = { stop_reason: turn.calls ? "tool_use" : "end_turn", stop_sequence: null };
  const message = { id: turn.id, type: "message", role: "assistant", model: body.model, content, ...stop, usage };
  if (!body.stream) return { json: message };
  const opening = { ...message, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } };
  const events = [
    { type: "message_start", message: opening },
    ...content.flatMap((block, index) => blockEvents(block, index, turn)),
    { type: "message_delta", delta: stop, usage: { input_tokens: null, output_tokens: output } },
    { type: "message_stop" },
  ];
  return { events };
}
